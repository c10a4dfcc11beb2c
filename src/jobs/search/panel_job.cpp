// A block's own tiles are known only once it is planned, so each block counts as equally many tiles here, which stand
// for equal shares of those.
#include "everypair/jobs/search/panel_job.hpp"

#include <cmath>
#include <cstdio>
#include <future>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/jobs/search/panel_rows.hpp"
#include "everypair/jobs/search/source.hpp"
#include "everypair/kernels/points/tree/hilbert.hpp"
#include "everypair/sweep/placed_rows.hpp"
#include "everypair/sweep/schedule.hpp"
#include "everypair/sweep/spilled_fold.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kLeastPieceBytes = 1 << 18;
constexpr std::int64_t kPieceBytesInPanels = kOnHost ? kLeastPieceBytes : 1 << 20;
constexpr std::int64_t kLeastBlockRows = 512;

// The work of a tile, in pairs times the bytes of a row. A GPU's neighbours of bits are slow to find in small pieces.
constexpr double kTileWork = kOnHost ? 0x1p28 : 0x1p41;
constexpr double kTileWorkOfBits = kOnHost ? 0x1p28 : 0x1p46;

// Loading a row and merging its result take about as long as this many of its pairs.
constexpr double kPairsForRow = kOnHost ? 0x1p15 : 0x1p18;

constexpr int kManyRanks = 16;

// So many of the host's threads merge a block's results while a GPU computes the next.
constexpr int kMergers = 8;

class PanelJob final : public Job {
 public:
  PanelJob(const Device& device, PanelRows rows, PanelReducer reducer, PanelLayout layout, bool spills, State identity)
      : device_(device),
        context_{.space = device.space(), .workspace = kOnHost ? nullptr : &workspace_},
        rows_(std::move(rows)),
        whole_(rows_.whole()),
        reducer_(std::move(reducer)),
        layout_(layout),
        grid_(layout, whole_.queries ? whole_.queries->count() : 0, whole_.input.count(),
              kPieceBytesInPanels / (reducer_.row_bytes + 4) + 1),
        spills_(spills && reducer_.row_bytes > 0),
        identity_(std::move(identity)) {
    const Comparison largest = rows_.stand_in(grid_.block(0));
    const auto row_bytes = static_cast<double>(largest.input.bytes()) / static_cast<double>(largest.input.count());
    const double tile_work = whole_.input.has_points() || whole_.input.has_slots() ? kTileWork : kTileWorkOfBits;
    block_tiles_ = static_cast<std::int64_t>(static_cast<double>(largest.pairs()) * (row_bytes + 16) / tile_work) + 1;
  }
  PanelJob(const PanelJob&) = delete;
  PanelJob& operator=(const PanelJob&) = delete;
  ~PanelJob() override { stop_reading_ahead(); }

  Needs needs() const override {
    // A piece is held in several forms while it is merged, sent or written as text.
    constexpr std::int64_t kPiecesHeld = kOnHost ? 16 : 4 * kMergers;
    const Comparison block = rows_.stand_in(grid_.block(0));
    Needs needs = reducer_.make_job(context_, block)->needs();
    const std::int64_t rows = block.input.count() + (block.queries ? block.queries->count() : 0);
    const std::int64_t pieces = kPiecesHeld * std::max(kLeastPieceBytes, grid_.pieces().size * reducer_.row_bytes);
    const Needs fold = spills_ ? Needs{} : reducer_.fold_needs;
    const std::int64_t on_device = block.input.bytes() + (block.queries ? block.queries->bytes() : 0) + fold.device +
                                   (skips_repeats() || whole_.groups.size() > 0 ? 8 * rows : 0);
    const std::int64_t merging = spills_ ? block.rows().count() * (reducer_.row_bytes + 4) : 0;
    needs.host += pieces + (kOnHost ? on_device : fold.host + merging);
    needs.device += kOnHost ? 0 : on_device + pieces;
    needs.output = reducer_.fold_needs.output;
    return needs;
  }

