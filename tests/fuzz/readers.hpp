// What the readers' harnesses share: any bytes are refused as bad input, or give a whole and consistent result.
#pragma once
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>

#include "everypair/core/error.hpp"
#include "everypair/io/bit_file.hpp"
#include "everypair/io/read/decompress.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail::fuzz {

inline void require(bool holds) {
  if (!holds) std::abort();
}

// The path of a file in memory that holds these bytes until the next call for the same slot. The header of xz or zstd
// may ask for a window beyond the limit on allocations, so it is broken off unless `may_be_compressed`.
template <int kSlot = 0>
std::string as_file(std::string_view bytes, bool may_be_compressed = false) {
  while (!may_be_compressed && is_compressed(bytes)) bytes.remove_prefix(1);
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return "/proc/self/fd/" + std::to_string(file);
}

template <class Action>
void unless_refused(Action action) {
  try {
    Ranks alone;
    action(alone);
  } catch (const Error& error) {
    if (error.cause() != Error::Cause::bad_input) throw;
  }
}

// `choices` picks the options.
inline void read_as_table(const std::string& path, std::size_t choices, TableOptions options = {}) {
  unless_refused([&](Ranks& alone) {
    if (choices % 5 == 0) options.id = "x";
    if (choices % 11 < 2) options.text.has_header = choices % 11 == 0;
    if (choices % 13 < 2) options.text.decimal_mark = ".,"[choices % 13];
    TableFile file(path, options, alone);
    std::vector<ColumnRequest> requests;
    const int width = static_cast<int>(file.names().size());
    for (int column = 0; column < width; ++column) {
      if (column >= 4 && column < width - 3) continue;
      requests.push_back({column, static_cast<ColumnRequest::As>((choices / 2 + column * (choices / 8)) % 4),
                          choices % 2 == 0 ? Type::f64 : Type::f32});
    }
    Labels ids;
    const auto source = file.stream(requests, ids);
    require(source->rows() > 0 && (ids.empty() || ids.size() == source->rows()));
    for (const Array& column : source->read(0, source->rows())) require(column.size() == source->rows());
    source->fingerprint();
  });
}

inline void read_as_list(const std::string& path, std::size_t choices) {
  unless_refused([&](Ranks& alone) {
    const std::vector<std::int64_t> limits(1 + choices % 2, 1000);
    const Array list = read_index_list(path, limits, choices % 3 == 0, alone);
    require(list.size() % limits.size() == 0);
    for (const std::int64_t index : list.as<std::int64_t>()) require(index >= 0 && index < 1000);
  });
}

inline void check_rows(const BitRows& bits) {
  const auto words = bits.words.as<std::uint64_t>();
  require(std::ssize(words) == bits.rows * bits.words_per_row());
  for (std::int64_t row = 1; row <= bits.rows && bits.width % 64 != 0; ++row) {
    require(words[row * bits.words_per_row() - 1] >> (bits.width % 64) == 0);
  }
}

inline void read_as_bits(const std::string& path, const BitOptions& options) {
  unless_refused([&](Ranks& alone) {
    const BitInputs inputs = read_bits(path, options, alone);
    const std::int64_t rows = inputs.input.bits.rows + (inputs.queries ? inputs.queries->bits.rows : 0);
    require(inputs.groups.size() == (options.groups || !options.skip_same.empty() ? rows : 0));
    for (const BitSet& set : {inputs.input, inputs.queries.value_or(inputs.input)}) {
      require(set.bits.rows > 0 && set.bits.width > 0 && set.bits.width == inputs.input.bits.width);
      require(set.ids.empty() || set.ids.size() == set.bits.rows);
      for (const BitRows& bits : {set.bits, set.known, set.known_elsewhere}) check_rows(bits);
    }
  });
}

}  // namespace everypair::detail::fuzz
