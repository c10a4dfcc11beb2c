// Tries each way of cutting the lines in each format. A reading need not fit every line to win, so that a bad line is
// refused by its number and does not turn the file into another format.
#include "everypair/io/read/vector_layout.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/character_words.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

using LabelSide = Cut::Label;

// A list of a line's words takes several times its memory.
constexpr std::size_t kLongestWordedLine = std::size_t{1} << 22;

// How the sample fares under one cut and format.
struct Trial {
  Cut cut;
  std::int64_t width = 0;                 // the commonest
  std::vector<std::string_view> vectors;  // of that width
  std::vector<std::int64_t> lines;        // on which they stand

  std::size_t count() const { return vectors.size(); }
  std::size_t length() const { return vectors.empty() ? 0 : characters() / count(); }

  std::size_t characters() const {
    std::size_t sum = 0;
    for (const std::string_view vector : vectors) sum += vector.size();
    return sum;
  }

  template <class Test>
  std::int64_t count_characters(Test test) const {
    std::int64_t sum = 0;
    for (const std::string_view vector : vectors) sum += std::count_if(vector.begin(), vector.end(), test);
    return sum;
  }
};

Trial try_cut(const std::vector<Line>& sample, BitFormat format, Cut cut) {
  VectorParser parser;
  std::map<std::int64_t, Trial> by_width;
  for (const Line& line : sample) {
    const std::string_view vector = cut(line.text).vector;
    if (!parser.parse(format, vector)) continue;
    Trial& trial = by_width.try_emplace(parser.width(), Trial{cut, parser.width()}).first->second;
    trial.vectors.push_back(vector);
    trial.lines.push_back(line.number);
  }
  Trial best{cut};
  for (auto& [width, trial] : by_width) {
    if (trial.count() >= best.count()) best = std::move(trial);
  }
  return best;
}

// Labels that are mostly 0 and 1 are bits with a stray among them, unless they number the rows.
bool has_credible_labels(const std::vector<Line>& sample, const Trial& trial) {
  VectorParser parser;
  std::string_view previous;
  std::size_t labels = 0;
  std::size_t unlike_bits = 0;
  bool count_up = true;
  for (const Line& line : sample) {
    const std::string_view label = trial.cut(line.text).label;
    if (label.empty() || !std::binary_search(trial.lines.begin(), trial.lines.end(), line.number)) continue;
    ++labels;
    if (!parser.parse(BitFormat::bits, label)) ++unlike_bits;
    count_up = count_up && label.find_first_not_of("0123456789\"") == label.npos &&
               std::pair(previous.size(), previous) < std::pair(label.size(), label);
    previous = label;
  }
  return 2 * unlike_bits > labels || (unlike_bits > 0 && count_up && labels >= 3);
}

Trial best_for_bits(const std::vector<Line>& sample) {
  std::vector<Cut> cuts;
  for (const LabelSide side : {LabelSide::before, LabelSide::after}) {
    for (const char separator : {'\t', ',', ';', kBlanks}) cuts.push_back({side, separator});
  }
  cuts.insert(cuts.end(), {{LabelSide::after}, {LabelSide::before}});

  Trial best = try_cut(sample, BitFormat::bits, {});
  for (const Cut& cut : cuts) {
    if (best.count() == sample.size()) break;
    Trial trial = try_cut(sample, BitFormat::bits, cut);
    if (cut.separator == Cut::kOneWord && trial.width == 1) continue;  // the first of several separated bits
    if (trial.count() > best.count() && has_credible_labels(sample, trial)) best = std::move(trial);
  }
  // Where vectors are one word, labels further down may hold any separator.
  if (best.cut.label != LabelSide::none && best.width > 1 && best.count_characters(is_separator) == 0) {
    best.cut.separator = Cut::kOneWord;
  }
  return best;
}

// A hash comes before its label, unless the first word is plainly an id.
Trial best_for_hashes(const std::vector<Line>& sample, BitFormat format) {
  // sqlite3 parts its columns by bars.
  const std::string& line = sample.back().text;
  const bool has_bars = std::ranges::count(line, '|') == 1 && std::ranges::none_of(line, is_separator);
  const char separator = has_bars ? '|' : Cut::kOneWord;
  Trial first = try_cut(sample, format, {LabelSide::after, separator});
  Trial last = try_cut(sample, format, {LabelSide::before, separator});
  if (2 * last.count() < first.count()) return first;
  const bool is_key =
      first.count_characters(is_letter) == 0 && (first.length() < kHashDigits || last.count_characters(is_letter) > 0);
  if (is_key && last.length() >= kHashDigits) return last;
  if (last.length() <= first.length()) return first;
  const bool outweighs = first.length() < 8 && last.length() >= (last.count_characters(is_letter) > 0 ? 8 : 16);
  return outweighs || first.length() == 1 || 2 * first.count() <= last.count() ? last : first;
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (auto start = line.begin(); (start = std::find_if_not(start, line.end(), is_separator)) != line.end();) {
    const auto end = std::find_if(start, line.end(), is_separator);
    words.emplace_back(start, end);
    start = end;
  }
  return words;
}

