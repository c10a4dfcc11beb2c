// Reads a table of numbers from text, .npy, HDF5 or a caller's arrays.
#pragma once
#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "everypair/core/ranks.hpp"
#include "everypair/core/table.hpp"
#include "everypair/io/input.hpp"
#include "everypair/io/text_options.hpp"

namespace everypair::detail {

inline void ignore_warning(const std::string& /*message*/) {}

struct TableOptions {
  std::vector<std::string> columns;  // --columns
  std::string id;                    // --id
  bool id_is_optional = false;
  bool wants_field = false;  // so that 2-D arrays beside others in .npz or HDF5 need no path

  // Called on the root, where a line was left out or could be read in another way.
  std::function<void(const std::string&)> warn = ignore_warning;

  // Columns of text that `stream` has parsed move to temporary files once they are larger than this together.
  std::size_t memory_bytes = std::size_t{1} << 28;

  // Of XYZ or a LAMMPS dump, from 0; -1 is the last. Without it there must be only one. Other files ignore it.
  std::optional<std::int64_t> frame;
  bool counts_frames = false;

  TextOptions text;
};

struct PeriodicCell {
  std::array<std::array<double, 3>, 3> vectors{};  // a, b and c
  std::array<bool, 3> is_periodic{};
};

// What XYZ or a LAMMPS dump holds beside its table.
struct TrajectoryInfo {
  std::string format;
  std::int64_t frames = 0;           // where they were counted
  std::optional<PeriodicCell> cell;  // of the chosen frame
};

struct ColumnRequest {
  enum class As : std::uint8_t {
    number,         // of `type`; anything else is an error that names the line, and so is NaN
    number_or_nan,  // the same, but NaN, NA and empty cells are NaN
    group,          // i64 codes, equal where the cells are; they may hold text
    anything,       // as `number_or_nan` where every cell allows it, else i64 numbers into `TableFile::words`
  };

  int column = 0;
  As as = As::number;
  Type type = Type::f64;  // f32 or f64
};

class TableSource : public RowSource {
 public:
  // Every row of the first columns, which `read` then shares. What lies in a file as it is needed is not copied.
  virtual std::vector<Array> hold(int columns) = 0;
};

// The root reads and the other ranks get copies, so `-` and pipes work under a launcher. Opening, reading and `stream`
// are collective and throw the same Error on every rank. A table is read or streamed once.
class TableFile {
 public:
  TableFile(const Input& input, const TableOptions& options, Ranks& ranks);
  ~TableFile();

  // Of every column, as the header, --columns or the defaults give them.
  const std::vector<std::string>& names() const;

  // False where they are all the defaults.
  bool has_names() const;

  // The column of that name, in any letter case where none matches exactly; -1 where there is none.
  int find(const std::string& name) const;

  // The column that labels the rows, or -1. Without one, pandas's index or R's row names may still give ids.
  int id_column() const;

  // Unset for other formats.
  const std::optional<TrajectoryInfo>& trajectory() const;

  // `groups_as` is a table that was read before, whose codes for groups this one must share.
  Table read(const std::vector<ColumnRequest>& requests, const TableFile* groups_as = nullptr);

  // Unless `position` is empty, adds one more column: those, row by row, as a PointSet holds them. Reals of one size
  // keep it, and are not checked; where they lie so in memory or in a mapped file, the root does not copy them.
  Table read_with_points(const std::vector<ColumnRequest>& requests, const std::vector<int>& position);

  // For tables that may be larger than memory. Fills `ids`.
  std::unique_ptr<TableSource> stream(const std::vector<ColumnRequest>& requests, Labels& ids);

  // After reading: the cells of a column that was asked for as `anything` and held text; else empty.
  const Labels& words(int column) const;

 private:
  struct Reader;
  std::unique_ptr<Reader> reader_;
};

// Lists of row numbers or triangle indices, one for each limit to a line, as i64 from 0. Column c must be below
// limits[c]. An array of truth values lists its true rows. Other columns of a list of pairs draw a warning that ends
// with `advice_on_values`, unless that is empty. Collective.
Array read_index_list(const Input& given, const std::vector<std::int64_t>& limits, bool one_based, Ranks& ranks,
                      const std::function<void(const std::string&)>& warn = ignore_warning,
                      std::string_view advice_on_values = {});

}  // namespace everypair::detail
