// The count of instructions bounds this, so the inner loop holds numbers of up to eight digits alone, and calls out for
// the rest. No scan tests for the end of the text: each stops at the line end that pads it.
// With fast_float 3.9 for the numbers, rows take 1.4 to 2.3 times as long; with GCC 12's from_chars, 1.8 to 2.5 times.
#include "everypair/io/read/plain_rows.hpp"

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/nearest_double.hpp"

namespace everypair::detail {
namespace {

// Exact, as short digits are, so that their quotient is rounded correctly. By decimals and sign.
constexpr auto kDivisors = [] {
  std::array<std::array<double, 2>, 19> divisors{};
  for (std::size_t n = 0; n < divisors.size(); ++n) {
    divisors[n] = {static_cast<double>(kPowersOfTen[n]), -static_cast<double>(kPowersOfTen[n])};
  }
  return divisors;
}();

double quotient(std::uint64_t digits, std::size_t decimals, std::size_t minus) {
  return static_cast<double>(static_cast<std::int64_t>(digits)) / kDivisors[decimals][minus];
}

// Appends the digits at `at`, up to 19 in all, not counting leading zeros.
[[gnu::always_inline]] inline void take_digits(const char*& at, std::uint64_t& digits) {
  for (std::size_t count = 8; count == 8; at += count) {
    const DigitRun run(at);
    count = run.count();
    if (count == 0 || digits >= kPowersOfTen[19 - count]) return;
    digits = digits * kPowersOfTen[count] + run.number(count);
  }
}

struct Mark {
  char character;
  bool is_new;
};

// For the end of a number or cell that cannot be read: neither a separator nor a line end is there.
constexpr const char* kNoEnd = "";

// Whether a number may have more to it.
bool goes_on(char c) { return c >= '0' && c != ';'; }

// The end of a number, after all its digits.
[[gnu::always_inline]] inline const char* take_exponent(const char* at, std::uint64_t digits, std::int64_t decimals,
                                                        std::size_t minus, ParsedCell& cell) {
  if ((*at | ('e' ^ 'D')) == 'e') {  // e, E, d or D
    const auto is_small = static_cast<std::int64_t>(at[1] == '-');
    at += 1 + is_small + static_cast<std::int64_t>(at[1] == '+');
    if (!is_digit(*at)) return kNoEnd;
    std::int64_t power = 0;
    for (; is_digit(*at) && power < 1000; ++at) power = 10 * power + (*at - '0');
    decimals += (2 * is_small - 1) * power;
  }
  const bool is_short = digits < kPowersOfTen[15] && static_cast<std::size_t>(decimals) < kDivisors.size();
  cell.number = is_short ? quotient(digits, decimals, minus) : nearest_double(digits, -decimals) * kDivisors[0][minus];
  return cell.end = at;
}

// More digits and an exponent, after `digits`. `fraction` is what follows the mark, if that has been passed.
[[gnu::noinline]] const char* finish_number(const char* at, const char* fraction, std::uint64_t digits,
                                            std::size_t minus, Mark mark, ParsedCell& cell) {
  take_digits(at, digits);
  if (fraction == nullptr && *at == mark.character) {
    fraction = ++at;
    take_digits(at, digits);
    if (at == fraction) return kNoEnd;
    cell.has_new_mark = mark.is_new;
  }
  return take_exponent(at, digits, fraction == nullptr ? 0 : at - fraction, minus, cell);
}

// The same, with a short cut for a double written in full: eight digits with the mark, eight more, and a last few.
[[gnu::noinline]] const char* finish_fraction(const char* at, const char* fraction, std::uint64_t digits,
                                              std::size_t minus, Mark mark, ParsedCell& cell) {
  const DigitRun middle(at);
  if (middle.count() < 8) return finish_number(at, fraction, digits, minus, mark, cell);
  digits = digits * kPowersOfTen[8] + middle.number(8);
  const DigitRun last(at + 7);  // with a digit that is already taken, so that it is never empty
  const std::size_t count = last.count() - 1;
  const char* const end = at + 8 + count;
  if (is_digit(*end) || digits >= kPowersOfTen[19 - count])
    return finish_number(at + 8, fraction, digits, minus, mark, cell);
  digits = (digits - (at[7] - '0')) * kPowersOfTen[count] + last.number(count + 1);
  return take_exponent(end, digits, end - fraction, minus, cell);
}

// Reads [minus] digits [mark digits] [exponent]. The number counts only if the cell ends at what this returns.
[[gnu::always_inline]] inline const char* take_number(const char* at, Mark mark, ParsedCell& cell) {
  const auto minus = static_cast<std::size_t>(*at == '-');
  at += minus;
  DigitRun run(at);
  const std::size_t whole = run.count();
  if (whole == 0) return kNoEnd;
  cell.has_new_mark = false;
  if (whole == 8) return finish_number(at + 8, nullptr, run.number(8), minus, mark, cell);
  if (at[whole] != mark.character) {
    if (goes_on(at[whole])) return finish_number(at + whole, nullptr, run.number(whole), minus, mark, cell);
    cell.number = quotient(run.number(whole), 0, minus);
    return cell.end = at + whole;
  }
  run.close_up(whole, DigitRun(++at));
  const std::size_t count = run.count();
  if (count == whole) return kNoEnd;
  cell.has_new_mark = mark.is_new;
  if (goes_on(at[count])) return finish_fraction(at + count, at + whole, run.number(count), minus, mark, cell);
  cell.number = quotient(run.number(count), count - whole, minus);
  return cell.end = at + count;
}

// The first of `one`, `other`, CR and LF.
const char* find_in_line(const char* at, char one, char other) {
  for (unsigned count = 16; count == 16; at += count) {
    const SixteenBytes text = sixteen_characters(at);
    count = zeros_in_front(std::bit_cast<TwoWords>((text == static_cast<std::uint8_t>(one)) |
                                                   (text == static_cast<std::uint8_t>(other)) | (text == '\r') |
                                                   (text == '\n')));
  }
  return at;
}

class RowParser {
 public:
  explicit RowParser(const RowSyntax& syntax)
      : width_(syntax.width),
        separator_(syntax.separator),
        other_separator_(separator_ == kBlanks ? '\t' : separator_),
        line_end_(syntax.line_end),
        quoted_mark_{syntax.known_mark == ',' ? ',' : '.', syntax.known_mark == 0},
        mark_(quoted_mark_.character == separator_ ? Mark{'.', true} : quoted_mark_) {}

