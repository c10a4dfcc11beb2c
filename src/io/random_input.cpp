// Random rows from integer arithmetic alone, so that every platform makes the same ones.
#include "everypair/io/random_input.hpp"

#include <algorithm>
#include <array>

#include "everypair/core/fail.hpp"
#include "everypair/io/write/text_writer.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kRandomBlockBytes = 1 << 20;

// SplitMix64, started at the first number that the seed gives, so that no two seeds run in step.
class RandomWords {
 public:
  explicit RandomWords(std::uint64_t seed) : state_(seed) { state_ = next(); }

  std::uint64_t next() {
    std::uint64_t word = state_ += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
  }

 private:
  std::uint64_t state_;
};

// A byte's bits as eight bytes of 0 or 1, the most significant first, as numpy.unpackbits gives them.
constexpr auto kUnpackedBytes = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int bit = 0; bit < 8; ++bit) table[byte][bit] = byte >> (7 - bit) & 1;
  }
  return table;
}();

class RandomBitRows {
 public:
  RandomBitRows(std::uint64_t seed, std::int64_t width)
      : words_(seed), width_(width), row_((width + 63) / 64), unpacked_(width + 7) {}

  std::span<const std::uint8_t> next_packed() {
    for (std::uint64_t& word : row_) word = words_.next();
    return {reinterpret_cast<const std::uint8_t*>(row_.data()), static_cast<std::size_t>((width_ + 7) / 8)};
  }

  std::span<const std::uint8_t> next_unpacked() {
    std::uint8_t* out = unpacked_.data();
    for (const std::uint8_t byte : next_packed()) out = std::copy_n(kUnpackedBytes[byte].begin(), 8, out);
    return std::span(unpacked_).first(width_);
  }

 private:
  RandomWords words_;
  std::int64_t width_;
  std::vector<std::uint64_t> row_;
  std::vector<std::uint8_t> unpacked_;
};

bool is_plain_text(const std::string& path) { return path.empty() || format_ending(path) == ".txt"; }

OutputFormat random_input_format(const std::string& path) {
  if (is_plain_text(path)) return OutputFormat::tsv;
  try {
    return output_format(path, "generate");
  } catch (const Error&) {
    refuse("cannot tell the format of {}: its name must end in .txt, .tsv, .csv, .npy or .h5", path);
  }
}

// A `separator` of zero runs the digits together.
void write_bit_lines(const RandomInput& input, std::int64_t width, char separator) {
  const std::int64_t step = separator == '\0' ? 1 : 2;
  const std::int64_t line_bytes = step * (width - 1) + 2;
  const double bytes = static_cast<double>(input.rows) * static_cast<double>(line_bytes);
  if (!input.path.empty() && !is_gzip_output(input.path)) require_room(input.path, bytes, Error::Cause::bad_input);
  const std::int64_t block_rows = kRandomBlockBytes / line_bytes + 1;
  std::string text(block_rows * line_bytes, separator);
  RandomBitRows source(input.seed, width);
  TextFileWriter file(input.path);
  for (std::int64_t first = 0; first < input.rows; first += block_rows) {
    const std::int64_t rows = std::min(block_rows, input.rows - first);
    for (std::int64_t row = 0; row < rows; ++row) {
      char* const line = &text[row * line_bytes];
      const std::span<const std::uint8_t> bits = source.next_unpacked();
      for (std::int64_t bit = 0; bit < width; ++bit) line[step * bit] = static_cast<char>('0' + bits[bit]);
      line[line_bytes - 1] = '\n';
    }
    file.append(std::as_bytes(std::span(text).first(rows * line_bytes)));
  }
  file.commit();
}

// `fill` sets every value of each block in turn.
void write_random_blocks(const RandomInput& input, const Shape& shape, std::int64_t block_records,
                         const std::function<void(const Block&)>& fill) {
  Ranks alone;
  const Presentation plain;
  const auto output = make_output({.path = input.path, .format = random_input_format(input.path)}, shape, plain, alone);
  output->open({});
  Block block;
  for (const Field& field : shape.fields) block.columns.emplace_back(field.type, block_records);
  for (; block.first < shape.records; block.first += block_records) {
    for (Array& column : block.columns) column = column.slice(0, std::min(block_records, shape.records - block.first));
    fill(block);
    output->write(block);
  }
  output->commit(input.provenance);
}

}  // namespace

void write_random_bits(const RandomInput& input, std::int64_t width) {
  const OutputFormat format = random_input_format(input.path);
  if (format == OutputFormat::csv) return write_bit_lines(input, width, ',');
  if (format == OutputFormat::tsv) return write_bit_lines(input, width, is_plain_text(input.path) ? '\0' : '\t');

  const bool packs = width % 8 == 0;
  const std::int64_t row_bytes = packs ? width / 8 : width;
  const Shape shape{Layout::matrix, {{"bits", Type::u8}}, input.rows * row_bytes, row_bytes};
  RandomBitRows source(input.seed, width);
  write_random_blocks(input, shape, (kRandomBlockBytes / row_bytes + 1) * row_bytes, [&](const Block& block) {
    const auto bytes = block.columns.front().as<std::uint8_t>();
    for (auto out = bytes.begin(); out != bytes.end();) {
      out = std::ranges::copy(packs ? source.next_packed() : source.next_unpacked(), out).out;
    }
  });
}

void write_random_points(const RandomInput& input) {
  struct Column {
    const char* name;
    double least;
    double range;
  };
  static constexpr std::array<Column, 6> kColumns{
      {{"x", 0, 1}, {"y", 0, 1}, {"z", 0, 1}, {"m", 0.5, 1}, {"q", -1, 2}, {"w", 0, 1}}};
  Shape shape{.records = input.rows};
  for (const Column& column : kColumns) shape.fields.push_back({column.name});
  RandomWords words(input.seed);
  write_random_blocks(input, shape, kRandomBlockBytes / 8, [&](const Block& block) {
    std::vector<std::span<double>> columns(kColumns.size());
    std::ranges::transform(block.columns, columns.begin(), &Array::as<double>);
    for (std::size_t row = 0; row < columns.front().size(); ++row) {
      for (std::size_t k = 0; k < kColumns.size(); ++k) {
        // With 52 bits every step is exact, fused or not.
        columns[k][row] = kColumns[k].least + kColumns[k].range * static_cast<double>(words.next() >> 12) * 0x1p-52;
      }
    }
  });
}

}  // namespace everypair::detail