  void load() override {
    const auto make = [this](RowRange rows, bool will_finish) {
      return reducer_.make_fold(rows, will_finish, [&] { return own_scores(rows); });
    };
    if (!spills_) {
      fold_ = make({0, whole_.rows().count()}, true);
    } else {
      fold_ = std::make_unique<SpilledFold>(grid_.pieces(), reducer_.row_bytes, make, reducer_.merge);
    }
  }

  Plan plan() override {
    return {.tiles = grid_.blocks() * block_tiles_,
            .first_batch = kOnHost ? device_.concurrency() : 1,
            .pairs = static_cast<std::uint64_t>(whole_.pairs()),
            .kernel = "in " + layout_.name(),
            .warms_up = true,
            .block_tiles = block_tiles_};
  }

  // The first block's tiling stands for that of all.
  State identity() override {
    open(0);
    State identity = identity_;
    if (job_) identity.merge(job_->identity());
    identity[layout_.name()] = Array::scalar(block_tiles_);
    return identity;
  }

  bool is_exact() const override { return true; }

  void run(Tiles batch, Sink* /*sink*/) override {
    while (batch.count() > 0) {
      open(batch.first / block_tiles_);
      const std::int64_t first = batch.first % block_tiles_;
      const std::int64_t count = std::min(batch.count(), block_tiles_ - first);
      batch.first += count;
      if (!job_) continue;
      const Tiles all{0, own_plan_.tiles};
      const Tiles own{share_of(*job_, all, first, block_tiles_).first,
                      share_of(*job_, all, first + count - 1, block_tiles_).end};
      if (own.count() > 0 && !has_news_ && reducer_.bound) bound_block();
      if (own.count() > 0) in_whole_rows([&] { job_->run(own, nullptr); });
      has_news_ = has_news_ || own.count() > 0;
      tiles_run_ += count;
    }
  }

  void flush() override {
    hand_over();
    finish_merging();
  }

  Fold& fold() override { return *fold_; }
  std::optional<std::uint64_t> pairs_evaluated() const override { return earlier_pairs_ + pairs_in_block(); }
  RowFold* row_fold() override { return dynamic_cast<RowFold*>(fold_.get()); }

 private:
  bool skips_repeats() const { return !whole_.queries && !reducer_.takes_repeats; }

  // Repeated ones too.
  std::uint64_t pairs_in_block() const {
    if (!job_) return 0;
    const double share = static_cast<double>(tiles_run_) / static_cast<double>(block_tiles_);
    return job_->pairs_evaluated().value_or(std::llround(share * static_cast<double>(own_plan_.pairs)));
  }

  void open(std::int64_t number) {
    if (number == open_) return;
    hand_over();
    earlier_pairs_ += pairs_in_block();
    tiles_run_ = 0;
    job_.reset();
    stop_reading_ahead();
    open_ = number;
    const PanelBlock last = std::exchange(block_, grid_.block(number));
    if (last.rows.rows() != block_.rows.rows() || last.columns.rows() != block_.columns.rows()) {
      finish_merging();
      workspace_.release();
    }
    if (block_.rows.rows() == 0 || block_.columns.rows() < (whole_.queries ? 1 : 2)) return;

    Comparison comparison = rows_.load(block_);
    if (block_.repeats && skips_repeats()) {
      std::vector<std::int64_t> panels(block_.rows.rows());
      for (std::uint32_t place = 0; place < panels.size(); ++place) panels[place] = block_.rows.panel_at(place);
      comparison.groups = Array(std::move(panels));
    }
    if (number + 1 < grid_.blocks()) {
      reader_ =
          std::async(std::launch::async, [this, next = grid_.block(number + 1)] { rows_.read_ahead(next, stops_); });
    }
    job_ = reducer_.make_job(context_, comparison);
    job_->load();
    in_whole_rows([&] { own_plan_ = job_->plan(); });
  }