  // Returns where the next line starts, or null.
  const char* take_row(const char* at, ParsedCell* const first) const {
    const char separator = separator_;
    const Mark mark = mark_;
    ParsedCell* const last = first + width_ - 1;
    for (ParsedCell* cell = first;; ++cell, ++at) {
      while (*at == ' ') ++at;
      cell->start = at;
      if (at[1] == separator && is_digit(*at)) {  // as in a table of 0 and 1
        *cell = {at, at + 1, static_cast<double>(*at - '0')};
        ++at;
      } else {
        at = take_number(at, mark, *cell);
      }
      if (*at == separator && cell != last) continue;
      if (*at == line_end_) return cell == last ? at + 1 : nullptr;
      if (*at != '\r' && !is_separator(*at)) at = take_other_cell(*cell, cell == first);
      if (cell == last) return first->start == first->end && last->start == last->end ? nullptr : end_row(at);
      if (!is_separator(*at)) return nullptr;
    }
  }

 private:
  bool is_separator(char c) const { return c == separator_ || c == other_separator_; }

  const char* after_padding(const char* at) const {
    while (is_blank(*at) && (*at != separator_ || separator_ == kBlanks)) ++at;
    return at;
  }

  // Any cell but a bare number. Returns where a separator or the line end must follow.
  [[gnu::noinline]] const char* take_other_cell(ParsedCell& cell, bool is_first) const {
    const char* const start = after_padding(cell.start);
    const bool is_quoted = *start == '"';
    cell.start = start + (is_quoted ? 1 : 0);
    const char* const digits = cell.start + (cell.start[0] == '+' && cell.start[1] != '-' ? 1 : 0);
    const char* const number_end = take_number(digits, is_quoted ? quoted_mark_ : mark_, cell);
    if (is_quoted && *number_end == '"') return after_quote(number_end);

    const char* const end =
        is_quoted ? find_in_line(cell.start, '"', '"') : find_in_line(start, separator_, other_separator_);
    cell.end = end;
    while (!is_quoted && cell.end != start && is_blank(cell.end[-1])) --cell.end;
    if (cell.end != number_end) cell.number = kUndecided;
    if (is_quoted) return *end == '"' ? after_quote(end) : kNoEnd;
    const bool may_be_no_cell = separator_ == kBlanks ? end == start || *start == '#' : is_first && *start == '#';
    return may_be_no_cell ? kNoEnd : end;
  }

  const char* after_quote(const char* at) const { return separator_ == kBlanks ? at + 1 : after_padding(at + 1); }

  // One more separator may end the line.
  const char* end_row(const char* at) const {
    if (is_separator(*at)) at = after_padding(at + 1);
    if (*at == '\r' && line_end_ == '\n') ++at;
    return *at == line_end_ ? at + 1 : nullptr;
  }

  int width_;
  char separator_;
  char other_separator_;
  char line_end_;
  Mark quoted_mark_;
  Mark mark_;
};

}  // namespace

int take_plain_rows(std::string_view& text, const RowSyntax& syntax, std::span<ParsedCell> cells) {
  const RowParser parser(syntax);
  const char* at = text.data();
  const char* const end = at + text.size();
  int rows = 0;
  for (; std::ssize(cells) >= syntax.width && at != end; cells = cells.subspan(syntax.width), ++rows) {
    const char* const next = parser.take_row(at, cells.data());
    if (next == nullptr || next > end) break;
    at = next;
  }
  text.remove_prefix(at - text.data());
  return rows;
}

}  // namespace everypair::detail
