// Reads bit vectors or aligned sequences, in any of their formats.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "everypair/core/bit_set.hpp"
#include "everypair/core/ranks.hpp"
#include "everypair/io/input.hpp"
#include "everypair/io/text_options.hpp"

namespace everypair::detail {

enum class BitFormat : std::uint8_t { bits, hex, uint64, fps, fasta, packed };

struct BitOptions {
  std::optional<BitFormat> format;    // --format
  std::optional<std::int64_t> width;  // --bits
  std::string column;                 // --column
  std::string id;                     // --id
  std::optional<Input> queries;       // --queries
  std::optional<std::string> query;   // --query
  bool all_sites = false;             // --all-sites
  bool count_sites = false;           // fill BitSet::known_elsewhere

  // Each of input and queries takes its groups from its file of labels, or else from the column.
  std::string skip_same;              // --skip-same
  std::optional<Input> groups;        // --groups
  std::optional<Input> query_groups;  // --query-groups

  std::string prefer;  // --prefer

  // Where the metric would fit points too, so that nothing says what an array of integers holds.
  bool integers_need_format = false;

  // Where no option says what the input holds.
  bool may_be_points = false;

  // Lets a packed input be searched in its file by a few queries, which then take its order of bits. That changes no
  // result, but it does change the checksum of the rows.
  bool any_bit_order = false;

  // The same with any queries or none. Queries that are packed alike stay in their file too.
  bool stays_in_place = false;

  TextOptions text;
  std::optional<bool> queries_have_header;  // --query-header
};

// Of an input that may be points, and is no bits.
struct NotBits {
  Input input;          // to read it again; on the root, even where it is a pipe
  std::string refusal;  // of the reader of bits, unless the input is plainly none
  bool is_nearly_bits = false;
};

// Input and queries have one width and one order of bits.
struct BitInputs {
  BitFormat format = BitFormat::bits;  // of the input; `fasta` for all sequences
  bool is_phylip = false;
  BitSet input;
  std::optional<BitSet> queries;
  Array groups;       // i64 codes, equal where the labels are: of the input's rows and then the queries'; else empty
  Array preferences;  // an f64 for each row, or empty
  std::vector<std::string> warnings;

  // On the root, and without `any_bit_order`: the input less its ids, for Input::vectors.
  std::shared_ptr<const VectorFile> vectors;

  std::optional<NotBits> not_bits;  // in place of all else
};

// Whether `any_bit_order` holds for so many queries; 0 for none.
bool is_searched_in_place(const BitOptions& options, std::int64_t queries);

// Either both sides have groups, each from one place, or neither has.
void check_group_options(const BitOptions& options);

// Collective: the root reads and the other ranks get copies.
BitInputs read_bits(const Input& given, const BitOptions& options, Ranks& ranks);

}  // namespace everypair::detail
