// Tries each cut of the lines in each format. A reading need not fit every line to win, so that a bad line is refused
// by its number and does not turn the file into another format.
#include "everypair/io/read/vector_format.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/first_lines.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

using LabelSide = Cut::Label;

// The lines whose vectors have the commonest width, under one cut and format.
struct Trial {
  struct Row : Cut::Parts {
    std::int64_t line;
  };
  Cut cut;
  std::int64_t width = 0;
  std::vector<Row> rows;
  std::size_t characters = 0;  // of their vectors

  std::size_t count() const { return rows.size(); }
  std::size_t length() const { return rows.empty() ? 0 : characters / count(); }
  bool has_letters() const { return count_characters(is_letter) > 0; }

  template <class Test>
  std::int64_t count_characters(Test test) const {
    std::int64_t sum = 0;
    for (const Row& row : rows) sum += std::ranges::count_if(row.vector, test);
    return sum;
  }
};

// None of a very long line, since their list takes several times its memory.
std::vector<std::string_view> words_of(std::string_view line) {
  return split_words(line.size() > std::size_t{1} << 22 ? "" : line, " \t,;");
}

// Whether a line above the first good vector is a header or title, and not a damaged vector.
bool is_heading(std::string_view line, BitFormat format, const Trial& trial) {
  if (is_missing(line)) return false;
  if (line == "0") return format != BitFormat::uint64 && trial.width >= 16;  // pandas's name for a lone column
  const std::vector<std::string_view> words = words_of(line);
  const std::string_view vector = trial.rows.front().vector;
  const std::vector<std::string_view> model = words_of(vector);
  const std::size_t length = std::ranges::find_if(vector, is_separator) - vector.begin();
  const std::string_view alphabet = format == BitFormat::bits ? "01" : "0123456789abcdefABCDEF";
  const std::size_t alike = std::ranges::count_if(words, [&](std::string_view word) {
    const std::size_t own = std::ranges::count_if(word, [&](char c) { return alphabet.find(c) != word.npos; });
    const bool has_digit = std::ranges::any_of(word, is_digit);
    if (word.size() == length && has_digit && (model.size() <= 1 || is_digit(word.front()))) return true;
    return 10 * own >= 7 * word.size() && (2 * word.size() >= length || (has_digit && words.size() == 1));
  });
  const std::size_t parts = model.empty() ? words.size() : std::min(model.size(), words.size());
  return 2 * alike < parts && std::ranges::any_of(line, is_letter);
}

class FormatFinder {
 public:
  FormatFinder(const std::vector<Line>& sample, const VectorHints& hints, const LineReader& lines, bool has_labels)
      : sample_(sample), hints_(hints), lines_(lines), has_labels_(has_labels), parser_(hints.number_width) {}

  BitFormat format() {
    if (hints_.format) return *hints_.format;
    const Trial bits = best_trial(BitFormat::bits);
    if (bits.count() == sample_.size() && bits.cut.label == LabelSide::none) return BitFormat::bits;
    const Trial hex = best_trial(BitFormat::hex);
    const Trial decimal = best_trial(BitFormat::uint64);
    const Trial& hashes = decimal.characters > hex.characters ? decimal : hex;
    if (hashes.count() == 0) {
      const auto count = [&](std::string_view set) {
        return std::ranges::count_if(sample_.back().text, [&](char c) { return set.find(c) != set.npos; });
      };
      return bits.count() > 0 || count("01") >= count("23456789abcdef") ? BitFormat::bits : BitFormat::hex;
    }
    if (bits.count() > 0 && bits_win(bits, hashes)) return BitFormat::bits;
    if (hex.cut.label == LabelSide::before && hex.has_letters() && hex.length() >= kHashDigits &&
        decimal.cut.label == LabelSide::after && decimal.length() >= kHashDigits && decimal.count() >= hex.count()) {
      refuse_either(decimal, hex);
    }
    if (hex_digits(hashes.rows.front().vector) != hashes.rows.front().vector) return BitFormat::hex;
    const std::int64_t others = hashes.count_characters([](char c) { return c != '0' && c != '1' && c != '"'; });
    if (hashes.count_characters([](char c) { return c == '1'; }) >= 8 * others) return BitFormat::bits;
    return hashes.has_letters() ? BitFormat::hex : format_of_digits(hashes);
  }

