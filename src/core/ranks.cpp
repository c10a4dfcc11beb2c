// A process on its own, and how ranks agree on an error.
#include "everypair/core/ranks.hpp"

#include <algorithm>
#include <exception>
#include <new>

#include "everypair/core/error.hpp"

namespace everypair::detail {

void Ranks::send(const State& /*state*/, int /*to*/) { throw std::logic_error("there is no other rank"); }

State Ranks::receive(int /*from*/) { throw std::logic_error("there is no other rank"); }

void Ranks::gather_bytes(std::span<const std::byte> mine, std::span<std::byte> all) {
  std::copy(mine.begin(), mine.end(), all.begin());
}

void Ranks::agree(const std::function<void()>& step) {
  int cause = 0;
  State problem;
  const auto note = [&](Error::Cause why, const char* message) {
    cause = static_cast<int>(why);
    problem["message"] = Array::text(message);
  };
  try {
    step();
  } catch (const Error& error) {
    note(error.cause(), error.what());
  } catch (const std::bad_alloc&) {
    note(Error::Cause::failure, "out of memory");
  } catch (const std::exception& error) {
    note(Error::Cause::failure, error.what());
  }
  const std::vector<int> causes = gather(cause);
  const auto first = std::find_if(causes.begin(), causes.end(), [](int one) { return one != 0; });
  if (first == causes.end()) return;
  broadcast(problem, static_cast<int>(first - causes.begin()));
  throw Error(text(problem, "message"), static_cast<Error::Cause>(*first));
}

State Ranks::from_root(const std::function<State()>& step) {
  State state;
  agree([&] {
    if (is_root()) state = step();
  });
  broadcast(state, 0);
  return state;
}

void Ranks::to_root(const State& mine, const std::function<void(const State&)>& take) {
  std::exception_ptr problem;
  if (!is_root()) send(mine, 0);
  for (int from = 0; is_root() && from < size(); ++from) {
    const State state = from == 0 ? mine : receive(from);
    try {
      if (!problem) take(state);
    } catch (...) {
      problem = std::current_exception();
    }
  }
  agree([&] {
    if (problem) std::rethrow_exception(problem);
  });
}

}  // namespace everypair::detail
