// Equal vectors must come out equal, whichever two formats hold them.
#include "everypair/io/read/vector_match.hpp"

#include <algorithm>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

// Such an array holds one number a row.
bool holds_numbers(const VectorFile& file) { return file.is_flat && file.set.bits.width == 8 * file.integer_bytes; }

// Of the word of a decimal hash, and back.
std::uint64_t as_number(std::uint64_t word) { return __builtin_bswap64(mirror_each_byte(word)); }

// Drops the bits past `width`, which must all be 0; `reason` says who set that width.
void narrow(VectorFile& file, std::int64_t width, std::string_view reason) {
  BitRows& bits = file.set.bits;
  if (width > bits.width || (width < bits.width && file.format == BitFormat::bits)) {
    refuse("{}: the width is {}, but {} {}", file.name, counted(bits.width, "bit"), reason, width);
  }
  if (width == bits.width && width % 64 == 0) return;
  const std::int64_t old_step = bits.words_per_row();
  bits.width = width;
  const std::int64_t step = bits.words_per_row();
  const std::span<std::uint64_t> words = bits.words.as<std::uint64_t>();
  for (std::int64_t row = 0; row < bits.rows; ++row) {
    const std::span<std::uint64_t> old = words.subspan(row * old_step, old_step);
    std::uint64_t beyond = width % 64 == 0 ? 0 : old[step - 1] >> (width % 64);
    for (const std::uint64_t word : old.subspan(step)) beyond |= word;
    if (beyond != 0) refuse("{}, row {}: a bit is set past the width, where {} {}", file.name, row, reason, width);
    if (step != old_step && row > 0) std::copy_n(old.begin(), step, words.begin() + row * step);
  }
  bits.words = bits.words.slice(0, bits.rows * step);
}

// One row of an array, saved alone, has one dimension: its values are the parts of a single query.
void join_flat_query(VectorFile& queries, std::int64_t input_width) {
  const BitRows parts = queries.set.bits;
  const std::int64_t width = parts.rows * parts.width;
  if (!queries.is_flat || !queries.set.ids.empty() || parts.width >= input_width) return;
  if ((width + 7) / 8 != (input_width + 7) / 8) return;
  std::vector<std::uint64_t> words((width + 63) / 64);
  for (std::int64_t part = 0; part < parts.rows; ++part) {
    words[part * parts.width / 64] |= parts.words.as<std::uint64_t>()[part] << (part * parts.width % 64);
  }
  queries.set.bits = {1, width, Array(std::move(words))};
  queries.is_flat = false;
}

// Whether decimal hashes have a bit set past `width`, and so were not padded with zeros at the end.
bool is_unpadded(const VectorFile& file, std::int64_t width) {
  const auto goes_past = [&](std::uint64_t word) { return word >> width != 0; };
  return file.format == BitFormat::uint64 && std::ranges::any_of(file.set.bits.words.as<std::uint64_t>(), goes_past);
}

// Takes decimal hashes as numbers of fewer than 64 bits, signed or not.
void shorten_numbers(VectorFile& file, std::int64_t width) {
  const std::span<std::uint64_t> words = file.set.bits.words.as<std::uint64_t>();
  for (std::size_t row = 0; row < words.size(); ++row) {
    const std::uint64_t number = as_number(words[row]);
    if (number >> width != 0 && ~number >> (width - 1) != 0) {
      refuse("{}, row {}: the number goes past the width, where --bits says {}", file.name, row, width);
    }
    words[row] = as_number(number << (64 - width));
  }
  file.set.bits.width = width;
  file.is_short_number = true;
}

// Packed integers start with their lowest byte, and numbers in text with their highest.
void match_text_to_numbers(VectorFile& text, const VectorFile& packed, const Warn& warn) {
  const std::int64_t width = text.set.bits.width;
  if (width != 8 * packed.integer_bytes) return;
  const bool is_decimal = text.format == BitFormat::uint64 && (width == 64 || text.is_short_number);
  if (is_decimal || (width == 64 && text.hex_prefix == HexPrefix::number)) {
    copy_out(text);
    for (std::uint64_t& word : text.set.bits.words.as<std::uint64_t>()) word = __builtin_bswap64(word) >> (64 - width);
  } else if (text.format == BitFormat::hex && text.hex_prefix != HexPrefix::bytes && width >= 32) {
    warn(
        fmt::format("{}: the hex is taken as bytes, and not as a number, so its first byte meets the lowest of an "
                    "integer in {}; put {} before it",
                    text.name, packed.name, width == 64 ? "0x (a number) or \\x (bytes)" : "\\x"));
  }
}

