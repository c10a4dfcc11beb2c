// Reads input and queries, brings them to one width, and shares them among the ranks.
#include "everypair/io/bit_file.hpp"

#include <algorithm>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/fasta_file.hpp"
#include "everypair/io/read/hex_or_sequences.hpp"
#include "everypair/io/read/phylip_file.hpp"
#include "everypair/io/read/sequence_records.hpp"
#include "everypair/io/read/text_layout.hpp"
#include "everypair/io/read/trajectory.hpp"
#include "everypair/io/read/vector_file.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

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
}

// Packed integers start with their lowest byte and decimal hashes with their highest; equal numbers must be equal.
void match_decimal_to_packed(VectorFile& decimal, const VectorFile& packed) {
  if (decimal.format != BitFormat::uint64 || packed.integer_bytes != 8) return;
  for (std::uint64_t& word : decimal.set.bits.words.as<std::uint64_t>()) word = __builtin_bswap64(word);
}

// A query is written as the input is, or as bits or hex.
BitFormat query_format(std::string_view text, const VectorFile& input) {
  const std::int64_t width = input.set.bits.width;
  VectorParser parser;
  const bool is_bits = parser.parse(BitFormat::bits, text);
  if (is_bits && parser.width() == width) return BitFormat::bits;
  if (hex_digits(text) != text) return BitFormat::hex;
  if (input.format == BitFormat::fps || input.format == BitFormat::hex) return input.format;
  const bool is_decimal = width == 64 && parser.parse(BitFormat::uint64, text);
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

VectorFile parse_query(std::string_view text, const VectorFile& input) {
  VectorFile query{"--query", query_format(text, input)};
  VectorParser parser;
  if (!parser.parse(query.format, text)) refuse("--query: {}", parser.fault());
  const std::span<const std::uint64_t> words = parser.words();
  query.set.bits = {1, parser.width(), Array(std::vector(words.begin(), words.end()))};
  const std::int64_t width = input.set.bits.width;
  if (parser.width() > width && parser.width() < width + 8) narrow(query, width, "the input has");
  return query;
}

// --column and --id describe the input, and the queries need not have those columns.
template <class Test>
BitOptions options_for_queries(BitOptions options, Test has_column) {
  if (!options.id.empty() && !has_column(options.id)) options.id.clear();
  if (options.id.empty() && !options.column.empty() && !has_column(options.column)) options.column.clear();
  return options;
}

class BitReader {
 public:
  explicit BitReader(const BitOptions& options) : options_(options) {}

  BitInputs read(const std::string& path) {
    if (options_.query && options_.queries) refuse("--query and --queries cannot both be given");
    if (path == "-" && options_.queries == "-") refuse("standard input cannot be both the input and the queries");
    if (options_.width && *options_.width < 1) refuse("--bits must be at least 1");
    VectorFile input = read_file(path, nullptr);
    std::optional<VectorFile> queries;
    if (options_.queries) queries = read_file(*options_.queries, &input);

    result_.format = input.format;
    if (alignment_) {
      finish_sequences(input, queries);
    } else {
      finish_vectors(input, queries);
    }
    return std::move(result_);
  }

 private:
  VectorFile read_file(const std::string& path, const VectorFile* input) {
    const Warn warn = [this](const std::string& message) { result_.warnings.push_back(message); };
    OpenedInput opened = open_input(path, !options_.column.empty() || !options_.id.empty(), warn);
    if (opened.array) {
      check_kind(opened.array->name, false, input);
      const auto has_field = [&](const std::string& name) {
        return std::ranges::any_of(opened.array->fields,
                                   [&](const ArrayField& field) { return equal_in_any_case(field.name, name); });
      };
      const BitOptions options = input ? options_for_queries(options_, has_field) : options_;
      return read_vector_array(std::move(opened.array), options, warn);
    }
    const bool is_guessed = !options_.format && options_.column.empty() && options_.id.empty();
    if (const TrajectoryFormat* atoms = is_guessed ? find_trajectory_format(opened.text.value()) : nullptr) {
      refuse("{}: this is a table of atoms in {} format, which sum, eval and top read", opened.text->name(),
             atoms->name);
    }
    LineReader lines(std::move(opened.text).value());
    if (options_.format == BitFormat::packed)
      refuse("{}: `packed` is for .npy and HDF5, and this is text", lines.name());
    const std::vector<Line> sample = lines.sample();
    const bool holds_phylip = (is_guessed || options_.format == BitFormat::fasta) && is_phylip(sample);
    const bool holds_sequences =
        options_.format ? options_.format == BitFormat::fasta : holds_phylip || is_fasta(sample);
    check_kind(lines.name(), holds_sequences, input);
    if (holds_sequences) {
      if (!alignment_) alignment_ = std::make_unique<Alignment>(options_.all_sites);
      if (input == nullptr) result_.is_phylip = holds_phylip;
      return {
          lines.name(), BitFormat::fasta, {{}, (holds_phylip ? read_phylip : read_fasta)(lines, *alignment_, warn)}};
    }
    std::optional<BitFormat> if_unsure;
    if (input && (input->format == BitFormat::hex || input->format == BitFormat::uint64)) if_unsure = input->format;
    const auto has_column = [&](const std::string& name) { return has_cell(sample, name); };
    VectorFile file =
        read_vector_text(lines, sample, input ? options_for_queries(options_, has_column) : options_, if_unsure, warn);
    if (is_guessed && input == nullptr && file.format == BitFormat::hex) refuse_sequences_as_hex(file, sample);
    return file;
  }

  void check_kind(const std::string& file, bool holds_sequences, const VectorFile* input) const {
    if (input != nullptr && holds_sequences != (input->format == BitFormat::fasta)) {
      refuse("{}: sequences and bit vectors cannot be compared, and {} holds the other kind", file, input->name);
    }
    if (!holds_sequences && options_.all_sites) refuse("{}: --all-sites applies only to FASTA", file);
    if (holds_sequences && (options_.width || !options_.column.empty() || !options_.id.empty())) {
      refuse("{}: --bits, --column and --id do not apply to FASTA", file);
    }
  }

  void finish_sequences(VectorFile& input, std::optional<VectorFile>& queries) {
    if (options_.query) read_query_sequence(*options_.query, *alignment_);
    auto [first, second] = alignment_->finish(input.set.ids.size(), options_.count_sites, input.name);
    first.ids = std::move(input.set.ids);
    if (queries) second.ids = std::move(queries->set.ids);
    result_.input = std::move(first);
    if (second.bits.rows > 0) result_.queries = std::move(second);
  }

  void finish_vectors(VectorFile& input, std::optional<VectorFile>& queries) {
    // A long job should not depend on its file staying as it is, and does not notice the copy.
    constexpr std::int64_t kFewQueries = 1000;
    const bool is_short = options_.query || (queries && queries->set.bits.rows <= kFewQueries);
    const bool keeps_width = options_.width.value_or(input.set.bits.width) == input.set.bits.width;
    if (!options_.any_bit_order || !is_short || !keeps_width) copy_out(input);
    if (queries) copy_out(*queries);
    if (queries) join_flat_query(*queries, options_.width.value_or(input.set.bits.width));
    if (options_.width) narrow(input, *options_.width, "--bits says");
    if (options_.width && queries) narrow(*queries, *options_.width, "--bits says");
    if (options_.query) queries = parse_query(trim(*options_.query), input);
    if (queries) {
      const std::int64_t width = queries->set.bits.width;
      if (width != input.set.bits.width) {
        const bool is_padding = options_.queries && (width + 7) / 8 == (input.set.bits.width + 7) / 8 &&
                                (width > input.set.bits.width ? *queries : input).format != BitFormat::bits;
        const bool looks_like_bits = options_.queries && !options_.format && queries->format == BitFormat::bits &&
                                     input.format != BitFormat::bits;
        const char* cure =
            looks_like_bits ? "; nothing but 0 and 1 is read as bits, unless --format says otherwise" : "";
        refuse("{}{}: a width of {}, but {} has {}{}", queries->name,
               queries->first_line > 0 ? fmt::format(", line {}", queries->first_line) : "", counted(width, "bit"),
               input.name, input.set.bits.width, is_padding ? "; --bits gives the true width of padded vectors" : cure);
      }
      if (width == 64) {
        match_decimal_to_packed(input, *queries);
        match_decimal_to_packed(*queries, input);
      }
      if (input.is_in_place) {
        for (std::uint64_t& word : queries->set.bits.words.as<std::uint64_t>()) word = mirror_each_byte(word);
      }
      result_.queries = std::move(queries->set);
    }
    result_.input = std::move(input.set);
  }

  const BitOptions& options_;
  std::unique_ptr<Alignment> alignment_;
  BitInputs result_;
};

State save_bit_set(const BitSet& set) {
  State state{{"sites", Array::scalar(set.sites)}, {"always_known", Array::scalar(set.always_known)}};
  const auto save = [&](const std::string& name, const BitRows& bits) {
    nest(state, name,
         {{"rows", Array::scalar(bits.rows)}, {"width", Array::scalar(bits.width)}, {"words", bits.words}});
  };
  save("bits", set.bits);
  save("known", set.known);
  save("elsewhere", set.known_elsewhere);
  nest(state, "ids", set.ids.save());
  return state;
}

BitSet restore_bit_set(const State& state) {
  const auto restore = [&](const std::string& name) {
    return BitRows{scalar<std::int64_t>(state, name + "/rows"), scalar<std::int64_t>(state, name + "/width"),
                   entry(state, name + "/words")};
  };
  return {restore("bits"),  Labels(unnest(state, "ids")), scalar<std::int64_t>(state, "sites"),
          restore("known"), restore("elsewhere"),         scalar<std::int64_t>(state, "always_known")};
}

}  // namespace

BitInputs read_bits(const std::string& path, const BitOptions& options, Ranks& ranks) {
  BitInputs inputs;
  const State state = ranks.from_root([&] {
    inputs = BitReader(options).read(path);
    State saved{{"format", Array::scalar(static_cast<std::uint8_t>(inputs.format))},
                {"is_phylip", Array::scalar<std::uint8_t>(inputs.is_phylip)},
                {"warnings", pack_texts(inputs.warnings)}};
    nest(saved, "input", save_bit_set(inputs.input));
    if (inputs.queries) nest(saved, "queries", save_bit_set(*inputs.queries));
    return saved;
  });
  ranks.agree([&] {
    if (ranks.is_root()) return;
    inputs.format = static_cast<BitFormat>(scalar<std::uint8_t>(state, "format"));
    inputs.is_phylip = scalar<std::uint8_t>(state, "is_phylip") != 0;
    inputs.warnings = unpack_texts(entry(state, "warnings"));
    inputs.input = restore_bit_set(unnest(state, "input"));
    if (options.queries || options.query) inputs.queries = restore_bit_set(unnest(state, "queries"));
  });
  return inputs;
}

}  // namespace everypair::detail
