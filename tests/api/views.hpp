// What the tests of the library's calls share: Views to and from vectors, and the error of a call.
#pragma once
#include <functional>
#include <random>
#include <vector>

#include "everypair/everypair.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

namespace api_tests {

using namespace everypair;
using Numbers = std::vector<double>;

inline Context all_ranks() { return {.communicator = test_communicator()}; }

inline Numbers uniform(std::size_t count, double least, double most, unsigned seed) {
  std::mt19937 random(seed);
  Numbers numbers(count);
  for (double& number : numbers) number = std::uniform_real_distribution(least, most)(random);
  return numbers;
}

template <class View, class T, class... Extents>
View filled_view(const std::vector<T>& values, Extents... extents) {
  View view("test", extents...);
  detail::Device().copy(view.data(), detail::Place::device, values.data(), detail::Place::host, std::ssize(values));
  return view;
}

template <class T>
auto rows_of(const std::vector<T>& values, std::size_t columns) {
  return filled_view<Kokkos::View<T**, Kokkos::LayoutRight, MemorySpace>>(values, values.size() / columns, columns);
}

// In the order of their memory, so a result comes column by column.
template <class View>
std::vector<typename View::value_type> values_of(const View& view) {
  std::vector<typename View::value_type> values(view.size());
  detail::Device().copy(values.data(), detail::Place::host, view.data(), detail::Place::device, std::ssize(values));
  return values;
}

inline Error error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return Error("no error", Error::Cause::failure);
}

inline bool says(const Error& error, const std::string& words) {
  UNSCOPED_INFO(error.what());
  const std::string message = error.what();
  return error.cause() == Error::Cause::bad_input && message.find(words) != message.npos &&
         message.find("--") == message.npos;
}

}  // namespace api_tests
