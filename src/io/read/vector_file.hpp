// The bit vectors of one file, whatever its format.
#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "everypair/io/bit_file.hpp"
#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/line_reader.hpp"
#include "everypair/io/read/row_groups.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {

struct VectorFile {
  std::string name;  // for messages
  BitFormat format = BitFormat::bits;
  BitSet set;
  std::int64_t first_line = 0;     // of the first vector; 0 in an array
  std::int64_t integer_bytes = 0;  // of a packed array
  bool is_flat = false;            // an array of one value a row
  bool is_in_place = false;        // the words are the file's: read-only, and each byte has its first bit highest
  bool is_kept = false;            // the words are those of an earlier read: read-only, and of their true width
  bool is_signed = false;          // the integers of a packed array are
  bool is_short_number = false;    // decimal hashes were taken as numbers of --bits bits
  HexPrefix hex_prefix = HexPrefix::none;  // that every vector has
  std::string fps_type;
  std::vector<std::string> bit_names;  // where a header names a column for each bit
};

// From the order of bits in a packed file to the usual one.
void mirror_words(const void* from, std::span<std::uint64_t> to);

// Gives a file that is in place or kept words of its own, in the usual order. Words on the device stay.
void copy_out(VectorFile& file);

// `sample` comes from `lines`. For queries, `input` is not null, and settles what could be read in two ways. The
// column of --skip-same goes to `groups`.
VectorFile read_vector_text(LineReader& lines, const std::vector<Line>& sample, const BitOptions& options,
                            const VectorFile* input, RowGroups& groups, const Warn& warn);

VectorFile read_vector_array(const std::shared_ptr<ArrayFile>& source, const BitOptions& options,
                             const VectorFile* input, RowGroups& groups, const Warn& warn);

}  // namespace everypair::detail