// pandas heads columns that have no names with 0, 1, 2 and so on.
bool numbers_the_columns(std::string_view line) {
  std::size_t count = 0;
  for (std::string_view rest = line; !rest.empty(); ++count) {
    const std::string number = std::to_string(count);
    if (!rest.starts_with(number) || (rest.size() > number.size() && !is_separator(rest[number.size()]))) return false;
    rest.remove_prefix(std::min(rest.size(), number.size() + 1));
  }
  return count >= 4;
}

// Whether a line above the first good vector is a header or title, and not a damaged vector.
bool is_heading(std::string_view line, BitFormat format, const Trial& trial) {
  if (line.size() > kLongestWordedLine || is_missing(line)) return false;
  if (line == "0") return format != BitFormat::uint64 && trial.width >= 16;  // pandas's name for a lone column
  const std::vector<std::string_view> words = words_of(line);
  const std::vector<std::string_view> model = words_of(trial.vectors.front());
  const std::size_t length = model.front().size();
  const std::string_view alphabet = format == BitFormat::bits ? "01" : "0123456789abcdefABCDEF";
  const auto is_like_model = [&](std::string_view word) {
    const std::size_t own =
        std::count_if(word.begin(), word.end(), [&](char c) { return alphabet.find(c) != word.npos; });
    const bool has_digit = std::any_of(word.begin(), word.end(), is_digit);
    if (word.size() == length && has_digit && (model.size() == 1 || is_digit(word.front()))) return true;
    return 10 * own >= 7 * word.size() && (2 * word.size() >= length || (has_digit && words.size() == 1));
  };
  const std::size_t alike = std::count_if(words.begin(), words.end(), is_like_model);
  return 2 * alike < std::min(model.size(), words.size()) && std::any_of(line.begin(), line.end(), is_letter);
}

// A vector in several words would be cut short, with the rest taken for its label.
void check_label_is_no_vector(const std::vector<Line>& sample, BitFormat format, const Trial& trial,
                              const LineReader& lines) {
  if (trial.cut.label == LabelSide::none || trial.cut.separator != Cut::kOneWord) return;
  VectorParser parser;
  std::string_view neighbour;
  for (const Line& line : sample) {
    if (!std::binary_search(trial.lines.begin(), trial.lines.end(), line.number)) continue;
    const auto [vector, label] = trial.cut(line.text);
    const std::vector<std::string_view> words = words_of(label);
    const bool follows_comma = words.size() == 1 && line.text.find(',') != std::string::npos;
    if (words.empty() || (follows_comma && format == BitFormat::hex)) return;
    const std::string_view word = trial.cut.label == LabelSide::after ? words.front() : words.back();
    const bool is_as_long = format == BitFormat::uint64 ? word.size() >= kHashDigits : word.size() == vector.size();
    const bool is_list = vector.size() < kHashDigits && words.size() > 1 && format != BitFormat::bits &&
                         std::ranges::all_of(words, [&](std::string_view one) { return parser.parse(format, one); });
    if (!(is_as_long || is_list) || !parser.parse(format, word)) return;
    if (neighbour.empty()) neighbour = word;
  }
  lines.refuse_at(trial.lines.front(),
                  "{} may be a label or more of the vector; write each vector as one word, or add a "
                  "header and --column",
                  shown(neighbour));
}

// Vectors are looked for at the ends of a line, where a size or a flag could pass for one.
void check_no_vector_is_inside(const std::vector<Line>& sample, const LineReader& lines) {
  VectorParser parser;
  const auto is_long_vector = [&](std::string_view word) {
    return word.size() >= kHashDigits && (parser.parse(BitFormat::hex, word) || parser.parse(BitFormat::uint64, word));
  };
  Line first;
  std::size_t count = 0;
  for (const Line& line : sample) {
    if (line.text.size() > kLongestWordedLine) continue;
    const std::vector<std::string_view> words = words_of(line.text);
    if (words.size() < 3 || is_long_vector(words.front()) || is_long_vector(words.back())) continue;
    const auto inner = std::find_if(words.begin(), words.end(), is_long_vector);
    if (inner != words.end() && count++ == 0) first = {std::string(*inner), line.number};
  }
  if (count == 0 || 2 * count < sample.size()) return;
  lines.refuse_at(first.number,
                  "{} looks like the vector, but stands between other columns; name it with --column, "
                  "under a header",
                  shown(first.text));
}

