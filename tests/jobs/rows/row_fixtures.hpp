// What the tests of `top` and `eval` share: Views to and from vectors, a table in memory, and the plain answer.
#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "everypair/jobs/eval.hpp"
#include "everypair/jobs/top.hpp"
#include "everypair/kernels/rows/portable_kernel.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

namespace row_tests {

using namespace everypair;
using namespace everypair::detail;

inline Context all_ranks() { return {.communicator = test_communicator()}; }

template <class T>
using Column = Kokkos::View<T*, MemorySpace>;

template <class T>
Column<T> as_view(const std::vector<T>& values) {
  Column<T> view("test", values.size());
  Device().copy(view.data(), Place::device, values.data(), Place::host, std::ssize(values));
  return view;
}

template <class T>
std::vector<T> as_vector(const Array& array) {
  const Array on_host = Device().download(array);
  return {on_host.as<T>().begin(), on_host.as<T>().end()};
}

template <class T>
std::vector<T> as_vector(const Column<T>& view) {
  return as_vector<T>(Array::borrow(view.data(), static_cast<std::int64_t>(view.size()), {}, Place::device));
}

class StoredRows final : public RowSource {
 public:
  explicit StoredRows(std::vector<Array> columns) : columns_(std::move(columns)) {}

  std::int64_t rows() const override { return columns_[0].size(); }
  std::uint64_t fingerprint() override { return checksum(columns_[0]); }

  std::vector<Type> types() const override {
    std::vector<Type> types(columns_.size());
    std::transform(columns_.begin(), columns_.end(), types.begin(), [](const Array& column) { return column.type(); });
    return types;
  }

  std::vector<Array> read(std::int64_t first, std::int64_t count) override {
    if (first < 0 || first + count > rows()) throw Error("read past the end");
    longest_read = std::max(longest_read, count);
    std::vector<Array> slices = columns_;
    for (Array& column : slices) column = column.slice(first, count);
    return slices;
  }

  std::int64_t longest_read = 0;

 private:
  std::vector<Array> columns_;
};

// The rows that `top` must give, by a stable sort of them all.
template <class Real>
std::vector<std::int64_t> sorted_top(const std::vector<Real>& scores, const TopOptions& options) {
  const auto better = [&](Real a, Real b) { return options.smallest ? a < b : a > b; };
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < std::ssize(scores); ++row) {
    if (std::isnan(scores[row])) continue;
    if (!options.threshold || !better(static_cast<Real>(*options.threshold), scores[row])) rows.push_back(row);
  }
  std::stable_sort(rows.begin(), rows.end(), [&](auto a, auto b) { return better(scores[a], scores[b]); });
  std::int64_t count = std::min(options.k, std::ssize(rows));
  while (options.keep_better_than && count < std::ssize(rows) &&
         better(scores[rows[count]], static_cast<Real>(*options.keep_better_than))) {
    ++count;
  }
  rows.resize(count);
  return rows;
}

}  // namespace row_tests
