// Columns that hold more than numbers: groups, row names, and whatever is only passed on to the result.
#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "everypair/core/labels.hpp"
#include "everypair/io/read/growing_array.hpp"

namespace everypair::detail {

// Numbers that are equal get one code however they are written, so that tables of different formats agree.
class GroupCodes {
 public:
  // Nothing for an empty cell or NaN.
  std::optional<std::int64_t> code(std::string_view cell);

 private:
  std::unordered_map<std::string, std::int64_t> codes_;
  std::string last_cell_;  // the rows of a group mostly stand together
  std::int64_t last_code_ = 0;
};

// Names that only count the rows, from 0 or from 1, are no labels.
class RowNames {
 public:
  void push_back(std::string_view name);
  Labels finish() { return std::move(labels_); }

 private:
  std::int64_t first_ = 0;
  std::int64_t rows_ = 0;
  Labels labels_;
};

// Numbers for as long as every cell is one that `type` can stand for; from then on, places in a list of words.
class MixedColumn {
 public:
  MixedColumn(Type type, std::size_t spill_bytes) : type_(type), values_(spill_bytes) {}

  // `number` is what the cell reads as, if anything.
  void push_back(std::string_view cell, std::optional<double> number);
  void push_number(std::string_view cell, double number);

  Array finish(Labels& words);

 private:
  std::int64_t word(std::string_view text);

  Type type_;
  GrowingArray values_;       // eight bytes a row
  std::int64_t numbers_ = 0;  // the rows before the first word
  Labels words_;
  Labels first_cells_;  // of those rows, as they were written
  std::unordered_map<std::string, std::int64_t> places_;
};

}  // namespace everypair::detail
