// Reads bit vectors from text: a vector a line, a column of a table, or chemfp's FPS.
#include <algorithm>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/growing_array.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/split_sample.hpp"
#include "everypair/io/read/text_columns.hpp"
#include "everypair/io/read/text_rows.hpp"
#include "everypair/io/read/vector_file.hpp"
#include "everypair/io/read/vector_layout.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

constexpr std::string_view kFpsWidth = "#num_bits=";

bool is_fps(const std::vector<Line>& sample, const std::string& name) {
  return without_compression_ending(name).ends_with(".fps") ||
         std::any_of(sample.begin(), sample.end(), [](const Line& line) {
           return line.text.starts_with("#FPS1") || line.text.starts_with(kFpsWidth);
         });
}

class VectorLines {
 public:
  VectorLines(LineReader& lines, const BitOptions& options, std::optional<BitFormat> if_unsure, const Warn& warn)
      : lines_(lines), options_(options), if_unsure_(if_unsure), warn_(warn), file_{lines.name()} {}

  VectorFile read(const std::vector<Line>& sample) {
    if (!options_.column.empty() || !options_.id.empty()) {
      if (!options_.format && is_fps(sample, lines_.name())) {
        refuse("{}: --column and --id do not apply to FPS", lines_.name());
      }
      read_table(sample);
    } else if (options_.format ? options_.format == BitFormat::fps : is_fps(sample, lines_.name())) {
      read_fps();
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
  void add_vector(std::string_view text) {
    BitRows& bits = file_.set.bits;
    if (!parser_.parse(file_.format, text)) refuse_vector(text);
    if (parser_.width() != bits.width) set_width();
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

  void set_width() {
    BitRows& bits = file_.set.bits;
    if (bits.rows > 0) {
      lines_.refuse_line("a width of {}, but line {} has {}", width_in_words(parser_.width()), file_.first_line,
                         width_in_words(bits.width));
    }
    bits.width = parser_.width();
    file_.first_line = lines_.number();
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

  std::string_view unquote(std::string_view label) {
    if (!label.starts_with('"')) return label;
    return cells_.split(label, '\n', 1) == Cells::Fault::none ? cells_[0] : label;
  }

  // Any number is a decimal hash, so no width gives away one that is something else.
  void check_lone_number(std::string_view number, const VectorLayout& layout) {
    const bool has_labels = layout.cut.label == Cut::Label::before || !file_.set.ids.empty();
    if (has_labels && !number.empty() && number.size() < kHashDigits) {
      lines_.refuse_line("{} stands alone among labelled hashes, so a hash or a label is missing", shown(number));
    }
    if (lines_.number() == 1 && number == "0") {
      warn_(fmt::format("{}, line 1: 0 is taken as a hash, though pandas heads a column with no name that way",
                        file_.name));
    }
  }

  void read_lines(const std::vector<Line>& sample) {
    const VectorLayout layout = find_vector_layout(sample, {options_.format, if_unsure_}, lines_);
    file_.format = layout.format;
    for (const Line& line : sample) {
      if (line.number >= layout.first_line || is_comment(line.text) || is_empty_row(line.text)) continue;
      warn_(fmt::format("{}, line {}: {} is left out as a header or title; --column and --id name the columns to read",
                        file_.name, line.number, shown(line.text)));
      skipped_header_ = true;
    }
    lines_.skip_to(layout.first_line);
    std::string_view line;
    while (lines_.next(line)) {
      // Whether a hash starts with a digit, a letter or a minus is a branch that cannot be predicted.
      const bool may_be_no_row = is_separator(line.front()) || line.front() <= '#';
      if (may_be_no_row && is_empty_row(line)) continue;
      const auto [vector, label] = layout.cut(line);
      if (may_be_no_row && is_comment(line)) {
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
  }

  void read_fps() {
    file_.format = BitFormat::fps;
    std::int64_t width = 0;
    std::string_view line;
    while (lines_.next(line)) {
      line = trim(line);
      if (line.starts_with('#') && line.starts_with(kFpsWidth)) {
        const std::int64_t earlier = width;
        if (!parse_exactly(trim(line.substr(kFpsWidth.size())), width) || width < 1 || width > kMaxInputWidth) {
          lines_.refuse_line("{} must give a width from 1 to {} bits", shown(line), kMaxInputWidth);
        }
        if (width != earlier && file_.set.bits.rows > 0) lines_.refuse_line("the width changes to {} bits", width);
      }
      if (line.starts_with('#')) continue;
      std::size_t gap = line.find('\t');
      if (gap == line.npos) gap = std::min(line.find(' '), line.size());
      add_vector(line.substr(0, gap));
      const std::string_view rest = line.substr(std::min(gap + 1, line.size()));
      add_label(trim(rest.substr(0, rest.find('\t'))));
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

  void read_table(const std::vector<Line>& sample) {
    const TextLayout layout =
        find_layout_by_name(sample, lines_, options_.column.empty() ? options_.id : options_.column);
    if (layout.width == 0) return;
    const int id = options_.id.empty() ? -1 : require_column(layout.header, options_.id, file_.name);
    std::vector<int> columns;
    if (!options_.column.empty()) columns.push_back(require_column(layout.header, options_.column, file_.name));
    for (int column = layout.has_row_names ? 1 : 0; options_.column.empty() && column < layout.width; ++column) {
      if (column != id) columns.push_back(column);
    }
    if (columns.empty()) refuse("{}: there is no column beside {}", file_.name, shown(options_.id));

    std::string joined;
    const auto vector_of = [&](const auto& row) -> std::string_view {
      if (columns.size() == 1) return row[columns.front()];
      std::size_t size = 0;
      for (const int column : columns) {
        const std::string_view cell = row[column].empty() ? "\"\"" : row[column];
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
    file_.format =
        options_.format ? *options_.format : find_vector_layout(vectors, {{}, if_unsure_, true}, lines_).format;
    if (columns.size() > 1 && !vectors.empty() && !parser_.parse(file_.format, vectors.front().text)) {
      lines_.refuse_at(vectors.front().number, "{}; name the column of the vectors with --column", parser_.fault());
    }

    TextRows rows(lines_, layout, warn_);
    while (rows.next()) {
      add_vector(vector_of(rows));
      if (id >= 0) {
        file_.set.ids.push_back(rows[id]);
      } else if (layout.has_row_names) {
        row_names_.push_back(rows[0]);
      }
    }
  }

  LineReader& lines_;
  const BitOptions& options_;
  std::optional<BitFormat> if_unsure_;
  const Warn& warn_;
  VectorFile file_;
  VectorParser parser_;
  GrowingArray words_;
  RowNames row_names_;
  Cells cells_;
  bool skipped_header_ = false;
};

}  // namespace

VectorFile read_vector_text(LineReader& lines, const std::vector<Line>& sample, const BitOptions& options,
                            std::optional<BitFormat> if_unsure, const Warn& warn) {
  return VectorLines(lines, options, if_unsure, warn).read(sample);
}

}  // namespace everypair::detail
