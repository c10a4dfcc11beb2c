// Cuts tiles and patches into pieces, and deals those to the threads.
#include "everypair/kernels/bits/cpu/engine.hpp"

#include <variant>

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/bits/cpu/costs.hpp"
#include "everypair/kernels/bits/cpu/dense_visitors.hpp"
#include "everypair/kernels/bits/cpu/filtering_visitors.hpp"
#include "everypair/kernels/bits/cpu/first_bounds.hpp"
#include "everypair/kernels/bits/cpu/long_lists.hpp"
#include "everypair/kernels/bits/cpu/short_lists.hpp"
#include "everypair/kernels/bits/cpu/sliced_histogram.hpp"

namespace everypair::detail::cpu_bits {
namespace {

constexpr std::int64_t kSide = 2048;            // of a tile
constexpr std::int64_t kStrip = kLockedRows;    // rows of a piece
constexpr std::int64_t kBands = 16;             // of a triangle; a 64th of its tiles is then near a square
constexpr std::int64_t kWideWords = 128;        // wider rows get smaller tiles and pieces
constexpr std::int64_t kListBytes = 128 << 20;  // past this, lists are made again for each piece

// 0 unless the reducer is one of packed lists.
std::int64_t packed_neighbours(const Reducer& kind) {
  const auto* lists = std::get_if<PackedLists>(&kind);
  return lists != nullptr ? lists->k : 0;
}

// Distance is the narrowest type whose lanes hold all that the filter needs.
template <class Distance>
class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const EngineSetup& setup)
      : device_(setup.device),
        pairs_(setup.pairs),
        kind_(setup.kind),
        sliced_(std::static_pointer_cast<const SlicedInput<Distance>>(setup.packed)),
        threads_(setup.device.concurrency()),
        k_(packed_neighbours(kind_)),
        long_lists_(long_lists_pay(pairs_, k_)),
        words_(std::max<std::int64_t>(pairs_.input.bits.words + pairs_.input.known.words, 1)),
        tile_rows_(words_ > kWideWords ? kSide / 4 : kSide),
        tile_columns_(tile_rows_) {
    lists_.strip_rows = words_ > kWideWords ? kStrip / 8 : kStrip;
    // Few queries make tiles long, or there would be little in one.
    if (!pairs_.one_set) tile_columns_ *= std::clamp<std::int64_t>(tile_rows_ / pairs_.queries.rows / 8, 1, 64);
    if (long_lists_) {
      tile_rows_ = lists_.strip_rows = kLongListRows;
      tile_columns_ = pairs_.input.rows;
    }
    const std::int64_t columns = ceil_div(pairs_.input.rows, tile_columns_);
    grid_ = triangle() ? TileGrid::triangle(columns, ceil_div(columns, kBands))
                       : TileGrid::rectangle(ceil_div(pairs_.queries.rows, tile_rows_), columns);
  }

  std::int64_t bytes() const override {
    const std::int64_t of_bounds =
        bounded_rows() * static_cast<std::int64_t>(sizeof(NeighbourKey) + sizeof(std::uint32_t));
    const std::int64_t threads = std::min(threads_, grid_.count() * strips_in_tile());
    const auto* const bins = std::get_if<HistogramBins>(&kind_);
    const std::int64_t of_bins = bins != nullptr ? threads * bins->bins * 8 : 0;
    if (!slices_pay(pairs_, 0, sliced_ != nullptr)) return of_bounds + of_bins;
    const std::int64_t of_column = 8 * words_ + 2 * static_cast<std::int64_t>(sizeof(Distance));
    return of_bounds + of_bins + (sliced_ ? 0 : (pairs_.input.rows + kBlock) * of_column) +
           std::min(list_bytes(32.0 * static_cast<double>(words_)), kListBytes);
  }

  void load() override {
    bounds_.assign(bounded_rows(), kNoNeighbour);
    insertions_.assign(bounded_rows(), 0);
  }

  EnginePlan plan() override {
    Slices slices = sliced_ ? sliced_->slices : Slices(pairs_);
    const double length = slices.mean_length(pairs_.queries);
    if (bounded_rows() > 0) {
      samples_ = Samples(pairs_, sample_columns(pairs_, k_, length), tile_rows_, lists_.strip_rows);
      const double filling = triangle() ? pairs_to_fill_a_list(pairs_, k_, length) : 0;
      line_cost_ = filling / static_cast<double>(tile_columns_);
    }
    if (slices_pay(pairs_, length, sliced_ != nullptr)) {
      if (!sliced_) sliced_ = std::make_shared<SlicedInput<Distance>>(device_, pairs_, std::move(slices));
      if (list_bytes(length) <= kListBytes && !comes_row_by_row())
        lists_.keep(device_, sliced_->slices, pairs_.queries);
    } else {
      sliced_.reset();
    }
    return {.kernel = sliced_ ? std::string("bit slices, ") + kVectors : "popcount",
            .tiles = grid_.count(),
            .first_batch = threads_,
            .tiling = "cpu, " + std::to_string(tile_rows_) + " by " + std::to_string(tile_columns_) +
                      (triangle() ? ", in " + std::to_string(kBands) + " bands" : ""),
            .stripe_rows = kStrip};
  }

