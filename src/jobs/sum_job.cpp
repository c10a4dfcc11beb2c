// A pair sum's tiles are those of the grid, then runs of listed pairs. A batch writes its partial results to scratch
// memory of bounded size, from which the fold gathers them.
#include "everypair/jobs/sum_job.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "everypair/core/fail.hpp"
#include "everypair/exec/threads.hpp"
#include "everypair/jobs/sum_fold.hpp"
#include "everypair/kernels/sum/terms.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kSumScratchBytes = std::int64_t{384} << 20;
constexpr std::int64_t kPairsPerListTile = 4096;
constexpr std::int64_t kMostListedAtOnce = 64 * kPairsPerListTile;
constexpr std::int64_t kPairsPerThread = 256;

// Smaller tiles for small problems, so that there are enough to go round. The problem alone decides.
int tile_side(const SumProblem& problem) {
  const double pairs = static_cast<double>(problem.rows) * (problem.queries ? *problem.queries : problem.rows / 2);
  // Larger tiles leave less to fold. Only floats on a CPU need that, and have room for it in their bound on errors.
  const bool large = kOnHost && problem.kernel.real_bytes == 4;
  const double enough = kOnHost ? (large ? 48 : 128) : 3000;
  int side = large ? 2048 : 1024;
  while (side > kBandRows && pairs < enough * side * side) side /= 2;
  return side;
}

// The terms in the kernel's layout, on the device.
template <class Real>
Array pack_terms(const Device& device, TermLayout layout, const std::vector<Array>& terms, std::int64_t rows) {
  const auto count = static_cast<int>(terms.size());
  const std::int64_t size = padded_rows(rows) * layout.padded(count);
  const auto packer = [&](int term, const Array& values, Real* packed) {
    return PackTerm<Real>{layout, term, count, values.data_if<Real>(), values.size() - 1, packed};
  };
  const auto is_at_hand = [](const Array& term) { return kOnHost || term.place() == Place::host; };
  // In less time than the launches would take.
  if (rows <= (kOnHost ? 1 : 4) * kBandRows && std::ranges::all_of(terms, is_at_hand)) {
    const Array packed(type_of<Real>(), size);
    std::ranges::fill(packed.as<Real>(), 0);
    for (int term = 0; term < count; ++term) {
      const PackTerm<Real> pack = packer(term, terms[term], packed.data_if<Real>());
      for (std::int64_t row = 0; row < padded_rows(rows); ++row) pack(row);
    }
    return device.upload("sum::terms", packed);
  }
  const auto packed = device.zeros<Real>("sum::terms", size);
  for (int term = 0; term < count; ++term) {
    const Array values = device.upload("sum::term", terms[term]);
    device.for_each("sum::pack_term", padded_rows(rows), packer(term, values, packed.data()));
  }
  device.fence();
  return packed.array();
}

class SumJob final : public Job {
 public:
  SumJob(const Context& context, std::shared_ptr<const SumProblem> problem)
      : device_(device_of(context)),
        problem_(std::move(problem)),
        kernel_(problem_->kernel),
        options_(problem_->options),
        fold_(device_, {.rows = result_rows(*problem_),
                        .fields = problem_->fields,
                        .outputs = problem_->outputs,
                        .single = kernel_.real_bytes == 4,
                        .reduce = options_.reduce,
                        .mirror = options_.mirror,
                        .one_set = !problem_->queries,
                        .allow_nonfinite = options_.allow_nonfinite}) {
    work_.rows = result_rows(*problem_);
    work_.columns = problem_->rows;
    work_.side = tile_side(*problem_);
    const auto across = [&](std::int64_t rows) { return (rows + work_.side - 1) / work_.side; };
    work_.grid = problem_->queries ? TileGrid::rectangle(across(work_.rows), across(work_.columns))
                                   : TileGrid::triangle(across(work_.rows));
    grid_tiles_ = options_.only ? 0 : work_.grid.count();
    size_batches();
  }

