// For an input of which no option says what it holds. It is read as bits; this tells whether that is in doubt, and
// whether what the reader of bits refuses may be points.
#pragma once
#include "everypair/io/read/vector_file.hpp"

namespace everypair::detail {

class PointsOrBits {
 public:
  // Before `opened` is read. A pipe that may hold points is read to its end, so that it can be read twice.
  PointsOrBits(const Input& given, OpenedInput& opened);

  bool may_be_points() const { return may_be_points_; }

  // Whether the reader of bits took small numbers, in columns named as axes, for hashes.
  bool is_misread(const VectorFile& file) const;

  // Given why the input is no bits.
  NotBits as_points(const std::string& refusal) const;

  // Warns where what was read as bits looks like a table of points.
  void doubt_bits(const VectorFile& file, const Warn& warn) const;

 private:
  void look_at(const ArrayFile& array);
  void look_at(std::string_view head);

  Input again_;
  bool may_be_points_ = false;
  bool has_fractions_ = false;  // and nothing like a vector, so no word of bits would help
  bool is_nearly_bits_ = false;
  bool is_table_of_axes_ = false;  // a header names two, and nothing is like a vector
  std::vector<Line> lines_;        // the first of a text, or the names in an array
};

}  // namespace everypair::detail
