// Reads input and queries, brings them to one width, and shares them among the ranks.
#include "everypair/io/bit_file.hpp"

#include <algorithm>
#include <utility>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/fasta_file.hpp"
#include "everypair/io/read/hex_or_sequences.hpp"
#include "everypair/io/read/phylip_file.hpp"
#include "everypair/io/read/points_or_bits.hpp"
#include "everypair/io/read/sequence_records.hpp"
#include "everypair/io/read/split_sample.hpp"
#include "everypair/io/read/trajectory.hpp"
#include "everypair/io/read/vector_file.hpp"
#include "everypair/io/read/vector_match.hpp"

namespace everypair::detail {
namespace {

// --column and --id describe the input, and the queries need not have those columns.
template <class Test>
BitOptions options_for_queries(BitOptions options, Test has_column) {
  options.text.is_of_queries = true;
  options.text.has_header = options.queries_have_header;
  if (options.query_groups) options.skip_same.clear();
  if (!options.id.empty() && !has_column(options.id)) options.id.clear();
  if (options.id.empty() && !options.column.empty() && !has_column(options.column)) options.column.clear();
  return options;
}

class BitReader {
 public:
  explicit BitReader(const BitOptions& options) : options_(options), groups_(options) {}

  BitInputs read(const Input& given) {
    if (options_.width && *options_.width < 1) refuse("--bits must be at least 1");
    check_group_options(options_);
    const Warn warn = [this](const std::string& message) { result_.warnings.push_back(message); };
    VectorFile input;
    try {
      input = read_file(given, nullptr, warn);
    } catch (const Error& error) {
      if (!kind_ || !kind_->may_be_points() || error.cause() != Error::Cause::bad_input) throw;
      return {.not_bits = kind_->as_points(error.what())};
    }
    if (kind_ && kind_->is_misread(input)) return {.not_bits = kind_->as_points("")};
    if (kind_) kind_->doubt_bits(input, warn);
    std::optional<VectorFile> queries;
    if (options_.queries) queries = read_file(*options_.queries, &input, warn);

    result_.format = input.format;
    if (alignment_) {
      finish_sequences(input, queries);
    } else {
      match_vectors(input, queries, options_, warn);
      result_.input = std::move(input.set);
      if (queries) result_.queries = std::move(queries->set);
    }
    read_groups(input.name, queries ? queries->name : "--query", warn);
    if (!options_.any_bit_order && !options_.stays_in_place) keep(std::move(input));
    return std::move(result_);
  }

 private:
  void keep(VectorFile input) {
    Labels ids = std::exchange(result_.input.ids, {});
    input.set = result_.input;
    input.is_kept = true;
    result_.input.ids = std::move(ids);
    result_.vectors = std::make_shared<const VectorFile>(std::move(input));
  }

  VectorFile take_kept(const Input& given, const VectorFile* input) const {
    VectorFile file = *given.vectors;
    file.name = given.name;
    const bool holds_sequences = file.format == BitFormat::fasta;
    if (holds_sequences && (options_.queries || options_.query)) {
      refuse("{}: sequences are read together with their queries, so give both as files", file.name);
    }
    check_kind(file.name, holds_sequences, input);
    if (!options_.skip_same.empty() && !(input != nullptr && options_.query_groups)) {
      refuse_group_column(file.name, options_, "it holds vectors alone");
    }
    if (!options_.prefer.empty()) refuse("--prefer: {} holds vectors alone, and no column", file.name);
    return file;
  }

  VectorFile read_file(const Input& given, const VectorFile* input, const Warn& warn) {
    if (given.vectors) return take_kept(given, input);
    const bool wants_groups = !options_.skip_same.empty() && !(input != nullptr && options_.query_groups);
    const bool names_columns =
        !options_.column.empty() || !options_.id.empty() || wants_groups || !options_.prefer.empty();
    OpenedInput opened = open_input(given, names_columns, warn);
    if (options_.may_be_points && input == nullptr) kind_.emplace(given, opened);
    if (opened.array) {
      check_kind(opened.array->name, false, input);
      const auto has_field = [&](const std::string& name) {
        if (column_number(name) > 0) return opened.array->fields.size() > 1;
        return std::ranges::any_of(opened.array->fields,
                                   [&](const ArrayField& field) { return equal_in_any_case(field.name, name); });
      };
      const BitOptions options = input ? options_for_queries(options_, has_field) : options_;
      VectorFile file = read_vector_array(opened.array, options, input, groups_, warn);
      if (file.set.bits.width == std::ssize(given.bit_names)) file.bit_names = given.bit_names;
      return file;
    }
    const bool is_guessed = !options_.format && options_.column.empty() && options_.id.empty();
    if (const TrajectoryFormat* atoms = is_guessed ? find_trajectory_format(opened.text.value()) : nullptr) {
      refuse("{}: this is a table of atoms in {} format, which holds points and no bits", opened.text->name(),
             atoms->name);
    }
    LineReader lines(std::move(opened.text).value());
    // A format that the input had to be given says nothing of queries in text.
    const bool is_input_format =
        input != nullptr && options_.integers_need_format && options_.format == BitFormat::packed;
    if (options_.format == BitFormat::packed && !is_input_format) {
      refuse("{}: `packed` is for .npy and HDF5, and this is text", lines.name());
    }
    const std::vector<Line> sample = lines.sample();
    const bool holds_phylip = (is_guessed || options_.format == BitFormat::fasta) && is_phylip(sample);
    const bool holds_sequences =
        options_.format ? options_.format == BitFormat::fasta : holds_phylip || is_fasta(sample);
    check_kind(lines.name(), holds_sequences, input);
    const auto has_it = [&](const std::string& name) { return has_column(sample, name); };
    BitOptions options = input ? options_for_queries(options_, has_it) : options_;
    if (is_input_format) options.format.reset();
    if (holds_sequences) {
      if (wants_groups) refuse_group_column(lines.name(), options, "it holds sequences");
      if (!options.prefer.empty()) refuse("--prefer: {} holds sequences, and no column", lines.name());
      if (!alignment_) alignment_ = std::make_unique<Alignment>(options_.all_sites, options_.count_sites);
      if (input == nullptr) result_.is_phylip = holds_phylip;
      return {
          lines.name(), BitFormat::fasta, {{}, (holds_phylip ? read_phylip : read_fasta)(lines, *alignment_, warn)}};
    }
    VectorFile file = read_vector_text(lines, sample, options, input, groups_, warn);
    if (is_guessed && !wants_groups && input == nullptr && file.format == BitFormat::hex)
      refuse_sequences_as_hex(file, sample);
    return file;
  }