// A query is written as the input is, or as bits or hex.
BitFormat query_format(std::string_view text, const VectorFile& input) {
  const std::int64_t width = input.set.bits.width;
  VectorParser parser;
  const bool is_bits = parser.parse(BitFormat::bits, text);
  if (is_bits && parser.width() == width) return BitFormat::bits;
  if (hex_digits(text) != text) return BitFormat::hex;
  if (input.format == BitFormat::fps || input.format == BitFormat::hex) return input.format;
  const bool is_decimal = (width == 64 || input.is_short_number) && parser.parse(BitFormat::uint64, text);
  if (is_decimal && input.format == BitFormat::uint64) return BitFormat::uint64;
  if (is_bits && input.format == BitFormat::bits) return BitFormat::bits;
  if (is_decimal && text.size() == 16 && !text.starts_with('-')) {
    refuse("--query: {} may be hex or decimal; put 0x before hex, or + before a decimal", shown(text));
  }
  if (is_decimal) return BitFormat::uint64;
  const std::int64_t size = std::ssize(text);
  return input.format == BitFormat::bits && (4 * size < width || 4 * size >= width + 8) ? BitFormat::bits
                                                                                        : BitFormat::hex;
}

VectorFile parse_query(std::string_view text, const VectorFile& input, const BitOptions& options) {
  VectorFile query{"--query", query_format(text, input)};
  if (query.format == BitFormat::hex) query.hex_prefix = hex_prefix(text);
  VectorParser parser(number_width(options, &input));
  if (!parser.parse(query.format, text)) refuse("--query: {}", parser.fault());
  const std::span<const std::uint64_t> words = parser.words();
  query.set.bits = {1, parser.width(), Array(std::vector(words.begin(), words.end()))};
  const std::int64_t width = input.set.bits.width;
  if (query.format == BitFormat::uint64 && input.is_short_number) {
    shorten_numbers(query, width);
  } else if (parser.width() > width && parser.width() < width + 8) {
    narrow(query, width, "the input has");
  }
  return query;
}

void check_widths(const VectorFile& input, const VectorFile& queries, const BitOptions& options) {
  const std::int64_t width = queries.set.bits.width;
  if (width == input.set.bits.width) return;
  const bool is_padding = options.queries && (width + 7) / 8 == (input.set.bits.width + 7) / 8 &&
                          (width > input.set.bits.width ? queries : input).format != BitFormat::bits;
  const bool looks_like_bits =
      options.queries && !options.format && queries.format == BitFormat::bits && input.format != BitFormat::bits;
  const char* cure = looks_like_bits ? "; nothing but 0 and 1 is read as bits, unless --format says otherwise" : "";
  refuse("{}{}: a width of {}, but {} has {}{}", queries.name,
         queries.first_line > 0 ? fmt::format(", line {}", queries.first_line) : "", counted(width, "bit"), input.name,
         input.set.bits.width, is_padding ? "; --bits gives the true width of padded vectors" : cure);
}

// Where both files name a column for each bit, the names decide which bits are compared.
void match_columns(const VectorFile& input, VectorFile& queries, const Warn& warn) {
  const std::vector<std::string>& wanted = input.bit_names;
  const std::vector<std::string>& names = queries.bit_names;
  if (names.size() != wanted.size() || std::ranges::equal(names, wanted, equal_in_any_case)) return;
  const ColumnIndex index(names);
  std::vector<int> sources;
  sources.reserve(wanted.size());
  for (const std::string& name : wanted) sources.push_back(index.find(name, queries.name));
  if (std::ranges::count(sources, -1) == std::ssize(sources)) return;
  std::vector<int> sorted = sources;
  std::ranges::sort(sorted);
  if (sorted.front() < 0 || std::ranges::adjacent_find(sorted) != sorted.end()) {
    const auto [name, other] = std::ranges::mismatch(names, wanted, equal_in_any_case);
    return warn(
        fmt::format("{}: the columns are not those of {}, so they are compared in their order, {} with {}; give both "
                    "files the same columns",
                    queries.name, input.name, shown(*name), shown(*other)));
  }
  BitRows& bits = queries.set.bits;
  std::vector<std::uint64_t> row(bits.words_per_row());
  const std::span<std::uint64_t> words = bits.words.as<std::uint64_t>();
  for (auto start = words.begin(); start != words.end(); start += std::ssize(row)) {
    std::ranges::fill(row, 0);
    for (std::size_t bit = 0; bit < sources.size(); ++bit) {
      row[bit / 64] |= (start[sources[bit] / 64] >> (sources[bit] % 64) & 1) << (bit % 64);
    }
    std::ranges::copy(row, start);
  }
}