  void hand_over() {
    if (!std::exchange(has_news_, false)) return;
    job_->flush();
    finish_merging();
    const auto take = [this](const State& saved, const PanelBlock& block) {
      if (!saved.empty()) fold_->absorb(reducer_.renumber(saved, block));
    };
    const RowPieces pieces{block_.rows.rows(), grid_.pieces().size};
    if (spills_ && !kOnHost) {
      const State saved = job_->fold().save();
      for (int first = 0; first < kMergers; ++first) {
        mergers_.push_back(std::async(std::launch::async, [=, block = block_] {
          for (std::int64_t n = first; n < pieces.count(); n += kMergers) take(rows_within(saved, pieces[n]), block);
        }));
      }
    } else if (reducer_.row_bytes > 0) {
      for (std::int64_t n = 0; n < pieces.count(); ++n) take(job_->row_fold()->save_rows(pieces[n]), block_);
    } else {
      take(job_->fold().save(), block_);
    }
    job_->fold().clear();
  }

  void finish_merging() {
    for (std::future<void>& merger : std::exchange(mergers_, {})) merger.get();
  }

  void bound_block() {
    const RowPieces& pieces = grid_.pieces();
    for (std::int64_t place = 0; place < block_.rows.rows(); place += pieces.size) {
      const std::int64_t row = block_.rows.row_at(place);
      const State saved = row_fold()->save_rows(pieces[row / pieces.size]);
      if (!saved.empty()) job_->fold().absorb(reducer_.bound(saved, block_, place - row));
    }
  }

  void stop_reading_ahead() {
    stops_ = true;
    reader_ = {};
    stops_ = false;
  }

  // A block's job names a row that it refuses by its place.
  void in_whole_rows(const std::function<void()>& step) const try { step(); } catch (const Error& error) {
    unsigned place = 0;
    int length = 0;
    if (std::sscanf(error.what(), "row %10u%n", &place, &length) != 1) throw;
    const std::string_view rest = error.what() + length;
    refuse("row {}{}", (rest.starts_with(" of the queries") ? block_.rows : block_.columns).row_at(place), rest);
  }

  Array own_scores(RowRange rows) const {
    const RowPieces& pieces = grid_.pieces();
    Array scores = device_.allocate("search::own_scores", Type::u64, rows.count());
    for (std::int64_t row = rows.first; row < rows.end; row += pieces.size) {
      const PanelList piece{pieces, {row / pieces.size}};
      const std::unique_ptr<PairSource> source = make_source(device_, rows_.load({piece, piece}), RowCounts{});
      source->load();
      const std::int64_t count = std::min(pieces.size, rows.end - row);
      device_.copy(scores.slice(row - rows.first, count), source->own_scores().slice(0, count));
      device_.fence();
    }
    return scores;
  }

  Device device_;
  Workspace workspace_;  // spares a GPU's blocks of one size their allocations
  Context context_;
  PanelRows rows_;
  const Comparison& whole_;
  PanelReducer reducer_;
  PanelLayout layout_;
  PanelGrid grid_;
  bool spills_;
  State identity_;
  std::int64_t block_tiles_ = 1;
  std::unique_ptr<Fold> fold_;

  std::int64_t open_ = -1;
  PanelBlock block_;
  std::unique_ptr<Job> job_;  // null where the block has no pairs
  Plan own_plan_;
  std::int64_t tiles_run_ = 0;
  std::uint64_t earlier_pairs_ = 0;
  bool has_news_ = false;  // that the fold of the whole lacks

  std::atomic<bool> stops_ = false;
  std::future<void> reader_;
  std::vector<std::future<void>> mergers_;
};

// A tree or an index does little work for each row, which every block repeats.
bool meets_most_pairs(const Comparison& comparison) {
  return comparison.input.has_points() ? comparison.width() > points::kMostTreeDimensions : !comparison.max_distance;
}

// More panels repeat fewer pairs, but each row is loaded and merged more often.
PanelLayout plane_for(const Comparison& comparison, int blocks, const std::function<bool(PanelLayout)>& fits) {
  constexpr double kEnough = 13;
  const std::int64_t rows = comparison.input.count();
  const double quickest = std::min(std::sqrt(static_cast<double>(rows) / (2 * kPairsForRow)), kEnough);
  std::int64_t q = next_prime(meets_most_pairs(comparison) ? std::llround(quickest) : 2);
  const auto may_grow = [&] { return rows / next_prime(q + 1) >= std::max(kLeastBlockRows, 16 * q); };
  while (may_grow() && (q * q + q < blocks || !fits({q, q}))) q = next_prime(q + 1);
  return {q, q};
}