class FormatChooser {
 public:
  FormatChooser(const std::vector<Line>& sample, const VectorHints& hints, const LineReader& lines)
      : sample_(sample), hints_(hints), lines_(lines) {}

  Trial trial(BitFormat format) const {
    if (hints_.only_vectors) return try_cut(sample_, format, {});
    return format == BitFormat::bits ? best_for_bits(sample_) : best_for_hashes(sample_, format);
  }

  BitFormat choose() const {
    const Trial bits = trial(BitFormat::bits);
    if (bits.count() == sample_.size() && bits.cut.label == LabelSide::none) return BitFormat::bits;
    const Trial hex = trial(BitFormat::hex);
    const Trial decimal = trial(BitFormat::uint64);
    const Trial& hashes = decimal.characters() > hex.characters() ? decimal : hex;
    if (hashes.count() == 0) {
      const std::string& text = sample_.back().text;
      const auto count = [&](std::string_view set) {
        return std::count_if(text.begin(), text.end(), [&](char c) { return set.find(c) != set.npos; });
      };
      return bits.count() > 0 || count("01") >= count("23456789abcdef") ? BitFormat::bits : BitFormat::hex;
    }
    if (bits.count() > 0 && bits_win(bits, hashes)) return BitFormat::bits;
    if (hex.cut.label == LabelSide::before && hex.count_characters(is_letter) > 0 && hex.length() >= kHashDigits &&
        decimal.cut.label == LabelSide::after && decimal.length() >= kHashDigits && decimal.count() >= hex.count()) {
      refuse_either(decimal, hex);
    }

    const std::int64_t ones = hashes.count_characters([](char c) { return c == '1'; });
    const std::int64_t others = hashes.count_characters([](char c) { return c != '0' && c != '1' && c != '"'; });
    if (hex_digits(hashes.vectors.front()) != hashes.vectors.front()) return BitFormat::hex;
    if (ones >= 8 * others) return BitFormat::bits;
    if (hashes.count_characters(is_letter) > 0) return BitFormat::hex;
    return choose_for_digits(hashes);
  }

 private:
  bool bits_win(const Trial& bits, const Trial& hashes) const {
    const auto is_also_a_hash = [&](std::string_view vector) {
      return std::any_of(hashes.vectors.begin(), hashes.vectors.end(), [&](std::string_view hash) {
        return hash.data() == vector.data() && hash.size() == vector.size();
      });
    };
    if (std::any_of(bits.vectors.begin(), bits.vectors.end(), is_also_a_hash)) return bits.count() >= hashes.count();
    if (bits.length() >= hashes.length()) return 2 * bits.count() >= hashes.count() || hashes.length() == 1;
    if (bits.count() < hashes.count() || (hashes.length() >= 8 && bits.width <= 2)) return false;
    refuse_either(bits, hashes);
  }

  [[noreturn]] void refuse_either(const Trial& one, const Trial& other) const {
    lines_.refuse_at(one.lines.front(), "either {} or {} may be the vector, and the other its label; add --format",
                     shown(one.vectors.front()), shown(other.vectors.front()));
  }

  BitFormat choose_for_digits(const Trial& hashes) const {
    const auto [shortest, longest] = std::minmax_element(hashes.vectors.begin(), hashes.vectors.end(),
                                                         [](auto a, auto b) { return a.size() < b.size(); });
    const bool has_decimal_lengths = shortest->size() < longest->size() && longest->size() >= 19;
    if (has_decimal_lengths || hashes.count_characters([](char c) { return c == '-'; }) > 0) return BitFormat::uint64;
    if (hints_.if_unsure) return *hints_.if_unsure;
    std::size_t place = 0;
    while (hashes.vectors[place].find_first_not_of("01\"") == std::string_view::npos) ++place;
    lines_.refuse_at(hashes.lines[place],
                     "{} is not all 0 and 1, and may be hex or decimal; add --format hex or "
                     "--format uint64",
                     shown(hashes.vectors[place]));
  }

  const std::vector<Line>& sample_;
  const VectorHints& hints_;
  const LineReader& lines_;
};

// The first separator outside quotes, from the front or from the back; else npos.
template <class Test>
std::size_t find_gap(std::string_view line, bool from_back, Test is_gap) {
  const auto distance = [&](auto first, auto end) -> std::size_t {
    if (*first != '"') return std::find_if(first, end, is_gap) - first;
    bool is_quoted = false;
    return std::find_if(first, end,
                        [&](char c) {
                          is_quoted = is_quoted != (c == '"');
                          return !is_quoted && is_gap(c);
                        }) -
           first;
  };
  const std::size_t steps = from_back ? distance(line.rbegin(), line.rend()) : distance(line.begin(), line.end());
  if (steps == line.size()) return line.npos;
  return from_back ? line.size() - 1 - steps : steps;
}

