// Reads bit vectors from text: a vector a line, a column of a table, or chemfp's FPS.
#include <algorithm>
#include <bit>

#include "everypair/core/growing_array.hpp"
#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/split_sample.hpp"
#include "everypair/io/read/text_columns.hpp"
#include "everypair/io/read/text_rows.hpp"
#include "everypair/io/read/vector_file.hpp"
#include "everypair/io/read/vector_format.hpp"
#include "everypair/io/read/vector_match.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

constexpr std::string_view kFpsWidth = "#num_bits=";
constexpr std::string_view kFpsType = "#type=";

bool is_fps(const std::vector<Line>& sample, const std::string& name) {
  return without_compression_ending(name).ends_with(".fps") ||
         std::any_of(sample.begin(), sample.end(), [](const Line& line) {
           return line.text.starts_with("#FPS1") || line.text.starts_with(kFpsWidth);
         });
}

class VectorLines {
 public:
  VectorLines(LineReader& lines, const BitOptions& options, const VectorFile* input, RowGroups& groups,
              const Warn& warn)
      : lines_(lines),
        options_(options),
        groups_(groups),
        warn_(warn),
        file_{lines.name()},
        hints_{options.format, {}, number_width(options, input), options.column},
        parser_(hints_.number_width) {
    if (input && (input->format == BitFormat::hex || input->format == BitFormat::uint64))
      hints_.if_unsure = input->format;
    // A name finds the header, which a number leaves to be guessed.
    for (const std::string& name : {options.id, options.prefer, options.skip_same}) {
      if (hints_.column.empty() || (column_number(hints_.column) > 0 && !name.empty())) hints_.column = name;
    }
  }

  VectorFile read(const std::vector<Line>& sample) {
    const bool holds_fps = options_.format ? options_.format == BitFormat::fps : is_fps(sample, lines_.name());
    const bool is_table = !options_.column.empty() || !options_.id.empty();
    if (holds_fps && is_table && !options_.format) refuse("{}: --column and --id do not apply to FPS", lines_.name());
    // With --format fps, a name asks for a table whose vectors are written as in FPS.
    if (holds_fps && !is_table &&
        (hints_.column.empty() || column_number(hints_.column) > 0 || is_fps(sample, lines_.name()))) {
      read_fps();
    } else if (!hints_.column.empty()) {
      read_table(sample);
    } else {
      read_lines(sample);
    }
    BitRows& bits = file_.set.bits;
    if (bits.rows == 0) refuse("{}: the input is empty: it holds no vectors", file_.name);
    bits.words = words_.finish(Type::u64);
    if (file_.set.ids.empty()) file_.set.ids = row_names_.finish();
    return std::move(file_);
  }

 private:
  [[gnu::always_inline]] void add_vector(std::string_view text) {
    BitRows& bits = file_.set.bits;
    if (!parser_.parse(file_.format, text)) refuse_vector(text);
    if (parser_.width() != bits.width) set_width(text);
    if (file_.hex_prefix != HexPrefix::none && hex_prefix(text) != file_.hex_prefix) file_.hex_prefix = HexPrefix::none;
    if (file_.format == BitFormat::bits && (parser_.has_signs() || zero_line_ == 0)) check_signs();
    ++bits.rows;
    for (const std::uint64_t word : parser_.words()) words_.push_back(word);
  }

  [[noreturn]] void refuse_vector(std::string_view text) const {
    const bool may_be_hex = !options_.format && file_.format != BitFormat::fps && file_.format != BitFormat::hex &&
                            VectorParser().parse(BitFormat::hex, text);
    const bool is_first = skipped_header_ && file_.set.bits.rows == 0;
    const char* other_cure = is_first ? "; --column names the column of the vectors" : "";
    lines_.refuse_line("{}{}", parser_.fault(), may_be_hex ? "; if the file is hex, add --format hex" : other_cure);
  }

  [[gnu::noinline]] void set_width(std::string_view text) {
    BitRows& bits = file_.set.bits;
    if (bits.rows > 0) {
      lines_.refuse_line("a width of {}, but line {} has {}{}", width_in_words(parser_.width()), file_.first_line,
                         width_in_words(bits.width),
                         file_.hex_prefix == HexPrefix::number && !options_.width
                             ? "; if leading zeros are left out, give the width with --bits"
                             : "");
    }
    bits.width = parser_.width();
    file_.first_line = lines_.number();
    if (file_.format == BitFormat::hex) file_.hex_prefix = hex_prefix(text);
  }

