// Files that hold one table of atoms after another, each below a header: XYZ and LAMMPS dumps.
#pragma once
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "everypair/io/read/line_reader.hpp"
#include "everypair/io/read/table_reader.hpp"

namespace everypair::detail {

// A LineReader that stands at a line, so that a header can end by looking at the line after it.
class LineCursor : public LineReader {
 public:
  explicit LineCursor(ByteStream stream) : LineReader(std::move(stream)) { advance(); }

  bool at_end() const { return line_.empty(); }
  std::string_view line() const { return line_; }

  // To the next line that is neither blank nor a comment.
  void advance();
  void advance_even_to_comment() {
    if (!next(line_)) line_ = {};
  }

 private:
  std::string_view line_;
};

struct FrameHeader {
  std::int64_t atoms = 0;
  std::int64_t count_line = 0;  // which gives their number
  std::vector<std::string> names;
  std::int64_t names_line = 0;  // which sets the number of columns
  std::optional<PeriodicCell> cell;
  std::array<double, 3> origin{};  // of the cell
};

struct TrajectoryFormat {
  const char* name;

  // `lines` start with the first that is no comment.
  bool (*matches)(std::span<const Line> lines, std::string_view path);

  // Leaves the cursor at the first atom.
  FrameHeader (*read_header)(LineCursor& cursor);

  // May add columns to those that the frame names.
  std::unique_ptr<TableReader> (*complete)(std::unique_ptr<TableReader> table, const FrameHeader& header);
};

extern const TrajectoryFormat kXyzFormat;
extern const TrajectoryFormat kLammpsDumpFormat;

// Null where the stream is neither.
const TrajectoryFormat* find_trajectory_format(const ByteStream& stream);

// The frame that the options choose.
std::unique_ptr<TableReader> open_frame(ByteStream stream, const TrajectoryFormat& format, const TableOptions& options);

}  // namespace everypair::detail