// Each step cuts the side that frees more memory.
PanelLayout rectangle_for(const Comparison& comparison, int blocks, const std::function<bool(PanelLayout)>& fits,
                          const std::function<std::int64_t(PanelLayout)>& bytes) {
  const auto more = [](std::int64_t panels) { return panels + panels / 4 + 1; };
  PanelLayout layout;
  while (layout.down * layout.across < blocks || !fits(layout)) {
    const PanelLayout taller{more(layout.down), layout.across};
    const PanelLayout wider{layout.down, more(layout.across)};
    const bool may_be_taller = comparison.rows().count() / taller.down >= kLeastBlockRows / 8;
    const bool may_be_wider = comparison.input.count() / wider.across >= kLeastBlockRows;
    if (!may_be_taller && !may_be_wider) break;
    layout = may_be_taller && (!may_be_wider || bytes(taller) < bytes(wider)) ? taller : wider;
  }
  return layout;
}

// A rank's rows must be worth sparing, and its lists short against a block.
bool pays_on(int ranks, const Comparison& comparison, const PanelReducer& reducer) {
  constexpr std::int64_t kLeastBytes = 32 << 20;
  const std::int64_t bytes = comparison.input.bytes() + comparison.rows().count() * reducer.row_bytes;
  const double block_rows = static_cast<double>(comparison.input.count()) / std::sqrt(ranks);
  return ranks >= kManyRanks && reducer.suits_many_ranks && meets_most_pairs(comparison) && bytes >= kLeastBytes &&
         block_rows >= 16 * static_cast<double>(reducer.row_bytes);
}

}  // namespace

std::unique_ptr<Job> make_panel_job(const Device& device, const Comparison& comparison, const State& options,
                                    const PanelReducer& reducer, Ranks& ranks, const PanelOptions& panels) {
  const bool groups_are_taken = !comparison.queries && !reducer.takes_repeats && comparison.groups.size() > 0;
  if (comparison.formula || groups_are_taken || comparison.pairs() < kLeastBlockRows) return nullptr;
  if (panels.must_pay && !pays_on(ranks.size(), comparison, reducer)) return nullptr;

  const PanelRows rows(Device(device.space()), comparison, panels.is_mapped);
  const auto needs = [&](PanelLayout layout) {
    return PanelJob(device, rows, reducer, layout, panels.spills, {}).needs();
  };
  const auto fits = [&](PanelLayout layout) {
    const Needs needed = needs(layout);
    return needed.host <= panels.room.host && needed.device <= panels.room.device;
  };
  const auto bytes = [&](PanelLayout layout) { return kOnHost ? needs(layout).host : needs(layout).device; };
  PanelLayout layout;
  ranks.agree([&] {
    const int blocks = panels.spreads ? ranks.size() - ranks.size() / 8 : 1;
    layout = panels.layout        ? *panels.layout
             : comparison.queries ? rectangle_for(comparison, blocks, fits, bytes)
                                  : plane_for(comparison, blocks, fits);
  });
  // Ranks may differ in their room and their threads.
  layout = std::ranges::max(ranks.gather(layout), {}, [](PanelLayout one) { return one.down * one.across; });

  State identity = options;
  if (panels.has_identity) {
    const auto add_checksum = [&](const char* name, const Array& array) {
      if (array.size() > 0) identity[name] = Array::scalar(checksum(device.download(array)));
    };
    identity["all rows"] = rows.checksum(ranks);
    add_checksum("groups", comparison.groups);
    add_checksum("groups of the queries", comparison.query_groups);
    add_checksum("skipped pairs", comparison.skip);
  }
  return std::make_unique<PanelJob>(device, rows, reducer, layout, panels.spills, std::move(identity));
}

Array rows_at(const Array& places, const PanelList& list) {
  std::vector<RowNumber> rows(places.size());
  std::ranges::transform(places.as<const RowNumber>(), rows.begin(),
                         [&](RowNumber place) { return list.row_at(place); });
  return Array(std::move(rows));
}

}  // namespace everypair::detail
