// The group of each row of a search, from a column of its file or from a file of labels; and its preference.
#pragma once
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "everypair/io/bit_file.hpp"
#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/text_columns.hpp"

namespace everypair::detail {

// Takes the input's rows and then the queries'.
class RowGroups {
 public:
  // Numbers in a column are compared by value, as in a table. Files of labels alone are compared as text.
  explicit RowGroups(const BitOptions& options) : is_by_value_(!options.skip_same.empty()) {}

  // False for an empty label or NaN, which names no group.
  [[nodiscard]] bool add(std::string_view label);

  void add_field(ArrayFile& array, int field);

  // A label a line, or an array of them. There must be one for each of the `rows` of the file called `owner`.
  void add_file(const Input& given, std::int64_t rows, const std::string& owner, const Warn& warn);

  // As i64 codes from 0. Warns where files of labels leave no pair out, as a second column in them would cause.
  Array finish(std::int64_t input_rows, const Warn& warn);

  // False where the cell is no number.
  [[nodiscard]] bool add_preference(std::string_view cell);
  void add_preferences(ArrayFile& array, int field);
  Array finish_preferences() { return Array(std::move(preferences_)); }

 private:
  // Returns the first blank line that a label follows, or 0.
  std::int64_t add_lines(ByteStream stream);

  bool is_by_value_;
  GroupCodes values_;
  WordList texts_{std::numeric_limits<std::int64_t>::max()};
  std::vector<std::int64_t> codes_;
  std::vector<double> preferences_;
};

// For a file that lacks the column of --skip-same. `reason` may say what it has.
[[noreturn]] void refuse_group_column(const std::string& file, const BitOptions& options, std::string_view reason);

}  // namespace everypair::detail