  Needs needs() const override {
    const auto term_bytes = [&](int terms, std::int64_t rows) {
      return padded_rows(rows) * kernel_.layout.padded(terms) * kernel_.real_bytes;
    };
    const std::int64_t inputs = term_bytes(kernel_.row_terms, work_.rows) +
                                term_bytes(kernel_.column_terms, work_.columns) + 4 * std::ssize(options_.skip_same) +
                                8 * (std::ssize(options_.skip) + std::ssize(options_.skip_lower_index) + most_listed());
    Needs needs = fold_.needs(most_entries());
    needs.host += inputs + 8 * most_listed();
    (kOnHost ? needs.host : needs.device) += scratch_bytes() + (kOnHost ? 0 : inputs);
    return needs;
  }

  void load() override {
    functor_ = Array(Type::u8, kernel_.functor_bytes);
    std::ranges::fill(functor_.bytes(), std::byte{0});
    std::ranges::copy(problem_->functor.bytes(), functor_.bytes().begin());
    omissions_.emplace(*problem_);
    list_ = list_pairs(*problem_, *omissions_);
    scratch_ = device_.allocate("sum::partials", kernel_.real_bytes == 4 ? Type::f32 : Type::f64,
                                scratch_bytes() / kernel_.real_bytes);
    fold_.allocate(most_entries());

    work_.device = &device_;
    work_.functor = functor_.bytes().data();
    work_.code = kernel_.code;
    work_.row_terms = keep_packed(problem_->row_terms, work_.rows);
    work_.column_terms = keep_packed(problem_->column_terms, work_.columns);
    work_.omissions = omissions_->refer([&](const char* label, const Array& bytes) { return keep(label, bytes); });
    work_.partials = scratch_.data();
    work_.reduction.reduce = options_.reduce;
    if (options_.reduce != Reduce::sum) {
      work_.reduction.row_sign = options_.reduce == Reduce::min ? -1 : 1;
      work_.reduction.column_sign = work_.reduction.row_sign * (options_.mirror == Mirror::minus ? -1 : 1);
    }
    listed_ = static_cast<const ListedPair*>(keep("sum::listed_pairs", borrow_bytes(list_.pairs)));
  }

  Plan plan() override {
    const auto rows = static_cast<std::uint64_t>(problem_->rows);
    const std::uint64_t all = problem_->queries ? rows * *problem_->queries : rows * (rows - 1) / 2;
    const std::int64_t list_tiles = (std::ssize(list_.pairs) + kPairsPerListTile - 1) / kPairsPerListTile;
    return {.tiles = std::max<std::int64_t>(grid_tiles_ + list_tiles, 1),
            .first_batch = options_.only ? kMostListedAtOnce / kPairsPerListTile : first_batch_,
            .pairs = options_.only ? static_cast<std::uint64_t>(list_.distinct) : all,
            .kernel = kernel_.name};
  }

  double work_before(std::int64_t tile) const override {
    const auto across = [&](std::int64_t rows) { return static_cast<double>(rows) / work_.side; };
    const std::int64_t in_grid = std::min(tile, grid_tiles_);
    return work_.grid.area_before(in_grid, across(work_.rows), across(work_.columns)) +
           static_cast<double>(tile - in_grid);
  }

  State identity() override {
    const auto checksums = [&](const std::vector<Array>& terms) {
      std::vector<std::uint64_t> sums(terms.size());
      for (std::size_t k = 0; k < terms.size(); ++k) sums[k] = checksum(device_.download(terms[k]));
      return Array(std::move(sums));
    };
    State state = fold_.recipe();
    state.erase("allow_nonfinite");
    state.merge(State{{"formula", Array::text(problem_->formula)},
                      {"parameters", problem_->functor_sample.value_or(problem_->functor)},
                      {"input", checksums(problem_->column_terms)},
                      {problem_->queries ? "queries" : "input_rows", checksums(problem_->row_terms)},
                      {"input_size", Array::scalar(problem_->rows)},
                      {"self", Array::scalar<std::uint8_t>(options_.self)},
                      {"skip", borrow_bytes(options_.skip)},
                      {"skip_lower_index", borrow_bytes(options_.skip_lower_index)},
                      {"skip_same", borrow_bytes(options_.skip_same)},
                      {"drop", borrow_bytes(options_.drop)},
                      {"only", options_.only ? borrow_bytes(*options_.only) : Array::text("all")},
                      {"tiles", Array::text(fmt::format("{} {}", kernel_.name, work_.side))}});
    return state;
  }