  [[gnu::noinline]] void check_signs() {
    std::int64_t ones = 0;
    for (const std::uint64_t word : parser_.words()) ones += std::popcount(word);
    if (ones < parser_.width()) (parser_.has_signs() ? minus_line_ : zero_line_) = lines_.number();
    if (minus_line_ == 0 || zero_line_ == 0) return;
    lines_.refuse_at(minus_line_, "there is a -1 here and a 0 in line {}; bits are 0 and 1, or -1 and 1", zero_line_);
  }

  std::string width_in_words(std::int64_t width) const {
    if (file_.format == BitFormat::bits) return counted(width, "bit");
    return fmt::format("{} bits ({})", width, counted(width / 4, "hex digit"));
  }

  // After the vector. A row with no label among rows that have one is called by its number.
  void add_label(std::string_view label) {
    Labels& ids = file_.set.ids;
    if (label.empty() && ids.empty()) return;
    while (ids.size() < file_.set.bits.rows - (label.empty() ? 0 : 1)) ids.push_back(std::to_string(ids.size()));
    if (!label.empty()) ids.push_back(label);
  }

  void add_group(std::string_view cell) {
    if (!groups_.add(cell)) lines_.refuse_line("column {} is empty or NaN", shown(options_.skip_same));
  }

  void add_preference(std::string_view cell) {
    if (!groups_.add_preference(cell)) lines_.refuse_line("--prefer needs a number, not {}", shown(cell));
  }

  std::string_view unquote(std::string_view label) {
    if (!label.starts_with('"')) return label;
    return cells_.split(label, '\n', 1) == Cells::Fault::none ? cells_[0] : label;
  }

  // Any number is a decimal hash, so no width gives away one that is something else.
  void check_lone_number(std::string_view number, const TextLayout& layout) {
    const bool has_labels = layout.cut.label == Cut::Label::before || !file_.set.ids.empty();
    if (has_labels && !number.empty() && number.size() < kHashDigits) {
      lines_.refuse_line("{} stands alone among labelled hashes, so a hash or a label is missing", shown(number));
    }
    if (lines_.number() == 1 && number == "0" && !options_.text.has_header) {
      warn_(
          fmt::format("{}, line 1: 0 is taken as a hash, though pandas heads a column with no name that way; pass "
                      "{} yes or no",
                      file_.name, option_for(options_.text, "header")));
    }
  }

  void check_comment(std::string_view line) {
    const std::string doubt = doubt_of_comment(lines_, line.substr(0, line.find_first_of(",;\t")));
    if (!doubt.empty() && !std::exchange(warned_of_comment_, true)) warn_(doubt);
  }

  void read_lines(const std::vector<Line>& sample) {
    const TextLayout layout = find_layout(sample, lines_, options_.text, warn_, hints_);
    file_.format = layout.format;
    for (const Line& line : sample) {
      if (line.number >= layout.first_line || is_comment(line.text) || is_empty_row(line.text)) continue;
      skipped_header_ = true;
      if (options_.text.has_header == true) continue;
      warn_(
          fmt::format("{}, line {}: {} is left out as a header or title; if it is one, pass {} yes, or name "
                      "the columns to read with --column and --id",
                      file_.name, line.number, shown(line.text), option_for(options_.text, "header")));
    }
    lines_.skip_to(layout.first_line);
    std::string_view line;
    while (lines_.next(line)) {
      // Whether a hash starts with a digit, a letter or a minus is a branch that cannot be predicted.
      const bool may_be_no_row = is_separator(line.front()) || line.front() <= '#';
      if (may_be_no_row && is_empty_row(line)) continue;
      const auto [vector, label] = layout.cut(line);
      if (may_be_no_row && is_comment(line)) {
        if (file_.set.bits.rows > 0 || skipped_header_) check_comment(line);
        const bool may_be_id = layout.cut.label == Cut::Label::before && label.size() > 1 && !is_blank(label[1]);
        if (!may_be_id || !parser_.parse(layout.format, vector)) continue;
        lines_.refuse_line("{} may be an id or the start of a comment; quote an id, or put a space after #",
                           shown(label));
      }
      if (layout.format == BitFormat::uint64 && label.empty()) check_lone_number(vector, layout);
      add_vector(vector);
      if (layout.has_row_names) {
        row_names_.push_back(unquote(label));
      } else if (!label.empty() || !file_.set.ids.empty()) {
        add_label(unquote(label));
      }
    }
    std::vector<std::string> names = layout.header;
    if (std::ssize(names) == file_.set.bits.width + 1 && layout.cut.label != Cut::Label::none) {
      names.erase(layout.cut.label == Cut::Label::before ? names.begin() : names.end() - 1);
    }
    name_bits(std::move(names));
  }

