// A pair sum's tiles are those of the grid or of a spatial plan, and then runs of listed pairs.
#include "everypair/jobs/sum_job.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/files/job_record.hpp"
#include "everypair/jobs/sum/gradient_sweeps.hpp"
#include "everypair/jobs/sum/tiles.hpp"
#include "everypair/kernels/points/tree/box_tree.hpp"

namespace everypair::detail {
namespace {

class SumJob final : public Job {
 public:
  SumJob(const Context& context, std::shared_ptr<const SumProblem> problem)
      : device_(device_of(context)),
        problem_(std::move(problem)),
        options_(problem_->options),
        function_(device_, *problem_),
        fold_(device_, {.rows = result_rows(*problem_),
                        .fields = problem_->fields,
                        .outputs = problem_->outputs,
                        .bare_outputs = problem_->bare_outputs,
                        .single = kernel().real_bytes == 4,
                        .reduce = options_.reduce,
                        .mirror = options_.mirror,
                        .one_set = !problem_->queries,
                        .allow_nonfinite = options_.allow_nonfinite}) {
    if (!options_.only) {
      parts_.push_back({problem_->frame ? make_near_tiles(device_, *problem_) : make_grid_tiles(function_, *problem_)});
    }
    if (options_.only || options_.self) parts_.push_back({make_listed_tiles(function_, *problem_)});
    if (problem_->valued) parts_.push_back({make_valued_tiles(device_, *problem_)});
  }

  Needs needs() const override {
    Needs needs = fold_.needs(most_entries());
    std::int64_t on_device = function_.term_bytes();
    for (const Part& part : parts_) on_device += part.tiles->device_bytes();
    needs.host += omission_bytes(*problem_) + (options_.only ? 16 * std::ssize(*options_.only) : 0);
    (kOnHost ? needs.host : needs.device) += on_device;
    return needs;
  }

  void load() override {
    omissions_.emplace(*problem_);
    fold_.allocate(most_entries());
    for (const Part& part : parts_) part.tiles->load(*omissions_);
  }

  Plan plan() override {
    Plan whole;
    tiles_ = 0;
    for (Part& part : parts_) {
      const Plan own = part.tiles->plan();
      if (&part == &parts_.front()) whole = own;
      part.first = tiles_;
      tiles_ += part.count = own.tiles;
    }
    const auto rows = static_cast<std::uint64_t>(problem_->rows);
    if (!options_.only) whole.pairs = problem_->queries ? rows * *problem_->queries : rows * (rows - 1) / 2;
    whole.tiles = std::max<std::int64_t>(tiles_, 1);
    whole.kernel = std::string(kernel().name) + (problem_->frame ? "-near" : "");
    return whole;
  }

  // A job with no pair still has one tile.
  double work_before(std::int64_t tile) const override {
    auto work = static_cast<double>(std::max<std::int64_t>(tile - tiles_, 0));
    for (const Part& part : parts_) work += part.tiles->work_before(part.own_number(tile));
    return work;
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
                      {"tiles", Array::text(fmt::format("{} {}", kernel().name, grid_side(*problem_)))}});
    if (problem_->frame) state[kTilePlanName] = Array::text(points::kTreeOrder);
    if (kernel().split != nullptr) state[kTilePlanName] = Array::text("on tensor cores");
    const ProductTerms& products = problem_->products;
    if (!products.weights.empty()) state["times"] = checksums(products.weights);
    if (!products.row_positions.empty()) {
      state[kTilePlanName] = Array::text("products of positions");
      state["positions"] = Array(
          std::vector{checksum(checksums(products.row_positions)), checksum(checksums(products.column_positions))});
    }
    if (const SumProblem* const valued = problem_->valued.get()) {
      const std::uint64_t values =
          checksum(checksums(valued->column_terms).bytes(), checksum(checksums(valued->row_terms)));
      state["pair values"] = Array(std::vector{values, checksum(valued->functor_sample.value_or(valued->functor)),
                                               checksum(Array::text(valued->formula))});
    }
    return state;
  }

  void run(Tiles batch, Sink* /*sink*/) override {
    for (const Part& part : parts_) {
      const Tiles own{part.own_number(batch.first), part.own_number(batch.end)};
      if (own.count() > 0) part.tiles->run(own, fold_);
    }
  }

  Fold& fold() override { return fold_; }
  std::optional<std::uint64_t> pairs_evaluated() const override { return parts_.front().tiles->pairs_evaluated(); }

  void check() override {
    if (options_.allow_nonfinite) return;
    const std::optional<std::int64_t> row = fold_.first_nonfinite_row();
    if (!row) return;
    const std::string_view advice = precision_advice(kernel().real_bytes == 4);
    const std::string cure = fmt::format("leave it out, or pass --allow-nonfinite{}", advice);
    const std::optional<ListedPair> pair = first_nonfinite_pair(function_, *problem_, *omissions_, *row);
    if (!pair) refuse("the sum of row {} overflows, though each of its terms is finite{}", *row, advice);
    if (problem_->queries) refuse("the pair of query {} and row {} is not finite: {}", pair->i, pair->j, cure);
    if (pair->i == pair->j) refuse("the pair of row {} with itself is not finite: {}", pair->i, cure);
    refuse("the pair of rows {} and {} is not finite: {}", pair->j, pair->i, cure);
  }

 private:
  struct Part {
    std::unique_ptr<SumTiles> tiles;
    std::int64_t first = 0;
    std::int64_t count = 0;

    std::int64_t own_number(std::int64_t tile) const { return std::clamp<std::int64_t>(tile - first, 0, count); }
  };

  const SumKernel& kernel() const { return problem_->kernel; }

  std::int64_t most_entries() const {
    std::int64_t most = 0;
    for (const Part& part : parts_) most = std::max(most, part.tiles->most_entries());
    return most;
  }

  Device device_;
  std::shared_ptr<const SumProblem> problem_;
  const SumOptions& options_;
  LoadedFunction function_;
  SumFold fold_;
  std::optional<OmissionLists> omissions_;
  std::vector<Part> parts_;
  std::int64_t tiles_ = 0;
};

}  // namespace

std::unique_ptr<Job> make_sum_job(const Context& context, std::shared_ptr<const SumProblem> problem) {
  validate(*problem);
  auto job = std::make_unique<SumJob>(context, problem);
  if (!problem->gradient) return job;
  return with_gradient_sweeps(context, std::move(job), std::move(problem));
}

}  // namespace everypair::detail