  void run(Tiles batch, Sink* /*sink*/) override {
    const std::int64_t grid_end = std::min(batch.end, grid_tiles_);
    for (std::int64_t first = batch.first; first < grid_end; first += tiles_at_once_) {
      run_tiles(first, std::min(tiles_at_once_, grid_end - first));
    }
    const std::int64_t end = std::min((batch.end - grid_tiles_) * kPairsPerListTile, std::ssize(list_.pairs));
    std::int64_t first = std::max<std::int64_t>(batch.first - grid_tiles_, 0) * kPairsPerListTile;
    for (; first < end; first += listed_at_once_) run_listed(first, std::min(listed_at_once_, end - first));
  }

  Fold& fold() override { return fold_; }

  void check() override {
    if (options_.allow_nonfinite) return;
    const std::optional<std::int64_t> row = fold_.first_nonfinite_row();
    if (!row) return;
    const std::string_view advice = precision_advice(kernel_.real_bytes == 4);
    const std::string cure = fmt::format("leave it out, or pass --allow-nonfinite{}", advice);
    const std::optional<ListedPair> pair = first_nonfinite_pair(*row);
    if (!pair) refuse("the sum of row {} overflows, though each of its terms is finite{}", *row, advice);
    if (problem_->queries) refuse("the pair of query {} and row {} is not finite: {}", pair->i, pair->j, cure);
    if (pair->i == pair->j) refuse("the pair of row {} with itself is not finite: {}", pair->i, cure);
    refuse("the pair of rows {} and {} is not finite: {}", pair->j, pair->i, cure);
  }

 private:
  std::int64_t pair_bytes() const { return std::int64_t{2} * kernel_.channels * kernel_.real_bytes; }
  std::int64_t most_listed() const {
    return (options_.only ? std::ssize(*options_.only) : 0) + (options_.self ? problem_->rows : 0);
  }
  std::int64_t scratch_bytes() const { return std::max(tiles_at_once_ * work_.side, listed_at_once_) * pair_bytes(); }
  std::int64_t most_entries() const { return 2 * std::max(tiles_at_once_, std::min(listed_at_once_, most_listed())); }

  // A batch ends when its slowest thread or multiprocessor does, so it holds many tiles for each, and equally many.
  void size_batches() {
    constexpr std::int64_t kThreadsPerMultiprocessor = 2048;
    const std::int64_t threads = device_.concurrency();
    const std::int64_t wave = kOnHost ? threads : 12 * std::max<std::int64_t>(threads / kThreadsPerMultiprocessor, 1);
    const std::int64_t fit = std::min(kSumScratchBytes / (work_.side * pair_bytes()), (kOnHost ? 64 : 16) * wave);
    const std::int64_t even = fit > wave ? fit / wave * wave : fit;
    first_batch_ = kOnHost ? std::min(even, 8 * wave) : even;
    tiles_at_once_ = std::min(even, grid_tiles_);
    listed_at_once_ = std::min(std::max(most_listed(), problem_->rows), kMostListedAtOnce);
    listed_at_once_ = std::min(listed_at_once_, kSumScratchBytes / pair_bytes());
  }

  // Returns where the kernels find these bytes for as long as the job lasts.
  const void* keep(const char* label, const Array& bytes) {
    return inputs_.emplace_back(device_.upload(label, bytes)).data();
  }

  const void* keep_packed(const std::vector<Array>& terms, std::int64_t rows) {
    const auto pack = kernel_.real_bytes == 4 ? pack_terms<float> : pack_terms<double>;
    return inputs_.emplace_back(pack(device_, kernel_.layout, terms, rows)).data();
  }

  template <class Work>
  void launch(SumKernel::Loop<Work> loop, const Work& work, std::int64_t items, std::int64_t share) const {
    if (kernel_.launches) return loop(work, 0, items);
    if constexpr (kOnHost) {
      on_threads(device_, "sum::vector_loop", (items + share - 1) / share, [&](const auto& next) {
        for (std::int64_t first = next() * share; first < items; first = next() * share) {
          loop(work, first, std::min(first + share, items));
        }
      });
    }
  }