  void name_bits(std::vector<std::string> names) {
    if (file_.format == BitFormat::bits && std::ssize(names) == file_.set.bits.width)
      file_.bit_names = std::move(names);
  }

  // Of the fields that follow the vector, the id being the second. Nothing where there are fewer.
  static std::optional<std::string_view> fps_field(std::string_view fields, const std::string& name) {
    for (int field = 2; field < column_number(name); ++field) {
      const std::size_t tab = fields.find('\t');
      if (tab == fields.npos) return std::nullopt;
      fields.remove_prefix(tab + 1);
    }
    return trim(fields.substr(0, fields.find('\t')));
  }

  void add_fps_group(std::string_view fields) {
    const std::optional<std::string_view> label = fps_field(fields, options_.skip_same);
    if (!label && file_.set.bits.rows == 1) {
      refuse_group_column(file_.name, options_, fmt::format("line {} has fewer", lines_.number()));
    }
    add_group(label.value_or(""));
  }

  void read_fps() {
    constexpr const char* kFields = "in FPS the id is '#2', and further fields are '#3' and so on";
    if (!options_.skip_same.empty() && column_number(options_.skip_same) < 2) {
      refuse_group_column(file_.name, options_, kFields);
    }
    if (!options_.prefer.empty() && column_number(options_.prefer) < 2) {
      refuse("--prefer: {} has no column {} ({})", file_.name, shown(options_.prefer), kFields);
    }
    file_.format = BitFormat::fps;
    std::int64_t width = 0;
    std::string_view line;
    while (lines_.next(line)) {
      line = trim(line);
      if (line.starts_with(kFpsWidth)) {
        const std::int64_t earlier = width;
        if (!parse_exactly(trim(line.substr(kFpsWidth.size())), width) || width < 1 || width > kMaxInputWidth) {
          lines_.refuse_line("{} must give a width from 1 to {} bits", shown(line), kMaxInputWidth);
        }
        if (width != earlier && file_.set.bits.rows > 0) lines_.refuse_line("the width changes to {} bits", width);
      }
      if (line.starts_with('#')) {
        if (line.starts_with(kFpsType)) file_.fps_type = trim(line.substr(kFpsType.size()));
        continue;
      }
      std::size_t gap = line.find('\t');
      if (gap == line.npos) gap = std::min(line.find(' '), line.size());
      add_vector(line.substr(0, gap));
      const std::string_view rest = line.substr(std::min(gap + 1, line.size()));
      add_label(trim(rest.substr(0, rest.find('\t'))));
      if (!options_.skip_same.empty()) add_fps_group(rest);
      if (!options_.prefer.empty()) add_preference(fps_field(rest, options_.prefer).value_or(""));
      if (width == 0) continue;
      if ((width + 7) / 8 * 8 != parser_.width()) {
        lines_.refuse_line("a width of {}, but the header says num_bits={}", width_in_words(parser_.width()), width);
      }
      if (width % 64 != 0 && parser_.words().back() >> (width % 64) != 0) {
        lines_.refuse_line("a bit is set past the header's num_bits={}", width);
      }
    }
    if (width != 0) file_.set.bits.width = width;
  }

  // Row names are no column, so they have no number. Without a header, columns have nothing else.
  int find_cell(const TextLayout& layout, const std::string& name) const {
    std::vector<std::string> names = layout.header;
    for (int cell = static_cast<int>(names.size()); cell < layout.width; ++cell) {
      names.push_back(fmt::format("#{}", cell + (layout.has_row_names ? 0 : 1)));
    }
    const int first = layout.has_row_names && column_number(name) > 0 ? 1 : 0;
    return first + require_column(std::span(names).subspan(first), name, file_.name);
  }

