// A text is judged by the words of its first lines: numbers, and vectors that only pass for numbers.
#include "everypair/io/read/points_or_bits.hpp"

#include <algorithm>
#include <cmath>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/first_lines.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/trajectory.hpp"
#include "everypair/io/read/vector_label.hpp"

namespace everypair::detail {
namespace {

constexpr std::string_view kWordGaps = " \t,;|\"";

// Digits with a leading zero, eight or more bits, or a hash.
bool is_vector_word(std::string_view word) {
  const auto holds_only = [&](std::string_view set) { return word.find_first_not_of(set) == word.npos; };
  if (word.starts_with('-')) word.remove_prefix(1);
  if (word.size() >= kHashDigits) return holds_only("0123456789abcdefABCDEF");
  return word.size() > 1 && holds_only("0123456789") && (word[0] == '0' || (word.size() >= 8 && holds_only("01")));
}

bool is_axis_name(std::string_view word) {
  return word.size() == 1 && std::string_view("xyzXYZ").find(word[0]) != word.npos;
}

// Decimal commas cut a fraction into two words, of which the second may start with 0.
bool follows_decimal_comma(std::string_view line, std::string_view word) {
  const std::size_t at = word.data() - line.data();
  return at >= 2 && line[at - 1] == ',' && is_digit(line[at - 2]) && line.find_first_of(";\t \"") != line.npos;
}

}  // namespace

PointsOrBits::PointsOrBits(const Input& given, OpenedInput& opened) : again_(given) {
  if (opened.array) {
    look_at(*opened.array);
    again_.reopen = [array = opened.array] { return OpenedInput{array}; };
    return;
  }
  ByteStream& stream = opened.text.value();
  look_at(stream.head());
  if (find_trajectory_format(stream) != nullptr) may_be_points_ = has_fractions_ = true;
  if (!may_be_points_ || stream.can_open_again()) return;
  again_.reopen = [name = stream.name(), bytes = stream.read_all()] {
    return OpenedInput{nullptr, ByteStream::of_bytes(name, bytes)};
  };
  opened = again_.reopen();
}

void PointsOrBits::look_at(const ArrayFile& array) {
  const auto is_real = [](const ArrayField& field) { return field.element.kind == Element::Kind::real; };
  const auto is_column = [](const ArrayField& field) { return field.items == 1 && field.element.is_number(); };
  const auto holds_no_codes = [&](const ArrayField& field) { return field.items == 1 || is_real(field); };
  const bool has_reals = std::ranges::any_of(array.fields, is_real);
  may_be_points_ = has_reals || std::ranges::count_if(array.fields, is_column) > 1;
  has_fractions_ = has_reals && std::ranges::all_of(array.fields, holds_no_codes);
  for (const ArrayField& field : array.fields) lines_.push_back({field.name, -1});
}

void PointsOrBits::look_at(std::string_view head) {
  constexpr std::size_t kLines = 200;
  lines_ = first_lines(head);
  // The head may end within a line.
  const bool is_cut = head.size() == ByteStream::kHeadBytes;
  if (is_cut && lines_.size() > 1) lines_.pop_back();
  std::size_t rows = 0;
  std::size_t numeric_rows = 0;
  std::size_t vectors = 0;
  std::size_t numbers = 0;
  std::size_t like_bits = 0;
  for (const Line& line : lines_) {
    if (is_comment(line.text) || is_empty_row(line.text) || rows == kLines) continue;
    ++rows;
    const std::size_t before = numbers;
    const std::vector<std::string_view> words = split_words(line.text, kWordGaps);
    if (numbers == 0 && std::ranges::count_if(words, is_axis_name) > 1) is_table_of_axes_ = true;
    for (const std::string_view word : words) {
      const std::optional<double> number = parse_number(word);
      if (is_vector_word(word) && !follows_decimal_comma(line.text, word)) {
        ++vectors;
      } else if (number) {
        ++numbers;
        has_fractions_ = has_fractions_ || (std::isfinite(*number) && *number != std::trunc(*number));
        like_bits += fmt::format("{}", *number).find_first_not_of("-01") == std::string::npos ? 1 : 0;
      }
    }
    numeric_rows += numbers > before ? 1 : 0;
  }
  const bool holds_vectors = !has_fractions_ && 4 * vectors > numbers;
  const bool holds_only_names = is_cut && rows <= 1 && split_words(head, kWordGaps).size() > kLines;
  is_table_of_axes_ = is_table_of_axes_ && vectors == 0;
  may_be_points_ =
      !holds_vectors && (is_table_of_axes_ || (numeric_rows > 0 && 2 * numeric_rows + 3 >= rows) || holds_only_names);
  is_nearly_bits_ = !has_fractions_ && numbers >= 10 && 10 * like_bits >= 9 * numbers;
  has_fractions_ = has_fractions_ && 4 * vectors <= numbers;
}

bool PointsOrBits::is_misread(const VectorFile& file) const {
  return is_table_of_axes_ && (file.format == BitFormat::hex || file.format == BitFormat::uint64);
}

NotBits PointsOrBits::as_points(const std::string& refusal) const {
  return {again_, has_fractions_ || is_table_of_axes_ ? "" : refusal, is_nearly_bits_ && !is_table_of_axes_};
}

void PointsOrBits::doubt_bits(const VectorFile& file, const Warn& warn) const {
  if (file.format == BitFormat::fasta || file.format == BitFormat::fps) return;
  const auto doubt = [&](const std::string& reason) {
    warn(
        fmt::format("{}: this is read as bit vectors, though {}; for points pass --metric euclidean, and for bits "
                    "--metric hamming",
                    file.name, reason));
  };
  for (const Line& line : lines_) {
    if (line.number >= file.first_line) break;
    const std::vector<std::string_view> words = split_words(line.text, kWordGaps);
    // In a comment, a lone x may stand for "times".
    const bool is_prose = is_comment(line.text) && std::ranges::count_if(words, is_axis_name) < 2;
    const auto axis = std::ranges::find_if(words, is_axis_name);
    if (axis != words.end() && !is_prose) return doubt(fmt::format("a column is named {}", *axis));
  }
  if (file.set.ids.empty() || file.first_line == 0 || lines_.empty()) return;

  // Any text may be a label, and so may all but one of a row's coordinates.
  const std::vector<std::string_view> words = split_words(lines_.back().text, kWordGaps);
  const std::string_view label = file.set.ids[file.set.ids.size() - 1];
  const auto is_number = [](std::string_view word) { return parse_number(word).has_value(); };
  if (std::ranges::any_of(words, is_vector_word) || !std::ranges::all_of(split_words(label, kWordGaps), is_number))
    return;
  const bool has_clear_vectors =
      file.format == BitFormat::bits ? file.set.bits.width > 2 : !std::ranges::all_of(words, is_number);
  if (has_clear_vectors && std::ranges::all_of(label, is_digit)) return;
  doubt(fmt::format("that takes numbers for labels, such as {}", shown(label)));
}

}  // namespace everypair::detail
