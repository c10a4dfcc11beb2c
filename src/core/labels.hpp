// The ids of an input's rows.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/core/state.hpp"

namespace everypair::detail {

class Labels {
 public:
  Labels() = default;
  explicit Labels(const State& saved);

  void push_back(std::string_view label) {
    if (ends_.size() == ends_.capacity() || text_.capacity() - text_.size() < label.size()) make_room(label.size());
    text_.append(label);
    ends_.push_back(static_cast<std::int64_t>(text_.size()));
  }

  bool empty() const { return ends_.empty(); }
  std::int64_t size() const { return static_cast<std::int64_t>(ends_.size()); }

  std::string_view operator[](std::int64_t row) const {
    const std::int64_t start = row == 0 ? 0 : ends_[row - 1];
    return {text_.data() + start, static_cast<std::size_t>(ends_[row] - start)};
  }

  // Borrows this object's memory.
  State save() const;

 private:
  void make_room(std::size_t bytes);

  std::string text_;
  std::vector<std::int64_t> ends_;
};

}  // namespace everypair::detail