  void read_table(const std::vector<Line>& sample) {
    const std::string& group_name = options_.skip_same;
    const auto first = std::ranges::find_if(sample, [](const Line& line) { return !is_comment(line.text); });
    if (!group_name.empty() && first != sample.end() && !has_column(sample, group_name)) {
      refuse_group_column(file_.name, options_, fmt::format("line {} is {}", first->number, shown(first->text)));
    }
    const TextLayout layout = find_layout(sample, lines_, options_.text, warn_, hints_);
    if (layout.width == 0) return;
    const int id = options_.id.empty() ? -1 : find_cell(layout, options_.id);
    const int group = group_name.empty() ? -1 : find_cell(layout, group_name);
    const int preference = options_.prefer.empty() ? -1 : find_cell(layout, options_.prefer);
    std::vector<int> columns;
    if (!options_.column.empty()) columns.push_back(find_cell(layout, options_.column));
    for (int column = layout.has_row_names ? 1 : 0; options_.column.empty() && column < layout.width; ++column) {
      if (column != id && column != group && column != preference) columns.push_back(column);
    }
    const std::string& beside = group >= 0 ? group_name : options_.prefer;
    if (columns.empty()) refuse("{}: there is no column beside {}", file_.name, shown(id < 0 ? beside : options_.id));

    std::string joined;
    const auto vector_of = [&](const auto& row) -> std::string_view {
      if (columns.size() == 1) return row[columns.front()];
      std::size_t size = 0;
      for (const int column : columns) {
        const std::string_view cell = row[column].empty() ? "\"\"" : std::string_view(row[column]);
        if (joined.size() <= size + cell.size()) joined.resize(2 * (size + cell.size()));
        char* const to = &joined[size];
        *to = cell.front();
        if (cell.size() > 1) cell.copy(to, cell.size());
        to[cell.size()] = ',';
        size += cell.size() + 1;
      }
      return {joined.data(), size};
    };
    std::vector<Line> vectors;
    for (const Line& line : join_quoted_lines(sample, layout.separator)) {
      if (line.number < layout.first_line || is_comment(line.text)) continue;
      cells_.split(line.text, layout.separator, layout.width);
      if (cells_.size() == layout.width) vectors.push_back({std::string(vector_of(cells_)), line.number});
    }
    if (vectors.empty()) hints_.format = options_.format.value_or(BitFormat::bits);
    file_.format = find_cell_format(vectors, hints_, lines_);
    if (columns.size() > 1 && !vectors.empty() && !parser_.parse(file_.format, vectors.front().text)) {
      lines_.refuse_at(vectors.front().number, "{}; name the column of the vectors with --column", parser_.fault());
    }
    // An id such as 10 would pass for a byte of hex.
    if (columns.size() > 1 && !beside.empty() && id < 0 && file_.format != BitFormat::bits && !options_.format) {
      refuse("{}: there are {} beside {}; name the column of the vectors with --column", file_.name,
             counted(std::ssize(columns), "column"), shown(beside));
    }

    TextRows rows(lines_, layout, warn_);
    while (rows.next()) {
      add_vector(vector_of(rows));
      if (group >= 0) add_group(rows[group]);
      if (preference >= 0) add_preference(rows[preference]);
      if (id >= 0) {
        file_.set.ids.push_back(rows[id]);
      } else if (layout.has_row_names) {
        row_names_.push_back(rows[0]);
      }
    }
    if (layout.header.empty()) return;
    const bool was_guessed = column_number(hints_.column) > 0 && layout.first_line > 1 && columns.size() == 1;
    if (was_guessed && !options_.text.has_header && parser_.parse(file_.format, vector_of(layout.header)) &&
        parser_.width() == file_.set.bits.width) {
      warn_(fmt::format("{}, line {}: taken as the header, though it may be a row; pass {} yes or no", file_.name,
                        layout.first_line - 1, option_for(options_.text, "header")));
    }
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const int column : columns) names.push_back(layout.header[column]);
    name_bits(std::move(names));
  }

  LineReader& lines_;
  const BitOptions& options_;
  RowGroups& groups_;
  const Warn& warn_;
  VectorFile file_;
  VectorHints hints_;
  VectorParser parser_;
  GrowingArray words_;
  RowNames row_names_;
  Cells cells_;
  bool skipped_header_ = false;
  bool warned_of_comment_ = false;
  std::int64_t minus_line_ = 0;  // a line with a bit written as -1
  std::int64_t zero_line_ = 0;
};

}  // namespace

VectorFile read_vector_text(LineReader& lines, const std::vector<Line>& sample, const BitOptions& options,
                            const VectorFile* input, RowGroups& groups, const Warn& warn) {
  return VectorLines(lines, options, input, groups, warn).read(sample);
}

}  // namespace everypair::detail