  VectorRows rows() {
    check_no_vector_is_inside();
    const BitFormat chosen = format();
    const Trial trial = best_trial(chosen);
    VectorRows found{chosen, trial.cut};
    if (trial.count() == 0) return found;
    check_label_is_no_vector(chosen, trial);
    for (const Line& line : sample_) {
      if (line.number == trial.rows.front().line || !is_heading(line.text, chosen, trial)) break;
      ++found.headings;
    }
    if (chosen == BitFormat::hex) found.second_hash = second_hash(trial);
    return found;
  }

 private:
  Trial try_cut(BitFormat format, Cut cut) {
    std::map<std::int64_t, Trial> by_width;
    for (const Line& line : sample_) {
      const Cut::Parts parts = cut(line.text);
      if (!parser_.parse(format, parts.vector)) continue;
      Trial& trial = by_width.try_emplace(parser_.width(), Trial{cut, parser_.width()}).first->second;
      trial.rows.push_back({parts, line.number});
      trial.characters += parts.vector.size();
    }
    Trial best{cut};
    for (auto& [width, trial] : by_width) {
      if (trial.count() >= best.count()) best = std::move(trial);
    }
    return best;
  }

  Trial best_trial(BitFormat format) {
    if (!has_labels_) return try_cut(format, {});
    return format == BitFormat::bits ? best_for_bits() : best_for_hashes(format);
  }

  Trial best_for_bits() {
    std::vector<Cut> cuts;
    for (const LabelSide side : {LabelSide::before, LabelSide::after}) {
      for (const char separator : {'\t', ',', ';', kBlanks}) cuts.push_back({side, separator});
    }
    cuts.insert(cuts.end(), {{LabelSide::after}, {LabelSide::before}});
    Trial best = try_cut(BitFormat::bits, {});
    for (const Cut& cut : cuts) {
      if (best.count() == sample_.size()) break;
      Trial trial = try_cut(BitFormat::bits, cut);
      if (cut.separator == Cut::kOneWord && trial.width == 1) continue;  // the first of several separated bits
      if (trial.count() > best.count() && has_credible_labels(trial)) best = std::move(trial);
    }
    // Where vectors are one word, labels further down may hold any separator.
    if (best.width > 1 && best.count_characters(is_separator) == 0) best.cut.separator = Cut::kOneWord;
    return best;
  }

  // Labels that are mostly bits themselves are bits with a stray among them, unless they number the rows.
  bool has_credible_labels(const Trial& trial) {
    std::string_view previous;
    std::size_t labels = 0;
    std::size_t unlike_bits = 0;
    bool count_up = true;
    const bool has_signs = trial.count_characters([](char c) { return c == '-'; }) > 0;
    for (const Trial::Row& row : trial.rows) {
      if (row.label.empty()) continue;
      ++labels;
      const bool is_sign = has_signs && std::abs(parse_number(row.label).value_or(0)) == 1;
      if (!is_sign && !parser_.parse(BitFormat::bits, row.label)) ++unlike_bits;
      count_up = count_up && row.label.find_first_not_of("0123456789\"") == row.label.npos &&
                 std::pair(previous.size(), previous) < std::pair(row.label.size(), row.label);
      previous = row.label;
    }
    return 2 * unlike_bits > labels || (unlike_bits > 0 && count_up && labels >= 3);
  }

  // A hash comes before its label, unless the first word is plainly an id.
  Trial best_for_hashes(BitFormat format) {
    // sqlite3 parts its columns by bars.
    const std::string& line = sample_.back().text;
    const bool has_bars = std::ranges::count(line, '|') == 1 && std::ranges::none_of(line, is_separator);
    Trial first = try_cut(format, {LabelSide::after, has_bars ? '|' : Cut::kOneWord});
    Trial last = try_cut(format, {LabelSide::before, first.cut.separator});
    if (2 * last.count() < first.count()) return first;
    const bool is_key = !first.has_letters() && (first.length() < kHashDigits || last.has_letters());
    if (is_key && last.length() >= kHashDigits) return last;
    if (last.length() <= first.length()) return first;
    const bool outweighs = first.length() < 8 && last.length() >= (last.has_letters() ? 8 : 16);
    return outweighs || first.length() == 1 || 2 * first.count() <= last.count() ? last : first;
  }

  bool bits_win(const Trial& bits, const Trial& hashes) const {
    const auto is_also_a_hash = [&](const Trial::Row& row) {
      return std::ranges::any_of(hashes.rows, [&](const Trial::Row& hash) {
        return hash.vector.data() == row.vector.data() && hash.vector.size() == row.vector.size();
      });
    };
    if (std::ranges::any_of(bits.rows, is_also_a_hash)) return bits.count() >= hashes.count();
    if (bits.length() >= hashes.length()) return 2 * bits.count() >= hashes.count() || hashes.length() == 1;
    if (bits.count() < hashes.count() || (hashes.length() >= 8 && bits.width <= 2)) return false;
    refuse_either(bits, hashes);
  }

