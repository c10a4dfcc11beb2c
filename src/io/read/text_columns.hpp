// Columns that hold more than numbers: groups, row names, and whatever is only passed on to the result.
#pragma once
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/core/growing_array.hpp"
#include "everypair/core/labels.hpp"

namespace everypair::detail {

// A list of words that finds those it holds.
class WordList {
 public:
  // Once it holds `most_found` words, it adds every word anew.
  explicit WordList(std::int64_t most_found) : most_found_(most_found) {}

  // Adds the word unless it is found.
  std::int64_t place(std::string_view word);

  bool empty() const { return words_.empty(); }
  Labels finish() { return std::move(words_); }

 private:
  std::int64_t& slot(std::string_view word);

  std::int64_t most_found_;
  Labels words_;
  std::vector<std::int64_t> slots_;  // a hash table of places, at most half full; -1 where free
};

// Numbers that are equal get one code however they are written, so that tables of different formats agree.
class GroupCodes {
 public:
  // Nothing for an empty cell or NaN.
  std::optional<std::int64_t> code(std::string_view cell);

 private:
  WordList codes_{std::numeric_limits<std::int64_t>::max()};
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

  // Then a cell need not be parsed.
  bool holds_words() const { return !words_.empty(); }
  void push_word(std::string_view cell) { values_.push_back(words_.place(cell)); }

  Array finish(Labels& words);

 private:
  static constexpr std::int64_t kRememberedCells = std::int64_t{1} << 16;

  Type type_;
  GrowingArray values_;       // eight bytes a row
  std::int64_t numbers_ = 0;  // the rows before the first word
  WordList words_{kRememberedCells};
  Labels first_cells_;  // of those rows, as they were written
};

}  // namespace everypair::detail