// The same for any of the separators. Hashes are long words, so it goes sixteen characters at a time.
std::size_t find_word_gap(std::string_view line, bool from_back) {
  const auto is_gap = [](char c) { return is_separator(c); };
  if (line.size() < 16 || (from_back ? line.back() : line.front()) == '"') return find_gap(line, from_back, is_gap);
  const std::size_t last = line.size() - 16;
  for (std::size_t step = 0;; step = std::min(step + 16, last)) {
    const std::size_t at = from_back ? last - step : step;
    const SixteenBytes text = sixteen_characters(&line[at]);
    const auto gaps = std::bit_cast<TwoWords>((text == ' ') | (text == '\t') | (text == ',') | (text == ';'));
    if ((gaps[0] | gaps[1]) != 0) return from_back ? at + 15 - zeros_at_back(gaps) : at + zeros_in_front(gaps);
    if (step == last) return line.npos;
  }
}

}  // namespace

[[gnu::flatten]] Cut::Parts Cut::operator()(std::string_view line) const {
  line = trim(line);
  const bool ends_in_free_text = label == Label::after && separator == kOneWord;
  while (!ends_in_free_text && !line.empty() && is_separator(line.back())) line.remove_suffix(1);
  if (label == Label::none || line.empty()) return {line, {}};
  const bool from_back = (label == Label::after) == (separator != kOneWord);
  const std::size_t gap = separator == kOneWord ? find_word_gap(line, from_back)
                                                : find_gap(line, from_back, [&](char c) { return c == separator; });
  if (gap == line.npos) return {separator == kOneWord ? line : std::string_view(), {}};
  std::string_view front = trim(line.substr(0, gap));
  std::string_view back = trim(line.substr(gap + 1));
  if (is_blank(line[gap])) {  // it only pads a comma or semicolon
    if (!front.empty() && is_separator(front.back())) front = trim(front.substr(0, front.size() - 1));
    if (!back.empty() && is_separator(back.front())) back = trim(back.substr(1));
  }
  while (back.ends_with(line[gap])) back.remove_suffix(1);
  return label == Label::after ? Parts{front, back} : Parts{back, front};
}

bool is_empty_row(std::string_view line) {
  return std::all_of(line.begin(), line.end(), [](char c) { return is_separator(c) || c == '"'; });
}

VectorLayout find_vector_layout(std::vector<Line> sample, const VectorHints& hints, const LineReader& lines) {
  VectorLayout layout;
  if (!hints.only_vectors) {
    std::erase_if(sample, [](const Line& line) { return is_comment(line.text) || is_empty_row(line.text); });
  }
  if (sample.empty()) return layout;

  char index_separator = Cut::kOneWord;
  if (!hints.only_vectors && sample.size() > 1) {
    const std::string_view first = sample.front().text;
    const char start = first[first.starts_with("\"\"") ? 2 : 0];
    const bool heads_series = first.substr(1) == "0" && sample[1].text.size() > 3;
    const bool holds_bits =
        VectorParser().parse(BitFormat::bits, first.substr(1)) && first.substr(1) != "0,1" && !heads_series;
    const bool lacks_first_name =
        start != kBlanks && is_separator(start) && !holds_bits && !is_separator(sample[1].text.front());
    if (lacks_first_name) index_separator = start;
    if (lacks_first_name || numbers_the_columns(first)) {
      sample.erase(sample.begin());
      layout.first_line = sample.front().number;
    }
  }
  if (index_separator != Cut::kOneWord) {
    layout.cut = {LabelSide::before, index_separator};
    layout.has_row_names = true;
    for (Line& line : sample) line.text = std::string(layout.cut(line.text).vector);
    layout.format = hints.format ? *hints.format : FormatChooser(sample, {{}, hints.if_unsure, true}, lines).choose();
    return layout;
  }

  if (!hints.only_vectors) check_no_vector_is_inside(sample, lines);
  const FormatChooser chooser(sample, hints, lines);
  layout.format = hints.format ? *hints.format : chooser.choose();
  const Trial trial = chooser.trial(layout.format);
  layout.cut = trial.cut;
  if (hints.only_vectors || trial.count() == 0) return layout;
  check_label_is_no_vector(sample, layout.format, trial, lines);
  for (const Line& line : sample) {
    if (line.number == trial.lines.front() || !is_heading(line.text, layout.format, trial)) break;
    layout.first_line = line.number + 1;
  }
  return layout;
}

}  // namespace everypair::detail
