// Tells from the first lines of a text how its vectors are written, and where their labels stand.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "everypair/io/bit_file.hpp"
#include "everypair/io/read/line_reader.hpp"

namespace everypair::detail {

// Nearly every 64-bit hash has this many digits, and few other numbers do.
inline constexpr std::size_t kHashDigits = 15;

// Where a line parts into vector and label.
struct Cut {
  enum class Label : std::uint8_t { none, before, after };
  static constexpr char kOneWord = 0;

  Label label = Label::none;

  // The label is the cell that this sets off; with kOneWord, the vector is a word and the label all the rest.
  char separator = kOneWord;

  struct Parts {
    std::string_view vector;
    std::string_view label;  // with its quotes
  };
  Parts operator()(std::string_view line) const;
};

struct VectorLayout {
  BitFormat format = BitFormat::bits;
  Cut cut;
  std::int64_t first_line = 1;  // a header or title stands before it
  bool has_row_names = false;   // the labels are pandas's index or R's row names
};

struct VectorHints {
  std::optional<BitFormat> format;     // --format
  std::optional<BitFormat> if_unsure;  // between hex and decimal
  bool only_vectors = false;           // the sample holds cells of one column
};

// Whether a line holds nothing but separators, as an empty row of a spreadsheet does.
bool is_empty_row(std::string_view line);

// Refuses what can be read in two ways.
VectorLayout find_vector_layout(std::vector<Line> sample, const VectorHints& hints, const LineReader& lines);

}  // namespace everypair::detail
