// The ITEM lines of a LAMMPS dump, and the columns x, y and z where it has only unwrapped or scaled ones.
#include <algorithm>
#include <cmath>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/first_lines.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/trajectory.hpp"

namespace everypair::detail {
namespace {

bool is_item(std::string_view line) { return trim(line).starts_with("ITEM:"); }

// `words` are those of the ITEM line, such as `ITEM: BOX BOUNDS xy xz yz pp pp ff`.
void read_box(LineCursor& cursor, const std::vector<std::string>& words, FrameHeader& header) {
  const bool has_vectors = std::ranges::count(words, "abc") > 0;
  const bool has_tilts = std::ranges::count(words, "xy") > 0;
  const std::size_t width = has_vectors ? 4 : has_tilts ? 3 : 2;
  std::array<std::array<double, 4>, 3> rows{};
  for (auto& row : rows) {
    const std::vector<std::string_view> numbers = split_words(cursor.line());
    for (std::size_t k = 0; k < width; ++k) {
      row[k] = numbers.size() == width ? parse_number(numbers[k]).value_or(NAN) : NAN;
      if (!std::isfinite(row[k]))
        cursor.refuse_line("the box needs {} numbers here, not {}", width, shown(cursor.line()));
    }
    cursor.advance();
  }

  // The bounds enclose the tilted cell, which reaches past its own lo and hi by these.
  const double xy = rows[0][2];
  const double xz = rows[1][2];
  const double yz = rows[2][2];
  const std::array below{std::min({0.0, xy, xz, xy + xz}), std::min(0.0, yz), 0.0};
  const std::array above{std::max({0.0, xy, xz, xy + xz}), std::max(0.0, yz), 0.0};
  PeriodicCell cell{{{{0, 0, 0}, {xy, 0, 0}, {xz, yz, 0}}}};
  const bool has_flags = words.size() >= (has_vectors ? 8 : has_tilts ? 9 : 6);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (has_vectors) {
      std::copy_n(rows[axis].begin(), 3, cell.vectors[axis].begin());
      header.origin[axis] = rows[axis][3];
    } else {
      header.origin[axis] = rows[axis][0] - below[axis];
      cell.vectors[axis][axis] = rows[axis][1] - above[axis] - header.origin[axis];
    }
    cell.is_periodic[axis] = !has_flags || words[words.size() - 3 + axis] == "pp";
  }
  header.cell = cell;
}

FrameHeader read_dump_header(LineCursor& cursor) {
  if (!is_item(cursor.line())) {
    cursor.refuse_line("a LAMMPS frame starts with ITEM:, not with {}; check the number of atoms of the frame above",
                       shown(cursor.line()));
  }
  FrameHeader header;
  while (header.names_line == 0) {
    if (cursor.at_end()) cursor.refuse_line("the LAMMPS dump is cut short before ITEM: ATOMS");
    const std::int64_t line = cursor.number();
    const std::vector<std::string_view> views = split_words(cursor.line());
    const std::vector<std::string> words(views.begin(), views.end());
    const std::string item = words.size() > 1 && is_item(words[0]) ? words[1] : "";
    cursor.advance();
    if (item == "NUMBER") {
      const std::optional<std::int64_t> atoms = parse_count(cursor.line());
      if (!atoms) cursor.refuse_line("the number of atoms must follow, not {}", shown(cursor.line()));
      header.atoms = *atoms;
      header.count_line = cursor.number();
    } else if (item == "BOX") {
      read_box(cursor, words, header);
    } else if (item == "ATOMS" || item == "ENTRIES") {
      header.names.assign(words.begin() + 2, words.end());
      header.names_line = line;
    }
  }
  if (header.count_line == 0) cursor.refuse_at(header.names_line, "ITEM: NUMBER OF ATOMS must come before the atoms");
  if (header.names.empty()) {
    cursor.refuse_at(header.names_line, "name the columns here, as in ITEM: ATOMS id type xs ys zs");
  }
  return header;
}

// Adds each of x, y and z that the dump lacks and can give, as a linear function of its columns.
class DumpTable : public TableReader {
 public:
  DumpTable(std::unique_ptr<TableReader> stored, const FrameHeader& header) : stored_(std::move(stored)) {
    file = stored_->file;
    names = stored_->names;
    id_column = stored_->id_column;
    for (int axis = 0; axis < 3; ++axis) {
      if (find(axis, "") >= 0) continue;
      std::optional<Coordinate> made;
      if (find(axis, "u") >= 0) made = {0, {{find(axis, "u"), 1}}};
      if (!made) made = unscale(axis, "s", header);
      if (!made) made = unscale(axis, "su", header);
      if (!made) continue;
      made_.push_back(*made);
      names.emplace_back(1, "xyz"[axis]);
    }
  }