  double work_before(std::int64_t tile) const override {
    const double rows = static_cast<double>(pairs_.queries.rows) / static_cast<double>(tile_rows_);
    const double columns = static_cast<double>(pairs_.input.rows) / static_cast<double>(tile_columns_);
    return grid_.area_before(tile, rows, columns) + line_cost_ * static_cast<double>(grid_.lines_entered_before(tile));
  }

  void run(const Region& region, const Reducer& reducer) override {
    std::visit([&](const auto& target) { reduce(region, target); }, reducer);
  }

 private:
  void reduce(const Region& region, const PackedLists& lists) {
    if (long_lists_) return scan<LongListVisitor<Distance>>("bits::long_lists", region, lists, &order_);
    const std::vector<Patch> samples = samples_.take(grid_, region.tiles);
    scan_pieces<FirstBoundVisitor<Distance>>(
        "bits::first_bounds", std::ssize(samples), [&](std::int64_t number) { return samples[number]; }, lists.k,
        bounds_.data());
    scan<ShortListVisitor<Distance>>("bits::neighbours", region, lists,
                                     ListHistory{bounds_.data(), insertions_.data(), &order_});
  }
  void reduce(const Region& region, const RowCounts& counts) {
    scan<CountVisitor<Distance>>("bits::counts", region, counts);
  }
  void reduce(const Region& region, const Forest& forest) {
    scan<ComponentVisitor<Distance>>("bits::components", region, forest);
  }
  void reduce(const Region& region, const Hits& hits) {
    scan<CollectingVisitor<Distance, InPatch>>("bits::hits", region, hits);
  }
  void reduce(const Region& region, BestPairs best) {
    best.rule.bound = std::min(best.rule.bound, pair_bound_);
    scan<CollectingVisitor<Distance, BelowBound>>("bits::best_pairs", region, best);
    BoundSearch search(pairs_, best.rule.k, 2 * static_cast<std::int64_t>(best.capacity) + 4 * best.rule.k, order_);
    const auto collected = static_cast<std::int64_t>(std::min(*best.count, best.capacity));
    pair_bound_ = std::min(pair_bound_, search.spend_on_pairs(pairs_collected_, collected));
  }
  void reduce(const Region& region, const HistogramBins& bins) {
    if constexpr (kHasVectorPopcount && sizeof(Distance) == 1) {
      if (suits_sliced_histogram(pairs_)) return scan<SlicedHistogramVisitor>("bits::histogram", region, bins);
    }
    scan<HistogramVisitor<Distance>>("bits::histogram", region, bins);
  }
  void reduce(const Region& region, const DenseValues& out) {
    scan<MatrixVisitor<Distance>>("bits::distances", region, out);
  }
  template <class Target>
  void reduce(const Region& region, const Target& reducer) {
    scan<ThresholdVisitor<Distance, Target>>("bits::reduce", region, reducer);
  }

  bool triangle() const { return pairs_.one_set && !long_lists_; }
  std::int64_t bounded_rows() const { return k_ > 0 && !long_lists_ ? pairs_.queries.rows : 0; }

  // Only some rows of the matrix may then be asked for.
  bool comes_row_by_row() const {
    const auto* const dense = std::get_if<DenseValues>(&kind_);
    return dense != nullptr && dense->patch.pairs() <= pairs_.input.rows;
  }

  std::int64_t list_bytes(double length) const {
    constexpr double kRowBytes = sizeof(RowList) + 2 * kGroup * sizeof(std::uint32_t);
    return pairs_.queries.rows * static_cast<std::int64_t>(length * sizeof(std::uint32_t) + kRowBytes);
  }

  std::int64_t strips_in_tile() const { return ceil_div(std::min(tile_rows_, pairs_.queries.rows), lists_.strip_rows); }

  // The grid's triangle is the lower one; mirrored, every pair has i < j. Pieces that run at the same time differ in
  // tile and in strip, so that threads seldom write to the same rows.
  Patch piece(Tiles batch, std::int64_t number) const {
    const std::int64_t first = number / (threads_ * strips_in_tile()) * threads_;  // of a group of tiles
    const std::int64_t tiles = std::min(threads_, batch.count() - first);
    const std::int64_t in_group = number - first * strips_in_tile();
    const std::int64_t strip = (in_group / tiles + in_group % tiles) % strips_in_tile();
    TilePlace place = grid_.place(batch.first + first + in_group % tiles);
    if (triangle()) std::swap(place.row, place.column);
    const std::int64_t row = place.row * tile_rows_ + strip * lists_.strip_rows;
    const std::int64_t column = place.column * tile_columns_;
    return {row, std::min(row + lists_.strip_rows, pairs_.queries.rows), column,
            std::min(column + tile_columns_, pairs_.input.rows), triangle()};
  }

