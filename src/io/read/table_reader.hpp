// A table on one rank, whatever its format.
#pragma once
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/text_columns.hpp"
#include "everypair/io/read/text_layout.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {

// What a read is for, and what it yields beside the columns.
struct TableRead {
  std::vector<ColumnRequest> requests;
  std::size_t spill_bytes = kNeverSpill;  // a column
  GroupCodes groups;
  std::map<int, Labels> words;  // by column
};

class TableReader {
 public:
  virtual ~TableReader() = default;

  // Once.
  virtual Table read(TableRead& read) = 0;

  // Before reading; -1 for text.
  virtual std::int64_t known_rows() const { return -1; }

  // Whether any rank can open the table and get this column from `stream`.
  virtual bool can_stream(const ColumnRequest& /*request*/) { return false; }
  virtual std::vector<Array> stream(const std::vector<ColumnRequest>& requests, std::int64_t first, std::int64_t count);

  // As `read`, with one more column: these, row by row, as a PointSet holds them.
  virtual Table read_with_points(TableRead& read, const std::vector<int>& position);

  std::string file;  // for messages
  std::vector<std::string> names;
  bool has_names = true;  // and not only those by default
  int id_column = -1;
  std::optional<TrajectoryInfo> trajectory;

 protected:
  // `header` is empty where the file names no columns.
  void name_columns(std::vector<std::string> header, int count, const TableOptions& options);
};

std::unique_ptr<TableReader> open_text_table(LineReader lines, TextLayout layout, const TableOptions& options);
std::unique_ptr<TableReader> open_array_table(std::shared_ptr<ArrayFile> array, const TableOptions& options);
std::unique_ptr<TableReader> open_table(const Input& given, const TableOptions& options);

}  // namespace everypair::detail
