// Every array of a set of rows has equally many elements for each row, so all are cut alike.
#include "everypair/jobs/search/panel_rows.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>

#include "everypair/core/mapped_pages.hpp"

namespace everypair::detail {
namespace {

// A set of so many rows, whose arrays `change` makes from those of `set`.
RowSet with_planes(const RowSet& set, std::int64_t rows, const std::function<Array(const Array&)>& change) {
  if (set.has_points()) return PointSet{rows, set.points().dimensions, change(set.points().values)};
  if (set.has_slots()) return SlotSet{rows, set.slots().slots, change(set.slots().values)};
  const auto changed = [&](const BitRows& plane) {
    return BitRows{plane.rows > 0 ? rows : 0, plane.width, plane.words.size() > 0 ? change(plane.words) : plane.words};
  };
  const BitSet& bits = set.bit_set();
  return BitSet{changed(bits.bits), {}, bits.sites, changed(bits.known), changed(bits.known_elsewhere),
                bits.always_known};
}

std::vector<Array> planes_of(const RowSet& set) {
  std::vector<Array> planes;
  with_planes(set, set.count(), [&](const Array& plane) { return planes.emplace_back(plane); });
  return planes;
}

std::vector<Array> planes_of(const Comparison& comparison) {
  std::vector<Array> planes = planes_of(comparison.input);
  if (!comparison.queries) return planes;
  for (const Array& plane : planes_of(*comparison.queries)) planes.push_back(plane);
  return planes;
}

// `action(place, values)` gets runs of the listed panels' elements, numbered through.
void pass_over_panels(const Array& plane, bool is_mapped, const PanelList& list,
                      const std::function<void(std::int64_t, const Array&)>& action) {
  const std::int64_t width = plane.size() / list.all.rows;
  std::int64_t place = 0;
  for (const std::int64_t panel : list.panels) {
    const RowRange rows = list.all[panel];
    pass_over(plane, is_mapped, rows.first * width, rows.end * width, [&](std::int64_t /*first*/, const Array& values) {
      action(std::exchange(place, place + values.size()), values);
    });
  }
}

// Points are refused where all their squares underflow, which one block cannot tell.
bool has_normal_square(const RowSet& set) {
  if (!set.has_points() || set.points().values.type() != Type::f64 || set.points().values.place() != Place::host)
    return false;
  return std::ranges::any_of(set.points().values.as<const double>(),
                             [](double value) { return value * value >= DBL_MIN; });
}

Array skips_in(const Array& skip, const PanelBlock& block) {
  std::vector<std::int64_t> inside;
  for (auto rest = skip.as<const std::int64_t>(); rest.size() >= 2; rest = rest.subspan(2)) {
    const std::optional<std::int64_t> i = block.rows.place_of(rest[0]);
    const std::optional<std::int64_t> j = block.columns.place_of(rest[1]);
    if (i && j) inside.insert(inside.end(), {*i, *j});
  }
  return Array(std::move(inside));
}

}  // namespace

PanelRows::PanelRows(const Device& device, Comparison whole, const std::function<bool(const Array&)>& is_mapped)
    : device_(device), whole_(std::move(whole)) {
  whole_.prepared = nullptr;
  whole_.is_subset = has_normal_square(whole_.input) || (whole_.queries && has_normal_square(*whole_.queries));
  whole_.skipping = TileSkipping::where_it_pays;  // the same in every run
  for (const Array& plane : planes_of(whole_)) {
    if (is_mapped && is_mapped(plane)) mapped_.push_back(plane.data());
  }
}

bool PanelRows::is_mapped(const Array& plane) const { return std::ranges::count(mapped_, plane.data()) > 0; }

Array PanelRows::gather(const Array& plane, const PanelList& list) const {
  if (plane.size() == 0) return plane;
  Array gathered = device_.allocate("search::panels", plane.type(), plane.size() / list.all.rows * list.rows());
  pass_over_panels(plane, is_mapped(plane), list, [&](std::int64_t place, const Array& values) {
    device_.copy(gathered.slice(place, values.size()), values);
  });
  return gathered;
}

Comparison PanelRows::load(const PanelBlock& block) const {
  const auto load_side = [&](const RowSet& set, const PanelList& list) {
    return with_planes(set, list.rows(), [&](const Array& plane) { return gather(plane, list); });
  };
  Comparison comparison = whole_;
  comparison.input = load_side(whole_.input, block.columns);
  if (whole_.queries) comparison.queries = load_side(*whole_.queries, block.rows);
  comparison.groups = gather(whole_.groups, block.columns);
  comparison.query_groups = gather(whole_.query_groups, block.rows);
  comparison.skip = skips_in(whole_.skip, block);
  return comparison;
}

Comparison PanelRows::stand_in(const PanelBlock& block) const {
  const auto first_rows = [](const RowSet& set, std::int64_t rows) {
    return with_planes(set, rows, [&](const Array& plane) {
      return plane.slice(0, plane.size() / set.count() * rows).taken_as(Place::device);
    });
  };
  Comparison comparison = whole_;
  comparison.input = first_rows(whole_.input, block.columns.rows());
  if (whole_.queries) comparison.queries = first_rows(*whole_.queries, block.rows.rows());
  comparison.groups = comparison.query_groups = comparison.skip = Array();
  return comparison;
}

void PanelRows::read_ahead(const PanelBlock& block, const std::atomic<bool>& stops) const {
  constexpr std::size_t kLeastPage = 4096;
  const auto read_side = [&](const RowSet& set, const PanelList& list) {
    for (const Array& plane : planes_of(set)) {
      if (!is_mapped(plane)) continue;
      pass_over_panels(plane, true, list, [&](std::int64_t /*place*/, const Array& values) {
        const volatile auto* const bytes = static_cast<const std::uint8_t*>(values.data());
        for (std::size_t at = 0; at < values.bytes().size() && !stops; at += kLeastPage) {
          [[maybe_unused]] const std::uint8_t touched = bytes[at];
        }
      });
    }
  };
  read_side(whole_.input, block.columns);
  if (whole_.queries) read_side(*whole_.queries, block.rows);
}

// The checksums of runs of a fixed length, seeded by their places, are added up.
Array PanelRows::checksum(Ranks& ranks) const {
  constexpr std::int64_t kRun = 1 << 22;
  std::vector<std::uint64_t> sums;
  for (const Array& plane : planes_of(whole_)) {
    const RowPieces runs{plane.size(), kRun};
    const RowRange own = runs.rows_of(runs.owned_by(ranks.rank(), ranks.size()));
    std::uint64_t sum = 0;
    ranks.agree([&] {
      pass_over(plane, is_mapped(plane), own.first, own.end, [&](std::int64_t first, const Array& values) {
        sum += detail::checksum(device_.download(values).bytes(), first);
      });
    });
    const std::vector<std::uint64_t> all = ranks.gather(sum);
    sums.push_back(std::accumulate(all.begin(), all.end(), std::uint64_t{0}));
  }
  return Array(std::move(sums));
}

}  // namespace everypair::detail