  void run_tiles(std::int64_t first, std::int64_t count) {
    work_.first_tile = first;
    launch(options_.reduce == Reduce::sum ? kernel_.sum_tiles : kernel_.other_tiles, work_, count, 1);
    // A GPU is busy with the tiles meanwhile.
    Partials partials{.values = scratch_.data(),
                      .channel_stride = work_.side,
                      .target_bits = std::countr_zero(static_cast<unsigned>(work_.side))};
    partials.entries.reserve(2 * count);
    const std::uint32_t size = kernel_.channels * work_.side;
    for (std::uint32_t k = 0; k < count; ++k) {
      const TilePlace place = work_.grid.place(first + k);
      partials.entries.push_back({static_cast<std::uint32_t>(place.row), 2 * k * size});
      if (problem_->queries) continue;
      partials.entries.push_back(
          {static_cast<std::uint32_t>(place.column), (2 * k + 1) * size | PartialsEntry::kColumn});
    }
    fold_.add(partials);
  }

  void evaluate_pairs(const ListedPair* pairs, std::int64_t count) const {
    launch(kernel_.list, ListWork{work_, pairs, count}, count, kPairsPerThread);
  }

  void run_listed(std::int64_t first, std::int64_t count) {
    evaluate_pairs(listed_ + first, count);
    Partials partials{.values = scratch_.data(), .channel_stride = count};
    const auto size = static_cast<std::uint32_t>(kernel_.channels * count);
    for (std::uint32_t k = 0; k < count; ++k) {
      const ListedPair pair = list_.pairs[first + k];
      const bool self = !problem_->queries && pair.i == pair.j;
      const bool one_sided = problem_->queries || (self && options_.reduce != Reduce::sum);
      const std::uint32_t source = self && !one_sided ? k | PartialsEntry::kHalf : k;
      partials.entries.push_back({pair.i, source});
      if (!one_sided) partials.entries.push_back({pair.j, (source + size) | PartialsEntry::kColumn});
    }
    fold_.add(partials);
  }

  // The pairs that give something to this row, in the order of the other row.
  std::vector<ListedPair> pairs_of(std::uint32_t row) const {
    std::vector<ListedPair> pairs;
    for (const ListedPair pair : list_.pairs) {
      if (pair.i == row || (!problem_->queries && pair.j == row)) pairs.push_back(pair);
    }
    for (std::uint32_t other = 0; !options_.only && other < problem_->rows; ++other) {
      const ListedPair pair = problem_->queries || row > other ? ListedPair{row, other} : ListedPair{other, row};
      if ((problem_->queries || other != row) && !omissions_->omits(pair)) pairs.push_back(pair);
    }
    return pairs;
  }

  std::optional<ListedPair> first_nonfinite_pair(std::uint32_t row) const {
    const std::vector<ListedPair> pairs = pairs_of(row);
    const Array bytes = borrow_bytes(pairs);
    const Array device_pairs = device_.upload("sum::suspect_pairs", bytes);
    for (std::int64_t first = 0; first < std::ssize(pairs); first += listed_at_once_) {
      const std::int64_t count = std::min(listed_at_once_, std::ssize(pairs) - first);
      evaluate_pairs(static_cast<const ListedPair*>(device_pairs.data()) + first, count);
      const Array values = device_.download(scratch_.slice(0, count * 2 * kernel_.channels));
      for (std::int64_t k = 0; k < count; ++k) {
        const int side = pairs[first + k].i == row ? 0 : kernel_.channels;
        for (int channel = side; channel < side + std::ssize(problem_->fields); ++channel) {
          if (is_nonfinite(real_at(values, channel * count + k), options_.reduce)) return pairs[first + k];
        }
      }
    }
    return std::nullopt;
  }

  Device device_;
  std::shared_ptr<const SumProblem> problem_;
  const SumKernel& kernel_;
  const SumOptions& options_;
  SumFold fold_;

  TileWork work_;
  std::int64_t grid_tiles_ = 0;
  std::int64_t first_batch_ = 0;
  std::int64_t tiles_at_once_ = 0;
  std::int64_t listed_at_once_ = 0;

  Array functor_;
  std::optional<OmissionLists> omissions_;
  PairList list_;
  const ListedPair* listed_ = nullptr;
  std::vector<Array> inputs_;
  Array scratch_;
};

}  // namespace

std::unique_ptr<Job> make_sum_job(const Context& context, std::shared_ptr<const SumProblem> problem) {
  validate(*problem);
  return std::make_unique<SumJob>(context, std::move(problem));
}

}  // namespace everypair::detail
