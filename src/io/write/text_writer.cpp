// Numbers in the fewest digits that read back exactly, and labels quoted as the format needs.
#include "everypair/io/write/text_writer.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "everypair/core/fail.hpp"
#include "everypair/io/write/container.hpp"

namespace everypair::detail {
namespace {

constexpr std::size_t kTextBufferBytes = 1 << 20;
constexpr std::size_t kLongestNumber = 25;        // with its separator
constexpr std::ptrdiff_t kPhylipNameLength = 10;  // at the least
constexpr double kRoundingPastOne = 1e-6;         // in the dot product of unit vectors in single precision

// The digits of each number below 1,000, and in the last byte how many they are. Distances are mostly that small, and
// a branch on their length would be guessed wrong.
constexpr auto kSmallNumbers = [] {
  std::array<std::array<char, 4>, 1000> table{};
  for (int number = 0; number < 1000; ++number) {
    const int length = 1 + int{number >= 10} + int{number >= 100};
    for (int place = length, rest = number; place-- > 0; rest /= 10) {
      table[number][place] = static_cast<char>('0' + rest % 10);
    }
    table[number][3] = static_cast<char>(length);
  }
  return table;
}();

template <class T>
char* put_number(T value, char* out) {
  if constexpr (std::is_floating_point_v<T>) {
    // The sign of a NaN means nothing, and differs between processors.
    if (std::isnan(value)) return std::copy_n("nan", 3, out);
    char* const end = fmt::format_to(out, FMT_COMPILE("{}"), value);
    if (sizeof(T) == sizeof(double) || std::abs(value) < 1e7 || std::find(out, end, 'e') == end) return end;
    // Later versions of fmt give a float an exponent sooner than a double. The same digits as a double undo that.
    double same_digits = 0;
    std::from_chars(out, end, same_digits);
    return fmt::format_to(out, FMT_COMPILE("{}"), same_digits);
  } else {
    if (static_cast<std::uint64_t>(value) >= kSmallNumbers.size()) {
      return std::to_chars(out, out + kLongestNumber, value).ptr;
    }
    std::memcpy(out, kSmallNumbers[value].data(), 4);
    return out + kSmallNumbers[value][3];
  }
}

char* put_label(const Labels* cells, std::int64_t row, char* out) {
  if (cells == nullptr) return put_number(row, out);
  const std::string_view label = row >= 0 ? (*cells)[row] : "";  // noise is in no cluster
  return std::copy(label.begin(), label.end(), out);
}

class TextContainer final : public Container {
 public:
  TextContainer(std::string header, std::int64_t size) : header_(std::move(header)), size_(size) {}

  double bytes() const override { return static_cast<double>(std::ssize(header_) + size_); }

  std::vector<ByteRange> frame(const std::string& /*path*/, const File& file) override {
    file.write_at(0, std::as_bytes(std::span(header_)));
    return {{std::ssize(header_), size_}};
  }

  void write(const Block& block, const Put& put) override { put(0, block.first, block.columns.front().bytes()); }

