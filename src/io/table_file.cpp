// Shares a table among the ranks.
#include "everypair/io/table_file.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/table_reader.hpp"

namespace everypair::detail {
namespace {

// Columns that are held, in memory or in mapped temporary files, beside columns that are read in place.
class TableRows : public TableSource {
 public:
  TableRows(Table held, std::vector<ColumnRequest> in_place, std::vector<bool> is_in_place,
            std::shared_ptr<TableReader> table)
      : held_(std::move(held)),
        in_place_(std::move(in_place)),
        is_in_place_(std::move(is_in_place)),
        table_(std::move(table)) {}

  std::int64_t rows() const override { return held_.rows; }

  std::vector<Type> types() const override {
    std::vector<Type> types;
    auto held = held_.columns.begin();
    auto request = in_place_.begin();
    for (const bool is_in_place : is_in_place_) types.push_back(is_in_place ? (request++)->type : (held++)->type());
    return types;
  }

  std::vector<Array> read(std::int64_t first, std::int64_t count) override {
    std::vector<Array> fresh;
    if (!in_place_.empty()) fresh = table_->stream(in_place_, first, count);
    std::vector<Array> columns;
    auto held = held_.columns.begin();
    auto next = fresh.begin();
    for (const bool is_in_place : is_in_place_)
      columns.push_back(is_in_place ? *next++ : (held++)->slice(first, count));
    return columns;
  }

  std::vector<Array> hold(int columns) override {
    const auto end = in_place_.begin() + std::count(is_in_place_.begin(), is_in_place_.begin() + columns, true);
    std::vector<Array> fresh;
    if (end != in_place_.begin()) fresh = table_->stream({in_place_.begin(), end}, 0, rows());
    in_place_.erase(in_place_.begin(), end);
    auto next = fresh.begin();
    for (int column = 0; column < columns; ++column) {
      if (is_in_place_[column]) held_.columns.insert(held_.columns.begin() + column, *next++);
      is_in_place_[column] = false;
    }
    return {held_.columns.begin(), held_.columns.begin() + columns};
  }

  std::uint64_t fingerprint() override {
    constexpr std::int64_t kBlockValues = std::int64_t{1} << 20;
    const std::int64_t block = kBlockValues / (std::ssize(is_in_place_) + 1) + 1;
    auto sum = static_cast<std::uint64_t>(rows());
    for (std::int64_t first = 0; first < rows(); first += block) {
      for (const Array& column : read(first, std::min(block, rows() - first))) sum = checksum(column.bytes(), sum);
    }
    return sum;
  }

 private:
  Table held_;
  std::vector<ColumnRequest> in_place_;
  std::vector<bool> is_in_place_;
  std::shared_ptr<TableReader> table_;
};

// The root's column on every rank, piece by piece, so that a large one goes to a temporary file there too.
Array share_column(const Array& column, std::int64_t rows, std::size_t spill_bytes, Ranks& ranks) {
  constexpr std::int64_t kPieceRows = std::int64_t{1} << 20;
  if (ranks.size() == 1) return column;
  GrowingArray copy(spill_bytes);
  Type type = column.type();
  for (std::int64_t first = 0; first < rows; first += kPieceRows) {
    State piece;
    if (ranks.is_root()) piece["values"] = column.slice(first, std::min(kPieceRows, rows - first));
    ranks.broadcast(piece, 0);
    type = entry(piece, "values").type();
    ranks.agree([&] {
      if (!ranks.is_root()) copy.append(entry(piece, "values").bytes());
    });
  }
  Array shared = column;
  ranks.agree([&] {
    if (!ranks.is_root()) shared = copy.finish(type);
  });
  return shared;
}

State save_trajectory(const std::optional<TrajectoryInfo>& trajectory) {
  if (!trajectory) return {};
  State saved{{"format", Array::text(trajectory->format)}, {"frames", Array::scalar(trajectory->frames)}};
  if (const auto& cell = trajectory->cell)
    saved["cell"] = Array::text({reinterpret_cast<const char*>(&*cell), sizeof *cell});
  return saved;
}

std::optional<TrajectoryInfo> restore_trajectory(const State& saved) {
  if (saved.empty()) return std::nullopt;
  TrajectoryInfo trajectory{text(saved, "format"), scalar<std::int64_t>(saved, "frames")};
  if (saved.contains("cell")) {
    entry(saved, "cell").as_text().copy(reinterpret_cast<char*>(&trajectory.cell.emplace()), sizeof(PeriodicCell));
  }
  return trajectory;
}

}  // namespace

struct TableFile::Reader {
  Input input;
  TableOptions options;
  Ranks& ranks;
  std::shared_ptr<TableReader> table;  // on the root
  std::string file;
  std::vector<std::string> names;
  bool has_names = true;
  ColumnIndex index;
  int id_column = -1;
  std::optional<TrajectoryInfo> trajectory;
  TableRead read;