  Table read(TableRead& read) override {
    const std::vector<ColumnRequest> wanted = read.requests;
    std::erase_if(read.requests, [&](const ColumnRequest& request) { return coordinate_of(request) != nullptr; });
    std::map<int, std::size_t> places;  // among the requests, of each column that a coordinate is made from
    for (const ColumnRequest& request : wanted) {
      if (coordinate_of(request) == nullptr) continue;
      if (request.as == As::group) refuse("{}: {} is computed, and names no group", file, names[request.column]);
      for (const auto& [column, factor] : coordinate_of(request)->terms) {
        if (places.emplace(column, read.requests.size()).second) read.requests.push_back({column, As::number_or_nan});
        if (request.as == As::number) read.requests[places[column]].as = As::number;
      }
    }
    Table table = stored_->read(read);
    read.requests = wanted;

    const std::vector<Array> stored = std::exchange(table.columns, {});
    auto next = stored.begin();
    for (const ColumnRequest& request : wanted) {
      const Coordinate* const made = coordinate_of(request);
      if (made == nullptr) {
        table.columns.push_back(*next++);
        continue;
      }
      std::vector<std::pair<const double*, double>> terms;
      for (const auto& [column, factor] : made->terms) {
        terms.emplace_back(stored[places[column]].as<double>().data(), factor);
      }
      GrowingArray values(read.spill_bytes);
      for (std::int64_t row = 0; row < table.rows; ++row) {
        double value = made->origin;
        for (const auto& [column, factor] : terms) value += factor * column[row];
        request.type == Type::f32 ? values.push_back(static_cast<float>(value)) : values.push_back(value);
      }
      table.columns.push_back(values.finish(request.type));
    }
    return table;
  }

 private:
  using As = ColumnRequest::As;

  struct Coordinate {
    double origin = 0;
    std::vector<std::pair<int, double>> terms;  // a column and its factor
  };

  int find(int axis, const char* suffix) const {
    const auto found = std::ranges::find(stored_->names, fmt::format("{}{}", "xyz"[axis], suffix));
    return found == stored_->names.end() ? -1 : static_cast<int>(found - stored_->names.begin());
  }

  std::optional<Coordinate> unscale(int axis, const char* suffix, const FrameHeader& header) const {
    if (find(axis, suffix) < 0) return std::nullopt;
    if (!header.cell) refuse("{}: the positions are scaled, but the frame has no ITEM: BOX BOUNDS", file);
    Coordinate coordinate{header.origin[axis]};
    for (int vector = 0; vector < 3; ++vector) {
      const double factor = header.cell->vectors[vector][axis];
      if (factor == 0 && vector != axis) continue;
      if (find(vector, suffix) < 0) {
        refuse("{}: in this tilted box, {} needs the column {}{} too; dump x y z", file, "xyz"[axis], "xyz"[vector],
               suffix);
      }
      coordinate.terms.emplace_back(find(vector, suffix), factor);
    }
    return coordinate;
  }

  // Null for a stored column.
  const Coordinate* coordinate_of(const ColumnRequest& request) const {
    const std::int64_t place = request.column - std::ssize(stored_->names);
    return place < 0 ? nullptr : &made_[place];
  }

  std::unique_ptr<TableReader> stored_;
  std::vector<Coordinate> made_;
};

bool matches_dump(std::span<const Line> lines, std::string_view /*path*/) {
  const std::vector<std::string_view> words = split_words(lines.front().text);
  return words.size() == 2 && words[0] == "ITEM:" &&
         (words[1] == "TIMESTEP" || words[1] == "TIME" || words[1] == "UNITS");
}

std::unique_ptr<TableReader> add_positions(std::unique_ptr<TableReader> table, const FrameHeader& header) {
  return std::make_unique<DumpTable>(std::move(table), header);
}

}  // namespace

const TrajectoryFormat kLammpsDumpFormat{"LAMMPS", matches_dump, read_dump_header, add_positions};

}  // namespace everypair::detail
