// Every value, streamed in (i, j) order.
#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/stream.hpp"
#include "everypair/kernels/bits/fold_steps.hpp"

namespace everypair::detail {
namespace {

// A CPU writes a block out while it is still in the last cache; a GPU wants few and long copies.
constexpr std::int64_t kMatrixBlockBytes = kOnHost ? 1 << 23 : 1 << 26;
// Fewer rows than this would not repay fetching the columns, so blocks may grow up to the second size to hold them.
constexpr std::int64_t kLeastMatrixRows = 64;
constexpr std::int64_t kMostMatrixBlockBytes = 1 << 27;
// Far past any disk, and low enough that sizes in bytes cannot overflow.
constexpr std::int64_t kMostMatrixValues = std::int64_t{1} << 58;

class MatrixJob final : public StreamJob {
 public:
  MatrixJob(const Context& context, const Comparison& comparison, MatrixForm form)
      : StreamJob(context, comparison, BitWork::distances, !comparison.queries && !form.square) {
    const Field value{value_field(comparison.metric).name, form.type};
    const std::int64_t records = pairs_before(search_.pairs().queries.rows, 0);
    if (records > kMostMatrixValues) refuse("a matrix of {} values fits no disk", records);
    if (form.long_form) {
      shape_ = {Layout::records, pair_fields(value), records};
    } else {
      const Layout layout = comparison.queries || form.square ? Layout::matrix : Layout::condensed;
      shape_ = {layout, {value}, records, search_.pairs().input.rows};
    }
  }

  Plan plan() override {
    if (is_tanimoto()) {
      weigh(search_.pairs().queries, row_weights_);
      if (!search_.pairs().one_set) weigh(search_.pairs().input, column_weights_);
    }
    // Writing takes far longer than the engine allowed for.
    Plan plan = StreamJob::plan();
    const std::int64_t rows = std::max<std::int64_t>(capacity() / search_.pairs().input.rows, 1);
    plan.first_batch = rows * pieces();
    return plan;
  }

  void run(Tiles batch, Sink* sink) override {
    const DenseDistances out = is_tanimoto()
                                   ? DenseDistances{distances_.data(), sizeof(std::int32_t)}
                                   : DenseDistances{columns_.back().data(), static_cast<int>(size_of(value_type()))};
    for (PairWalk walk = walk_of(batch); !walk.done();) {
      const Patch patch = walk.next(capacity());
      search_.engine().distances(patch, out);
      if (is_tanimoto() || is_long()) list(patch);
      write_columns(*sink, pairs_before(patch.first_row, patch.first_column), patch.pairs());
      walk.pass(patch);
    }
  }

 private:
  bool is_tanimoto() const { return search_.pairs().metric == Metric::tanimoto; }
  bool is_long() const { return shape_.layout == Layout::records; }
  Type value_type() const { return shape_.fields.back().type; }
  std::int64_t pair_bytes() const { return record_bytes() + (is_tanimoto() ? 4 : 0); }

  std::int64_t capacity() const {
    const std::int64_t for_rows = kLeastMatrixRows * search_.pairs().input.rows * pair_bytes();
    const std::int64_t roomy = std::clamp(for_rows, kMatrixBlockBytes, kMostMatrixBlockBytes) / pair_bytes();
    return std::max(std::min(search_.comparison().buffer.value_or(roomy), shape_.records), Patch::kColumnStep);
  }

  Needs own_needs() const override {
    const std::int64_t weights = is_tanimoto() ? 4 * (search_.pairs().queries.rows + search_.pairs().input.rows) : 0;
    return {.host = capacity() * record_bytes(),
            .device = capacity() * pair_bytes() + weights,
            .output = shape_.records * record_bytes()};
  }

  void allocate_own() override {
    allocate_columns(capacity());
    if (!is_tanimoto()) return;
    const BitPairs& pairs = search_.pairs();
    const Device& device = search_.device();
    distances_ = device.allocate<std::int32_t>("bits::distances", capacity());
    row_weights_ = device.allocate<std::int32_t>("bits::weights", pairs.queries.rows);
    column_weights_ = pairs.one_set ? row_weights_ : device.allocate<std::int32_t>("bits::weights", pairs.input.rows);
  }

  State options() const override {
    return {{"form", Array(std::vector<std::int64_t>{static_cast<std::int64_t>(shape_.layout),
                                                     static_cast<std::int64_t>(value_type()), shape_.records})}};
  }

  void weigh(const BitSide& side, const Buffer<std::int32_t>& weights) const {
    search_.device().for_each("bits::weigh", side.rows, WeighRows{side.bits, weights.data()});
  }

  void list(const Patch& patch) const {
    const ListPatch list{patch,
                         is_long() ? columns_[0].data_if<std::int64_t>() : nullptr,
                         is_long() ? columns_[1].data_if<std::int64_t>() : nullptr,
                         distances_.data(),
                         row_weights_.data(),
                         column_weights_.data(),
                         columns_.back().data_if<double>()};
    const auto teams = static_cast<int>((patch.end_row - patch.first_row) * list.teams_across());
    Kokkos::parallel_for("everypair::bits::list_patch",
                         ListPatch::Policy(search_.device().space(), teams, Kokkos::AUTO), list);
  }

  // Tanimoto alone: similarities follow from Hamming distances and weights.
  Buffer<std::int32_t> distances_;
  Buffer<std::int32_t> row_weights_;
  Buffer<std::int32_t> column_weights_;
};

}  // namespace

std::unique_ptr<Job> make_matrix_job(const Context& context, const Comparison& comparison, MatrixForm form) {
  return std::make_unique<MatrixJob>(context, comparison, form);
}

}  // namespace everypair::detail