  Table read_everywhere(const std::vector<int>& position = {}) {
    Table result;
    const State state = ranks.from_root([&] {
      result = position.empty() ? table->read(read) : table->read_with_points(read, position);
      State saved{{"rows", Array::scalar(result.rows)}};
      if (!position.empty()) {
        saved["points"] = result.columns.back();
        result.columns.pop_back();
      }
      nest(saved, "ids", result.ids.save());
      for (const auto& [column, words] : read.words) nest(saved, fmt::format("words_{}", column), words.save());
      return saved;
    });
    ranks.agree([&] {
      if (ranks.is_root()) return;
      result = {scalar<std::int64_t>(state, "rows"), std::vector<Array>(read.requests.size()),
                Labels(unnest(state, "ids"))};
      for (const ColumnRequest& request : read.requests) {
        const State words = unnest(state, fmt::format("words_{}", request.column));
        if (!words.empty()) read.words[request.column] = Labels(words);
      }
    });
    for (Array& column : result.columns) column = share_column(column, result.rows, read.spill_bytes, ranks);
    if (!position.empty()) result.columns.push_back(entry(state, "points"));
    return result;
  }
};

TableFile::TableFile(const Input& input, const TableOptions& options, Ranks& ranks)
    : reader_(new Reader{input, options, ranks}) {
  const State state = ranks.from_root([&] {
    reader_->table = open_table(input, options);
    State saved{{"file", Array::text(reader_->table->file)},
                {"names", pack_texts(reader_->table->names)},
                {"has_names", Array::scalar<std::uint8_t>(reader_->table->has_names)},
                {"id_column", Array::scalar<std::int32_t>(reader_->table->id_column)}};
    nest(saved, "trajectory", save_trajectory(reader_->table->trajectory));
    return saved;
  });
  reader_->file = text(state, "file");
  reader_->names = unpack_texts(entry(state, "names"));
  reader_->has_names = scalar<std::uint8_t>(state, "has_names") != 0;
  reader_->index = ColumnIndex(reader_->names);
  reader_->id_column = scalar<std::int32_t>(state, "id_column");
  reader_->trajectory = restore_trajectory(unnest(state, "trajectory"));
}

TableFile::~TableFile() = default;

const std::vector<std::string>& TableFile::names() const { return reader_->names; }

bool TableFile::has_names() const { return reader_->has_names; }

int TableFile::find(const std::string& name) const { return reader_->index.find(name, reader_->file); }

int TableFile::id_column() const { return reader_->id_column; }

const std::optional<TrajectoryInfo>& TableFile::trajectory() const { return reader_->trajectory; }

Table TableFile::read(const std::vector<ColumnRequest>& requests, const TableFile* groups_as) {
  if (groups_as != nullptr) reader_->read.groups = groups_as->reader_->read.groups;
  return read_with_points(requests, {});
}

Table TableFile::read_with_points(const std::vector<ColumnRequest>& requests, const std::vector<int>& position) {
  reader_->read.requests = requests;
  Table table = reader_->read_everywhere(position);
  reader_->table.reset();
  return table;
}

std::unique_ptr<TableSource> TableFile::stream(const std::vector<ColumnRequest>& requests, Labels& ids) {
  Reader& reader = *reader_;
  const State plan = reader.ranks.from_root([&] {
    std::vector<std::uint8_t> flags;
    flags.reserve(requests.size());
    for (const ColumnRequest& request : requests) flags.push_back(reader.table->can_stream(request) ? 1 : 0);
    return State{{"in_place", Array(std::move(flags))}};
  });
  const auto flags = entry(plan, "in_place").as<std::uint8_t>();
  std::vector<ColumnRequest> in_place;
  for (std::size_t n = 0; n < requests.size(); ++n) (flags[n] ? in_place : reader.read.requests).push_back(requests[n]);

  reader.read.spill_bytes = reader.options.memory_bytes / std::max<std::size_t>(1, reader.read.requests.size()) + 1;
  Table held = reader.read_everywhere();
  ids = std::move(held.ids);
  reader.ranks.agree([&] {
    if (in_place.empty() || reader.ranks.is_root()) return;
    reader.table = open_table(reader.input, reader.options);
    if (reader.table->names != reader.names || reader.table->known_rows() != held.rows) {
      refuse("{}: the ranks see different files by this name", reader.file);
    }
  });
  return std::make_unique<TableRows>(std::move(held), in_place, std::vector<bool>(flags.begin(), flags.end()),
                                     std::move(reader.table));
}

const Labels& TableFile::words(int column) const { return reader_->read.words[column]; }

}  // namespace everypair::detail