  void check_kind(const std::string& file, bool holds_sequences, const VectorFile* input) const {
    if (input != nullptr && holds_sequences != (input->format == BitFormat::fasta)) {
      refuse("{}: sequences and bit vectors cannot be compared, and {} holds the other kind", file, input->name);
    }
    if (!holds_sequences && options_.all_sites)
      refuse("{}: --all-sites is for sequences, but this is neither FASTA nor PHYLIP", file);
    if (holds_sequences && (options_.width || !options_.column.empty() || !options_.id.empty())) {
      refuse("{}: --bits, --column and --id do not apply to FASTA or PHYLIP", file);
    }
  }

  void finish_sequences(VectorFile& input, std::optional<VectorFile>& queries) {
    if (options_.query) read_query_sequence(*options_.query, *alignment_);
    auto [first, second] = alignment_->finish(input.set.ids.size(), input.name);
    first.ids = std::move(input.set.ids);
    if (queries) second.ids = std::move(queries->set.ids);
    result_.input = std::move(first);
    if (second.bits.rows > 0) result_.queries = std::move(second);
  }

  // Once the rows are counted, since a 1-D array may have become one query.
  void read_groups(const std::string& input, const std::string& queries, const Warn& warn) {
    const std::int64_t rows = result_.input.bits.rows;
    if (options_.groups) groups_.add_file(*options_.groups, rows, input, warn);
    if (options_.query_groups)
      groups_.add_file(*options_.query_groups, result_.queries.value().bits.rows, queries, warn);
    if (options_.groups || !options_.skip_same.empty()) result_.groups = groups_.finish(rows, warn);
    result_.preferences = groups_.finish_preferences();
  }

  const BitOptions& options_;
  RowGroups groups_;
  std::unique_ptr<Alignment> alignment_;
  std::optional<PointsOrBits> kind_;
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

// A long job should not depend on its file staying as it is, and does not notice the copy.
bool is_searched_in_place(const BitOptions& options, std::int64_t queries) {
  constexpr std::int64_t kFewQueries = 1000;
  return options.any_bit_order && queries > 0 && queries <= kFewQueries;
}

void check_group_options(const BitOptions& options) {
  if (options.query && options.queries) refuse("--query and --queries cannot both be given");
  const bool has_column = !options.skip_same.empty();
  if (has_column && options.groups) refuse("--skip-same and --groups cannot both be given");
  if (options.query_groups) {
    if (!options.queries && !options.query) refuse("--query-groups needs --queries or --query");
    if (!has_column && !options.groups) refuse("--query-groups needs --groups or --skip-same");
  } else if (options.groups && (options.queries || options.query)) {
    refuse("with queries, --groups needs --query-groups for their labels");
  } else if (has_column && options.query) {
    refuse("with --query, --skip-same needs --query-groups for its label");
  }
}

BitInputs read_bits(const Input& given, const BitOptions& options, Ranks& ranks) {
  BitInputs inputs;
  const State state = ranks.from_root([&] {
    inputs = BitReader(options).read(given);
    if (const std::optional<NotBits>& other = inputs.not_bits) {
      return State{{"refusal", Array::text(other->refusal)},
                   {"is_nearly_bits", Array::scalar<std::uint8_t>(other->is_nearly_bits)}};
    }
    State saved{{"format", Array::scalar(static_cast<std::uint8_t>(inputs.format))},
                {"is_phylip", Array::scalar<std::uint8_t>(inputs.is_phylip)},
                {"groups", inputs.groups},
                {"preferences", inputs.preferences},
                {"warnings", pack_texts(inputs.warnings)}};
    nest(saved, "input", save_bit_set(inputs.input));
    if (inputs.queries) nest(saved, "queries", save_bit_set(*inputs.queries));
    return saved;
  });
  ranks.agree([&] {
    if (ranks.is_root()) return;
    if (state.contains("refusal")) {
      inputs.not_bits = {given, text(state, "refusal"), scalar<std::uint8_t>(state, "is_nearly_bits") != 0};
      return;
    }
    inputs.format = static_cast<BitFormat>(scalar<std::uint8_t>(state, "format"));
    inputs.is_phylip = scalar<std::uint8_t>(state, "is_phylip") != 0;
    inputs.groups = entry(state, "groups");
    inputs.preferences = entry(state, "preferences");
    inputs.warnings = unpack_texts(entry(state, "warnings"));
    inputs.input = restore_bit_set(unnest(state, "input"));
    if (options.queries || options.query) inputs.queries = restore_bit_set(unnest(state, "queries"));
  });
  return inputs;
}

}  // namespace everypair::detail
