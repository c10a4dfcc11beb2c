// Codes and words for cells of text.
#include "everypair/io/read/text_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "everypair/core/rounding.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {
namespace {

bool is_whole_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::all_of(text.begin(), text.end(), is_digit);
}

// Such as 007, or a 64-bit key.
bool is_changed_as_number(std::string_view cell, double number, Type type) {
  const double exact_below = exact_integers_below(type);
  // Nearly every fraction ends here; its first characters would be a branch that cannot be predicted.
  if (std::abs(number) < exact_below && static_cast<double>(static_cast<std::int64_t>(number)) != number) return false;
  return (std::abs(number) > exact_below - 1 || (cell.size() > 1 && cell.front() == '0')) && is_whole_number(cell);
}

}  // namespace

std::int64_t& WordList::slot(std::string_view word) {
  for (std::size_t at = std::hash<std::string_view>()(word);; ++at) {
    std::int64_t& place = slots_[at & (slots_.size() - 1)];
    if (place < 0 || words_[place] == word) return place;
  }
}

std::int64_t WordList::place(std::string_view word) {
  const std::int64_t size = words_.size();
  if (size < most_found_) {
    if (2 * size >= std::ssize(slots_)) {
      slots_.assign(std::max<std::size_t>(16, 2 * slots_.size()), -1);
      for (std::int64_t old = 0; old < size; ++old) slot(words_[old]) = old;
    }
    std::int64_t& found = slot(word);
    if (found >= 0) return found;
    found = size;
  }
  words_.push_back(word);
  return size;
}

std::optional<std::int64_t> GroupCodes::code(std::string_view cell) {
  if (cell.empty()) return std::nullopt;
  const bool is_as_formatted = cell.size() <= 15 && cell.front() > '0' && is_whole_number(cell);
  if (const std::optional<double> number = is_as_formatted ? std::nullopt : parse_number(cell)) {
    if (std::isnan(*number)) return std::nullopt;
    if (std::abs(*number) < 0x1p53 || !is_whole_number(cell)) return codes_.place(fmt::format("{}", *number + 0.0));
  }
  return codes_.place(cell);
}

void RowNames::push_back(std::string_view name) {
  if (rows_ == 0) first_ = name == "1" ? 1 : 0;
  std::int64_t number = 0;
  if (!labels_.empty() || !parse_exactly(name, number) || number != first_ + rows_) {
    while (labels_.size() < rows_) labels_.push_back(std::to_string(first_ + labels_.size()));
    labels_.push_back(name);
  }
  ++rows_;
}

void MixedColumn::push_back(std::string_view cell, std::optional<double> number) {
  if (number || is_missing(cell)) return push_number(cell, number.value_or(std::nan("")));
  push_word(cell);
}

void MixedColumn::push_number(std::string_view cell, double number) {
  if (holds_words() || is_changed_as_number(cell, number, type_)) return push_word(cell);
  if (numbers_++ < kRememberedCells) first_cells_.push_back(cell);
  values_.push_back(number);
}

Array MixedColumn::finish(Labels& words) {
  Array values = values_.finish(Type::i64);
  const std::span<std::int64_t> slots = values.as<std::int64_t>();
  if (words_.empty() && type_ == Type::f64) return reinterpret(values, type_);
  if (words_.empty()) {
    for (const std::int64_t slot : slots) values_.push_back(static_cast<float>(std::bit_cast<double>(slot)));
    return values_.finish(type_);
  }
  for (std::int64_t row = 0; row < numbers_; ++row) {
    const bool is_remembered = row < first_cells_.size();
    slots[row] = is_remembered ? words_.place(first_cells_[row])
                               : words_.place(fmt::format("{}", std::bit_cast<double>(slots[row])));
  }
  words = words_.finish();
  return values;
}

}  // namespace everypair::detail
