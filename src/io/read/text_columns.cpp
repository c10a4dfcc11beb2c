// Codes and words for cells of text.
#include "everypair/io/read/text_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/number_text.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kRememberedCells = std::int64_t{1} << 16;

bool is_whole_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && std::all_of(text.begin(), text.end(), is_digit);
}

// Such as 007, or a 64-bit key.
bool is_changed_as_number(std::string_view cell, double number, Type type) {
  const double exact_below = type == Type::f32 ? 0x1p24 : 0x1p53;
  // Nearly every fraction ends here; its first characters would be a branch that cannot be predicted.
  if (std::abs(number) < exact_below && static_cast<double>(static_cast<std::int64_t>(number)) != number) return false;
  return (std::abs(number) > exact_below - 1 || (cell.size() > 1 && cell.front() == '0')) && is_whole_number(cell);
}

}  // namespace

std::optional<std::int64_t> GroupCodes::code(std::string_view cell) {
  if (cell.empty()) return std::nullopt;
  if (cell == last_cell_) return last_code_;
  std::string key(cell);
  const bool is_as_formatted = cell.size() <= 15 && cell.front() > '0' && is_whole_number(cell);
  if (const std::optional<double> number = is_as_formatted ? std::nullopt : parse_number(cell)) {
    if (std::isnan(*number)) return std::nullopt;
    if (std::abs(*number) < 0x1p53 || !is_whole_number(cell)) key = fmt::format("{}", *number + 0.0);
  }
  last_cell_ = cell;
  last_code_ = codes_.try_emplace(std::move(key), std::ssize(codes_)).first->second;
  return last_code_;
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

std::int64_t MixedColumn::word(std::string_view text) {
  if (std::ssize(places_) < kRememberedCells) {
    const auto [place, is_new] = places_.try_emplace(std::string(text), words_.size());
    if (!is_new) return place->second;
  }
  words_.push_back(text);
  return words_.size() - 1;
}

void MixedColumn::push_back(std::string_view cell, std::optional<double> number) {
  if (number || is_missing(cell)) return push_number(cell, number.value_or(std::nan("")));
  values_.push_back(word(cell));
}

void MixedColumn::push_number(std::string_view cell, double number) {
  if (!words_.empty() || is_changed_as_number(cell, number, type_)) return values_.push_back(word(cell));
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
    slots[row] = is_remembered ? word(first_cells_[row]) : word(fmt::format("{}", std::bit_cast<double>(slots[row])));
  }
  words = std::move(words_);
  return values;
}

}  // namespace everypair::detail