  std::int64_t chunk_count(const Patch& patch) const {
    return ceil_div(patch.end_column - patch.first_column, tile_columns_);
  }
  std::int64_t piece_count(const Patch& patch) const {
    const std::int64_t strips = ceil_div(patch.end_row, lists_.strip_rows) - patch.first_row / lists_.strip_rows;
    return strips * chunk_count(patch);
  }

  Patch piece(const Patch& patch, std::int64_t number) const {
    const std::int64_t row = (patch.first_row / lists_.strip_rows + number / chunk_count(patch)) * lists_.strip_rows;
    const std::int64_t column = patch.first_column + number % chunk_count(patch) * tile_columns_;
    return {std::max(row, patch.first_row), std::min(row + lists_.strip_rows, patch.end_row), column,
            std::min(column + tile_columns_, patch.end_column), patch.upper};
  }

  template <class Visitor, class... Arguments>
  void scan(const char* label, const Region& region, const Arguments&... arguments) const {
    std::vector<std::int64_t> starts{region.tiles.count() * strips_in_tile()};  // of each patch's pieces
    for (const Patch& patch : region.patches) starts.push_back(starts.back() + piece_count(patch));
    const auto piece_at = [&](std::int64_t number) {
      const std::int64_t patch = std::ranges::upper_bound(starts, number) - starts.begin() - 1;
      return patch < 0 ? piece(region.tiles, number) : piece(region.patches[patch], number - starts[patch]);
    };
    scan_pieces<Visitor>(label, starts.back(), piece_at, arguments...);
  }

  template <class Visitor, class PieceAt, class... Arguments>
  void scan_pieces(const char* label, std::int64_t pieces, const PieceAt& piece_at,
                   const Arguments&... arguments) const {
    on_threads(device_, label, pieces, [&](const auto& next) {
      Scanner<Distance> scanner(pairs_, sliced_.get(), lists_);
      Visitor visitor(pairs_, arguments...);
      for (std::int64_t number = next(); number < pieces; number = next()) {
        if constexpr (requires { visitor.overflowed(); }) {
          if (visitor.overflowed()) break;
        }
        const Patch one = piece_at(number);
        if (one.first_row >= one.end_row || one.first_column_of(one.first_row) >= one.end_column) continue;
        scanner.scan(one, visitor);
        if constexpr (requires { visitor.estimate_failed(); }) {
          if (visitor.estimate_failed()) scanner.scan(one, visitor);
        }
      }
    });
  }

  Device device_;
  const BitPairs& pairs_;
  Reducer kind_;
  std::shared_ptr<const SlicedInput<Distance>> sliced_;  // null where slices do not pay
  std::int64_t threads_;
  std::int64_t k_;
  bool long_lists_;
  std::int64_t words_;
  std::int64_t tile_rows_;
  std::int64_t tile_columns_;
  TileGrid grid_;
  double line_cost_ = 0;  // of going on to another row or column of tiles, in tiles
  QueryLists lists_;
  Samples samples_;
  RowOrder order_;
  std::vector<NeighbourKey> bounds_;  // see ListHistory
  std::vector<std::uint32_t> insertions_;
  Key pair_bound_ = last_key_at(pairs_.max_score);  // above the K nearest pairs
  std::int64_t pairs_collected_ = 0;
};

// Calls `action` with a zero of that type. A threshold is one above a distance, and a similarity's filter adds two
// weights.
template <class Action>
auto with_distance_type(const BitPairs& pairs, const Action& action) {
  const bool similarity = pairs.scale.has_fractions();
  const std::int64_t most = (similarity ? 2 : 1) * pairs.width + 1;
  if (most <= UINT8_MAX && !similarity) return action(std::uint8_t{});
  return most <= UINT16_MAX ? action(std::uint16_t{}) : action(std::uint32_t{});
}

}  // namespace
}  // namespace everypair::detail::cpu_bits

namespace everypair::detail {

std::unique_ptr<Engine> make_cpu_engine(const EngineSetup& setup) {
  return cpu_bits::with_distance_type(setup.pairs, [&]<class Distance>(Distance) -> std::unique_ptr<Engine> {
    return std::make_unique<cpu_bits::CpuEngine<Distance>>(setup);
  });
}

std::shared_ptr<const PackedInput> pack_for_cpu(const Device& device, const BitPairs& pairs) {
  cpu_bits::Slices slices(pairs);
  if (!cpu_bits::slices_pay(pairs, slices.mean_length(pairs.input), true)) return nullptr;
  return cpu_bits::with_distance_type(pairs, [&]<class Distance>(Distance) -> std::shared_ptr<const PackedInput> {
    return std::make_shared<cpu_bits::SlicedInput<Distance>>(device, pairs, std::move(slices));
  });
}

}  // namespace everypair::detail
