// The inputs of one strip on a CPU: the columns themselves where vectors can be loaded from them, else a copy in L1.
#pragma once
#include <algorithm>
#include <vector>

#include "everypair/kernels/rows/passes.hpp"

namespace everypair::detail {

// An axis that starts over many times in `rows`, and fits in L2, is written out once, with a strip to spare. The other
// axes are left empty.
template <class Real>
std::vector<std::vector<Real>> short_cycles(const RowInputs& inputs, int count, std::int64_t rows) {
  const std::int64_t longest = std::min<std::int64_t>(rows / 64, 1 << 15);
  std::vector<std::vector<Real>> cycles(count);
  for (int k = 0; inputs.axes != nullptr && k < count; ++k) {
    const Axis& axis = inputs.axes[k];
    const std::int64_t length = axis.count.value() * axis.period.value();
    if (length > longest) continue;
    cycles[k].resize(length + kStripRows);
    for (std::int64_t row = 0; row < length + kStripRows; ++row) cycles[k][row] = static_cast<Real>(axis.at(row));
  }
  return cycles;
}

// One for each thread.
template <class Real>
class StripInputs {
 public:
  StripInputs(const RowInputs& inputs, const std::vector<std::vector<Real>>& cycles)
      : inputs_(inputs), cycles_(cycles), pointers_(cycles.size()), copies_(cycles.size()) {}

  const void* const* at(std::int64_t first, int count) {
    for (std::size_t k = 0; k < pointers_.size(); ++k) {
      pointers_[k] = inputs_.axes != nullptr ? coordinates(k, first, count) : cells(k, first, count);
    }
    return pointers_.data();
  }

 private:
  struct Copy {
    alignas(64) Real values[kStripRows]{};
    std::int64_t index = -1;  // of the coordinate in all of them, if they hold one
  };

  const Real* cells(std::size_t k, std::int64_t first, int count) {
    const Real* column = static_cast<const Real*>(inputs_.columns[k]) + (first - inputs_.first) * inputs_.stride;
    if (inputs_.stride == 1 && count == kStripRows) return column;
    for (int n = 0; n < count; ++n) copies_[k].values[n] = column[n * inputs_.stride];
    return copies_[k].values;
  }

  const Real* coordinates(std::size_t k, std::int64_t first, int count) {
    const Axis axis = inputs_.axes[k];
    const std::int64_t period = axis.period.value();
    std::int64_t index = axis.index(first);
    std::int64_t left = period - axis.period.remainder(first);
    if (!cycles_[k].empty()) return cycles_[k].data() + (index + 1) * period - left;

    Copy& copy = copies_[k];
    if (left >= count && copy.index == index) return copy.values;
    copy.index = left >= kStripRows && count == kStripRows ? index : -1;
    for (int done = 0; done < count;) {
      Real* const run = copy.values + done;
      const auto start = static_cast<double>(index);
      int length = 0;
      if (period == 1) {
        length = static_cast<int>(std::min<std::int64_t>(axis.count.value() - index, count - done));
        for (int n = 0; n < length; ++n) run[n] = static_cast<Real>(axis.value(start + n));
        index += length;
      } else {
        length = static_cast<int>(std::min<std::int64_t>(left, count - done));
        std::fill_n(run, length, static_cast<Real>(axis.value(start)));
        left = period;
        ++index;
      }
      if (index == axis.count.value()) index = 0;
      done += length;
    }
    return copy.values;
  }

  const RowInputs& inputs_;
  const std::vector<std::vector<Real>>& cycles_;
  std::vector<const void*> pointers_;
  std::vector<Copy> copies_;
};

}  // namespace everypair::detail
