// Turns cells into the values of slots, and keeps their rows in the narrowest type that holds them.
#pragma once
#include <algorithm>

#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/text_columns.hpp"
#include "everypair/io/slot_file.hpp"

namespace everypair::detail {

// Whether the cell is an integer or an allele's call; and whether it is one of the usual ways to write no call.
bool is_slot_value(std::string_view cell);
bool is_missing_call(std::string_view cell);

// Takes the input's rows and then the queries', so that equal cells get equal values.
class SlotValues {
 public:
  enum class Fault : std::uint8_t { none, unknown_code, no_integer, negative };

  SlotValues(SlotKind kind, std::int64_t slots) : kind_(kind), row_(slots), large_calls_(slots) {}

  // Each sets a slot of the next row. An unknown code among alleles is taken as no call.
  Fault set(std::int64_t slot, std::string_view cell);
  Fault set(std::int64_t slot, const Values& values, std::int64_t row, std::int64_t item);

  // All slots at once, where the row is of integers that need no closer look. Else false.
  bool set_plain_row(const Values& values, std::int64_t row);

  // Before any row. Hashes of this type then keep their width, though some are negative.
  void expect(const Element& element);

  // Of the next row: less than a tenth.
  bool has_few_calls() const { return 10 * std::ranges::count(row_, 0U) > 9 * std::ssize(row_); }

  // False where its counts add up to too much.
  [[nodiscard]] bool add_row();

  std::int64_t rows() const { return rows_; }
  SlotSet finish();

 private:
  Fault set_integer(std::int64_t slot, std::uint64_t bits, bool is_negative);
  Fault set_call(std::int64_t slot, std::string_view cell);
  std::uint64_t code_of_large_call(std::int64_t slot, std::string name);
  void widen(Type type);

  SlotKind kind_;
  std::vector<std::uint64_t> row_;
  std::uint64_t bias_ = 0;  // that is added to every hash

  // Hashes and large numbers among alleles are numbered within their column.
  WordList names_{INT64_MAX};
  std::vector<std::uint32_t> codes_;  // of those names
  std::vector<std::uint32_t> large_calls_;

  Type type_ = Type::u8;
  GrowingArray values_;
  std::int64_t rows_ = 0;
};

}  // namespace everypair::detail