// Of formats that were guessed. It is called with the files in both orders.
void doubt_formats(const VectorFile& one, const VectorFile& other, const Warn& warn) {
  if (one.format == BitFormat::hex && one.hex_prefix == HexPrefix::none && other.format == BitFormat::fps) {
    warn(
        fmt::format("{} is read as hex and {} as FPS, which has the bits of each byte in reverse; --format fps reads "
                    "both as FPS, and 0x before a vector marks it as hex",
                    one.name, other.name));
  }
  if (!one.fps_type.empty() && one.fps_type < other.fps_type) {
    warn(fmt::format(
        "{} has #type={} and {} has #type={}, but their bits are taken to mean the same; if they do, pass --format fps",
        one.name, one.fps_type, other.name, other.fps_type));
  }
  if (one.integer_bytes == 1 && other.integer_bytes == 1 && one.is_signed && !other.is_signed) {
    warn(
        fmt::format("{} is int8 and {} is uint8, and their bytes are compared as stored, though int8 codes are often "
                    "made by subtracting 128; if these were not, pass --format packed",
                    one.name, other.name));
  }
}

}  // namespace

std::int64_t number_width(const BitOptions& options, const VectorFile* input) {
  if (options.width) return *options.width;
  const bool against_numbers = input != nullptr && (holds_numbers(*input) || input->format == BitFormat::uint64);
  return against_numbers && input->set.bits.width == 64 ? 64 : 0;
}

void match_vectors(VectorFile& input, std::optional<VectorFile>& queries, const BitOptions& options, const Warn& warn) {
  const std::int64_t query_rows = options.query ? 1 : queries ? queries->set.bits.rows : 0;
  const std::int64_t width = options.width.value_or(input.set.bits.width);
  const bool may_stay = options.stays_in_place || is_searched_in_place(options, query_rows);
  if (input.is_in_place && (!may_stay || width != input.set.bits.width)) copy_out(input);
  const bool queries_are_kept = queries && queries->is_kept;
  const bool queries_stay = options.stays_in_place && input.is_in_place && queries && queries->is_in_place &&
                            queries->set.bits.width == width;
  if (queries && !queries_stay) copy_out(*queries);
  if (queries && (options.skip_same.empty() || options.query_groups)) join_flat_query(*queries, width);

  const bool are_numbers = width < 64 && (is_unpadded(input, width) || (queries && is_unpadded(*queries, width)));
  const auto fit = [&](VectorFile& file, bool is_kept) {
    if (is_kept && width == file.set.bits.width) return;
    if (is_kept && options.width)
      refuse("{} has a width of {}, but --bits says {}", file.name, file.set.bits.width, width);
    if (are_numbers && file.format == BitFormat::uint64) shorten_numbers(file, width);
    if (options.width) narrow(file, width, "--bits says");
  };
  fit(input, input.is_kept);
  if (queries) fit(*queries, queries_are_kept);
  if (options.query) queries = parse_query(trim(*options.query), input, options);
  if (!queries) return;

  check_widths(input, *queries, options);
  match_columns(input, *queries, warn);
  for (const auto& [one, other] : {std::pair{&input, &*queries}, {&*queries, &input}}) {
    match_text_to_numbers(*one, *other, warn);
    if (!options.format) doubt_formats(*one, *other, warn);
  }
  if (input.is_in_place && !queries->is_in_place) {
    for (std::uint64_t& word : queries->set.bits.words.as<std::uint64_t>()) word = mirror_each_byte(word);
  }
}

}  // namespace everypair::detail
