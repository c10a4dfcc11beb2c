// Cuts tiles and patches into pieces, and deals those to the threads.
#include "everypair/kernels/bits/cpu/engine.hpp"

#include "everypair/exec/threads.hpp"
#include "everypair/kernels/bits/cpu/costs.hpp"
#include "everypair/kernels/bits/cpu/dense_visitors.hpp"
#include "everypair/kernels/bits/cpu/filtering_visitors.hpp"
#include "everypair/kernels/bits/cpu/first_bounds.hpp"
#include "everypair/kernels/bits/cpu/long_lists.hpp"
#include "everypair/kernels/bits/cpu/short_lists.hpp"
#include "everypair/kernels/bits/cpu/sliced_histogram.hpp"
#include "everypair/kernels/bits/portable.hpp"

namespace everypair::detail::cpu_bits {
namespace {

constexpr std::int64_t kSide = 2048;            // of a tile
constexpr std::int64_t kStrip = kLockedRows;    // rows of a piece
constexpr std::int64_t kBands = 16;             // of a triangle; a 64th of its tiles is then near a square
constexpr std::int64_t kWideWords = 128;        // wider rows get smaller tiles and pieces
constexpr std::int64_t kListBytes = 128 << 20;  // past this, lists are made again for each piece

// Distance is the narrowest type whose lanes hold all that the filter needs.
template <class Distance>
class CpuEngine final : public PortableBitEngine {
 public:
  explicit CpuEngine(const EngineSetup& setup)
      : PortableBitEngine(setup),
        pairs_(setup.pairs),
        threads_(setup.device.concurrency()),
        long_lists_(setup.work == BitWork::neighbours && long_lists_pay(pairs_, setup.size)),
        words_(std::max<std::int64_t>(pairs_.input.bits.words + pairs_.input.known.words, 1)),
        tile_rows_(words_ > kWideWords ? kSide / 4 : kSide),
        tile_columns_(tile_rows_) {
    prepared_.strip_rows = words_ > kWideWords ? kStrip / 8 : kStrip;
    // Few queries make tiles long, or there would be little in one.
    if (!pairs_.one_set) tile_columns_ *= std::clamp<std::int64_t>(tile_rows_ / pairs_.queries.rows / 8, 1, 64);
    if (long_lists_) {
      tile_rows_ = prepared_.strip_rows = kLongListRows;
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
    const std::int64_t of_bins = setup().work == BitWork::histogram ? threads * setup().size * 8 : 0;
    if (!slices_pay(pairs_, 0)) return of_bounds + of_bins;
    const std::int64_t of_column = 8 * words_ + 2 * static_cast<std::int64_t>(sizeof(Distance));
    return of_bounds + of_bins + (pairs_.input.rows + kBlock) * of_column +
           std::min(list_bytes(32.0 * static_cast<double>(words_)), kListBytes);
  }

  void load() override {
    bounds_.assign(bounded_rows(), kNoNeighbour);
    insertions_.assign(bounded_rows(), 0);
  }

  EnginePlan plan() override {
    const double length = prepared_.slices.emplace(pairs_).mean_length();
    if (bounded_rows() > 0) {
      samples_ = Samples(pairs_, sample_columns(pairs_, setup().size, length), tile_rows_, prepared_.strip_rows);
      const double filling = triangle() ? pairs_to_fill_a_list(pairs_, setup().size, length) : 0;
      line_cost_ = filling / static_cast<double>(tile_columns_);
    }
    if (slices_pay(pairs_, length)) {
      prepared_.slice(setup().device, pairs_);
      if (list_bytes(length) <= kListBytes) prepared_.keep_lists(setup().device, pairs_);
    } else {
      prepared_.slices.reset();
    }
    return {.kernel = prepared_.slices ? std::string("bit slices, ") + kVectors : "popcount",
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

  void neighbours(Tiles batch, const NeighbourLists& lists) override {
    if (long_lists_) return scan<LongListVisitor<Distance>>("bits::long_lists", batch, pairs_, lists, &order_);
    scan<FirstBoundVisitor<Distance>>("bits::first_bounds", samples_.take(grid_, batch), pairs_, lists.k,
                                      bounds_.data());
    scan<ShortListVisitor<Distance>>("bits::neighbours", batch, pairs_, lists,
                                     ListHistory{bounds_.data(), insertions_.data(), &order_});
  }
  void counts(Tiles batch, std::uint32_t* counts) override {
    scan<CountVisitor<Distance>>("bits::counts", batch, pairs_, counts);
  }
  void best_pairs(Tiles batch, const PairKey& bound, const HitBuffer& buffer) override {
    stop_at_ = &buffer;
    scan<HitVisitor<Distance>>("bits::best_pairs", batch, pairs_, std::min(bound, pair_bound_), buffer);
    const auto capacity = static_cast<std::int64_t>(buffer.capacity);
    BoundSearch search(pairs_, setup().size, 2 * capacity + 4 * setup().size, order_);
    const auto collected = static_cast<std::int64_t>(std::min(*buffer.count, buffer.capacity));
    pair_bound_ = std::min(pair_bound_, search.spend_on_pairs(pairs_collected_, collected));
  }
  void histogram(Tiles batch, const HistogramBins& bins) override {
    if constexpr (kHasVectorPopcount && sizeof(Distance) == 1) {
      if (suits_sliced_histogram(pairs_)) return scan<SlicedHistogramVisitor>("bits::histogram", batch, bins);
    }
    scan<HistogramVisitor<Distance>>("bits::histogram", batch, bins);
  }
  void components(Tiles batch, const Forest& forest) override {
    scan<ComponentVisitor<Distance>>("bits::components", batch, pairs_, forest);
  }
  void hits(const Patch& patch, const HitBuffer& buffer) override {
    stop_at_ = &buffer;
    scan<HitVisitor<Distance>>("bits::hits", patch, pairs_, last_pair_at(pairs_.max_score), buffer);
  }
  void distances(const Patch& patch, const DenseDistances& out) override {
    scan<MatrixVisitor<Distance>>("bits::distances", patch, patch, out);
  }

 private:
  bool triangle() const { return pairs_.one_set && !long_lists_; }
  std::int64_t bounded_rows() const {
    return setup().work == BitWork::neighbours && !long_lists_ ? pairs_.queries.rows : 0;
  }

  std::int64_t list_bytes(double length) const {
    constexpr double kRowBytes = sizeof(RowList) + 2 * kGroup * sizeof(std::uint32_t);
    return pairs_.queries.rows * static_cast<std::int64_t>(length * sizeof(std::uint32_t) + kRowBytes);
  }

  static std::int64_t piece_count(const std::vector<Patch>& pieces) { return std::ssize(pieces); }
  static Patch piece(const std::vector<Patch>& pieces, std::int64_t number) { return pieces[number]; }

  std::int64_t strips_in_tile() const {
    return ceil_div(std::min(tile_rows_, pairs_.queries.rows), prepared_.strip_rows);
  }
  std::int64_t piece_count(Tiles batch) const { return batch.count() * strips_in_tile(); }

  // The grid's triangle is the lower one; mirrored, every pair has i < j. Pieces that run at the same time differ in
  // tile and in strip, so that threads seldom write to the same rows.
  Patch piece(Tiles batch, std::int64_t number) const {
    const std::int64_t first = number / (threads_ * strips_in_tile()) * threads_;  // of a group of tiles
    const std::int64_t tiles = std::min(threads_, batch.count() - first);
    const std::int64_t in_group = number - first * strips_in_tile();
    const std::int64_t strip = (in_group / tiles + in_group % tiles) % strips_in_tile();
    TilePlace place = grid_.place(batch.first + first + in_group % tiles);
    if (triangle()) std::swap(place.row, place.column);
    const std::int64_t row = place.row * tile_rows_ + strip * prepared_.strip_rows;
    const std::int64_t column = place.column * tile_columns_;
    return {row, std::min(row + prepared_.strip_rows, pairs_.queries.rows), column,
            std::min(column + tile_columns_, pairs_.input.rows), triangle()};
  }

  std::int64_t chunk_count(const Patch& patch) const {
    return ceil_div(patch.end_column - patch.first_column, tile_columns_);
  }
  std::int64_t piece_count(const Patch& patch) const {
    const std::int64_t strips = ceil_div(patch.end_row, prepared_.strip_rows) - patch.first_row / prepared_.strip_rows;
    return strips * chunk_count(patch);
  }

  Patch piece(const Patch& patch, std::int64_t number) const {
    const std::int64_t row =
        (patch.first_row / prepared_.strip_rows + number / chunk_count(patch)) * prepared_.strip_rows;
    const std::int64_t column = patch.first_column + number % chunk_count(patch) * tile_columns_;
    return {std::max(row, patch.first_row), std::min(row + prepared_.strip_rows, patch.end_row), column,
            std::min(column + tile_columns_, patch.end_column), patch.upper};
  }

  template <class Visitor, class Area, class... Arguments>
  void scan(const char* label, const Area& area, const Arguments&... arguments) const {
    const std::int64_t pieces = piece_count(area);
    on_threads(setup().device, label, pieces, [&](const auto& next) {
      Scanner<Distance> scanner(pairs_, prepared_);
      Visitor visitor(arguments...);
      for (std::int64_t number = next(); number < pieces; number = next()) {
        if (stop_at_ != nullptr && stop_at_->overflowed()) break;
        const Patch one = piece(area, number);
        if (one.first_row >= one.end_row || one.first_column_of(one.first_row) >= one.end_column) continue;
        scanner.scan(one, visitor);
        if constexpr (requires { visitor.estimate_failed(); }) {
          if (visitor.estimate_failed()) scanner.scan(one, visitor);
        }
      }
    });
  }

  const BitPairs& pairs_;
  std::int64_t threads_;
  bool long_lists_;
  std::int64_t words_;
  std::int64_t tile_rows_;
  std::int64_t tile_columns_;
  TileGrid grid_;
  double line_cost_ = 0;  // of going on to another row or column of tiles, in tiles
  Prepared<Distance> prepared_;
  Samples samples_;
  RowOrder order_;
  std::vector<NeighbourKey> bounds_;  // see ListHistory
  std::vector<std::uint32_t> insertions_;
  PairKey pair_bound_ = last_pair_at(pairs_.max_score);  // above the K nearest pairs
  std::int64_t pairs_collected_ = 0;
  const HitBuffer* stop_at_ = nullptr;  // of the call under way, for work that has one
};

}  // namespace
}  // namespace everypair::detail::cpu_bits

namespace everypair::detail {

std::unique_ptr<BitEngine> make_cpu_engine(const EngineSetup& setup) {
  // A threshold is one above a distance, and Tanimoto's filter adds two weights.
  const bool tanimoto = setup.pairs.metric == Metric::tanimoto;
  const std::int64_t most = (tanimoto ? 2 : 1) * setup.pairs.width + 1;
  if (most <= UINT8_MAX && !tanimoto) return std::make_unique<cpu_bits::CpuEngine<std::uint8_t>>(setup);
  if (most <= UINT16_MAX) return std::make_unique<cpu_bits::CpuEngine<std::uint16_t>>(setup);
  return std::make_unique<cpu_bits::CpuEngine<std::uint32_t>>(setup);
}

}  // namespace everypair::detail