  [[noreturn]] void refuse_either(const Trial& one, const Trial& other) const {
    lines_.refuse_at(one.rows.front().line, "either {} or {} may be the vector, and the other its label; add --format",
                     shown(one.rows.front().vector), shown(other.rows.front().vector));
  }

  BitFormat format_of_digits(const Trial& hashes) const {
    const auto [shortest, longest] = std::ranges::minmax(hashes.rows, {}, [](auto row) { return row.vector.size(); });
    const bool has_decimal_lengths = shortest.vector.size() < longest.vector.size() && longest.vector.size() >= 19;
    if (has_decimal_lengths || hashes.count_characters([](char c) { return c == '-'; }) > 0) return BitFormat::uint64;
    if (hints_.if_unsure) return *hints_.if_unsure;
    auto row = hashes.rows.begin();
    while (row->vector.find_first_not_of("01\"") == std::string_view::npos) ++row;
    lines_.refuse_at(row->line, "{} is not all 0 and 1, and may be hex or decimal; add --format hex or --format uint64",
                     shown(row->vector));
  }

  // Vectors are looked for at the ends of a line, where a size or a flag could pass for one.
  void check_no_vector_is_inside() {
    const auto is_hash = [&](std::string_view word) {
      return word.size() >= kHashDigits &&
             (parser_.parse(BitFormat::hex, word) || parser_.parse(BitFormat::uint64, word));
    };
    std::vector<Line> inner;
    for (const Line& line : sample_) {
      const std::vector<std::string_view> words = words_of(line.text);
      if (words.size() < 3 || is_hash(words.front()) || is_hash(words.back())) continue;
      const auto word = std::ranges::find_if(words, is_hash);
      if (word != words.end()) inner.push_back({std::string(*word), line.number});
    }
    if (2 * inner.size() < sample_.size()) return;
    lines_.refuse_at(
        inner.front().number,
        "{} looks like the vector, but stands between other columns; give its name or number, as --column '#2'",
        shown(inner.front().text));
  }

  // A vector in several words would be cut short, with the rest taken for its label.
  void check_label_is_no_vector(BitFormat format, const Trial& trial) {
    if (trial.cut.separator != Cut::kOneWord) return;
    const auto parses = [&](std::string_view word) { return parser_.parse(format, word); };
    std::string_view neighbour;
    for (const auto& row : trial.rows) {
      const std::vector<std::string_view> words = words_of(row.label);
      const std::string& line = std::ranges::lower_bound(sample_, row.line, {}, &Line::number)->text;
      if (words.empty() || (format == BitFormat::hex && words.size() == 1 && line.find(',') != line.npos)) return;
      const std::string_view word = trial.cut.label == LabelSide::after ? words.front() : words.back();
      const bool is_as_long =
          format == BitFormat::uint64 ? word.size() >= kHashDigits : word.size() == row.vector.size();
      const bool is_list = row.vector.size() < kHashDigits && words.size() > 1 && format != BitFormat::bits &&
                           std::ranges::all_of(words, parses);
      if (!(is_as_long || is_list) || !parses(word)) return;
      if (neighbour.empty()) neighbour = word;
    }
    lines_.refuse_at(
        trial.rows.front().line,
        "{} may be a label or more of the vector; write each vector as one word, or choose one with --column",
        shown(neighbour));
  }

  Line second_hash(const Trial& trial) {
    Line first;
    for (const Trial::Row& row : trial.rows) {
      const std::vector<std::string_view> words = words_of(row.label);
      const auto word = std::ranges::find_if(
          words, [&](std::string_view one) { return one.size() >= kHashDigits && parser_.parse(BitFormat::hex, one); });
      if (word == words.end()) return {};
      if (first.number == 0 && std::ranges::any_of(*word, is_letter)) first = {std::string(*word), row.line};
    }
    return first;
  }

  const std::vector<Line>& sample_;
  const VectorHints& hints_;
  const LineReader& lines_;
  bool has_labels_;
  VectorParser parser_;
};

}  // namespace

BitFormat find_cell_format(const std::vector<Line>& cells, const VectorHints& hints, const LineReader& lines) {
  return FormatFinder(cells, hints, lines, false).format();
}

VectorRows find_vector_rows(const std::vector<Line>& sample, const VectorHints& hints, const LineReader& lines) {
  return FormatFinder(sample, hints, lines, true).rows();
}

}  // namespace everypair::detail