 private:
  std::string header_;
  std::int64_t size_;
};

}  // namespace

// A signed number is no formula, and must stay a number.
bool spreadsheet_would_run(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  if (start == std::string_view::npos) return false;
  const char lead = text[start];
  if (lead != '+' && lead != '-') return lead == '=' || lead == '@' || lead == '\t' || lead == '\r';
  const std::string_view rest = text.substr(start + 1);
  double number = 0;
  return rest.find_first_of("0123456789.") != 0 ||
         std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr != rest.data() + rest.size();
}

std::string phylip_name(std::string_view id) {
  std::string name(id.empty() ? "_" : id);
  std::ranges::replace_if(
      name, [](char letter) { return static_cast<unsigned char>(letter) <= ' '; }, '_');
  return name;
}

TextFormat::TextFormat(OutputFormat format, Shape shape, const Presentation& presentation)
    : is_phylip_(format == OutputFormat::phylip),
      separator_(is_phylip_                    ? ' '
                 : format == OutputFormat::csv ? ','
                                               : '\t'),
      shape_(std::move(shape)) {
  if (is_phylip_ && (shape_.layout != Layout::matrix || presentation.has_queries)) {
    refuse("PHYLIP holds the square matrix of one set, with no queries and no --long");
  }
  const auto room_for = [](const Labels* cells) { return kLongestNumber + (cells ? longest_label(*cells) : 0); };
  for (const Field& field : shape_.fields) {
    field_cells_.push_back(cells_of(presentation.labels_of(field)));
    longest_record_ += room_for(field_cells_.back());
  }
  if (shape_.layout == Layout::matrix) {
    row_cells_ = cells_of(presentation.labels_of({.role = Role::query_row}));
    column_cells_ = cells_of(presentation.labels_of({.role = Role::input_row}));
    longest_record_ += room_for(row_cells_);
  }
  buffer_ = Array(Type::u8, static_cast<std::int64_t>(std::max(kTextBufferBytes, longest_record_)));
}

std::string TextFormat::cell(std::string_view text) const {
  if (is_phylip_) return phylip_name(text);
  const bool csv = separator_ == ',';
  std::string plain = csv && spreadsheet_would_run(text) ? "'" : "";
  plain += text;
  // Spreadsheets may split a CSV at semicolons and tabs as well.
  if (plain.find_first_of(csv ? ",;\t\"\n\r" : "\t\n\r") == std::string::npos && !plain.starts_with('"')) return plain;
  std::string quoted = "\"";
  for (const char letter : plain) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

const Labels* TextFormat::cells_of(const Labels* labels) {
  if (labels == nullptr) return nullptr;
  Labels& cells = quoted_[labels];
  while (cells.size() < labels->size()) cells.push_back(cell((*labels)[cells.size()]));
  return &cells;
}

std::string TextFormat::header() const {
  if (is_phylip_) return fmt::format("{}\n", shape_.width);
  std::string line;
  if (shape_.layout == Layout::matrix) {
    for (std::int64_t column = 0; column < shape_.width; ++column) {
      line += separator_;
      line += column_cells_ ? std::string((*column_cells_)[column]) : std::to_string(column);
    }
    return line + '\n';
  }
  for (const Field& field : shape_.fields) line += cell(field.name) + separator_;
  line.back() = '\n';
  return line;
}

void TextFormat::format(const Block& block, const std::function<void(const Array&)>& take) {
  char* const start = reinterpret_cast<char*>(buffer_.bytes().data());
  const auto longest = static_cast<std::int64_t>(longest_record_);
  std::int64_t used = 0;
  for_each_piece(block, buffer_.size() / longest / 8, [&](const Block& piece) {
    if (used + piece.count() * longest > buffer_.size()) take(buffer_.slice(0, std::exchange(used, 0)));
    used = (shape_.layout == Layout::matrix ? put_matrix(piece, start + used) : put_lines(piece, start + used)) - start;
  });
  if (used > 0) take(buffer_.slice(0, used));
}

char* TextFormat::put_lines(const Block& block, char* out) const {
  std::vector<const void*> columns;
  columns.reserve(block.columns.size());
  for (const Array& column : block.columns) columns.push_back(column.bytes().data());
  for (std::int64_t record = 0, count = block.count(); record < count; ++record) {
    for (std::size_t k = 0; k < columns.size(); ++k) {
      out = with_type(block.columns[k].type(), [&]<class T>(T) {
        const T value = static_cast<const T*>(columns[k])[record];
        return field_cells_[k] ? put_label(field_cells_[k], static_cast<std::int64_t>(value), out)
                               : put_number(value, out);
      });
      *out++ = separator_;
    }
    out[-1] = '\n';
  }
  return out;
}

char* TextFormat::put_row_name(std::int64_t row, char* out) const {
  char* const end = put_label(row_cells_, row, out);
  return is_phylip_ ? std::fill_n(end, std::max<std::ptrdiff_t>(kPhylipNameLength - (end - out), 0), ' ') : end;
}

char* TextFormat::put_matrix(const Block& block, char* out) const {
  Array column = block.columns.front();
  if (is_phylip_ && shape_.fields.front().name == "similarity") {
    std::vector<double> distances(column.size());
    for (std::int64_t n = 0; n < column.size(); ++n) {
      distances[n] = (block.first + n) % (shape_.width + 1) == 0 ? 0 : 1 - column.as<const double>()[n];
      if (distances[n] < 0 && distances[n] > -kRoundingPastOne) distances[n] = 0;
    }
    column = Array(std::move(distances));
  }
  const auto is_negative = [](double distance) { return distance < 0; };
  if (is_phylip_ && column.type() == Type::f64 && std::ranges::any_of(column.as<const double>(), is_negative)) {
    refuse("PHYLIP holds no negative distances, and so no similarities above 1; -o FILE.tsv holds any values");
  }
  return with_type(column.type(), [&, separator = separator_, width = shape_.width]<class T>(T) {
    char* end = out;
    std::span<const T> values = column.as<T>();
    for (std::int64_t place = block.first; !values.empty();) {
      if (place % width == 0) end = put_row_name(place / width, end);
      const std::int64_t count = std::min(std::ssize(values), width - place % width);
      for (const T value : values.first(count)) {
        *end++ = separator;
        end = put_number(value, end);
      }
      values = values.subspan(count);
      place += count;
      if (place % width == 0) *end++ = '\n';
    }
    return end;
  });
}

TextFileWriter::TextFileWriter(const std::string& path) {
  if (path.empty()) {
    standard_output_ = File::standard_output();
  } else {
    staged_.emplace(path);
  }
  if (is_gzip_output(path)) gzip_.emplace([this](std::span<const std::byte> bytes) { store(bytes); });
}

void TextFileWriter::append(std::span<const std::byte> text) { gzip_ ? gzip_->append(text) : store(text); }

void TextFileWriter::store(std::span<const std::byte> bytes) {
  if (!staged_) return standard_output_.append(bytes);
  staged_->file().append(bytes);
  staged_->file().wrote(std::ssize(bytes));
}

void TextFileWriter::commit() {
  if (gzip_) gzip_->finish();
  if (staged_) staged_->publish();
}

std::unique_ptr<Container> make_text_container(std::string header, std::int64_t size) {
  return std::make_unique<TextContainer>(std::move(header), size);
}

}  // namespace everypair::detail
