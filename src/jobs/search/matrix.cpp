// Every value, streamed in (i, j) order.
#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/search/stream.hpp"

namespace everypair::detail {
namespace {

// A CPU writes a block out while it is still in the last cache; a GPU wants few and long copies.
constexpr std::int64_t kMatrixBlockBytes = kOnHost ? 1 << 23 : 1 << 26;
// Fewer rows than this would not repay fetching the columns, so blocks may grow up to the second size to hold them.
constexpr std::int64_t kLeastMatrixRows = 64;
constexpr std::int64_t kMostMatrixBlockBytes = 1 << 27;
// Far past any disk, and low enough that sizes in bytes cannot overflow.
constexpr std::int64_t kMostMatrixValues = std::int64_t{1} << 58;

Shape matrix_shape(const Comparison& comparison, MatrixForm form, bool whole) {
  const Field value{scoring_of(comparison).value_field().name, form.type};
  const std::int64_t columns = comparison.input.count();
  const std::int64_t records = whole ? comparison.rows().count() * columns : comparison.pairs();
  if (records > kMostMatrixValues) refuse("a matrix of {} values fits no disk", records);
  if (form.long_form) return {Layout::records, pair_fields(value), records};
  return {whole ? Layout::matrix : Layout::condensed, {value}, records, columns};
}

// A source may hold a distance beside each similarity.
DenseValues largest_block(const Comparison& comparison, const Shape& shape) {
  const std::int64_t pair_bytes = record_bytes(shape) + (is_similarity(comparison.metric) ? 4 : 0);
  const std::int64_t for_rows = kLeastMatrixRows * comparison.input.count() * pair_bytes;
  const std::int64_t roomy = std::clamp(for_rows, kMatrixBlockBytes, kMostMatrixBlockBytes) / pair_bytes;
  const std::int64_t pairs = std::max(std::min(comparison.buffer.value_or(roomy), shape.records), PairWalk::kStep);
  return {{0, 1, 0, pairs}, nullptr, static_cast<int>(size_of(shape.fields.back().type))};
}

State matrix_options(const Shape& shape) {
  return {
      {"form", Array(std::vector<std::int64_t>{static_cast<std::int64_t>(shape.layout),
                                               static_cast<std::int64_t>(shape.fields.back().type), shape.records})}};
}

class MatrixJob final : public StreamJob {
 public:
  MatrixJob(const Context& context, const Comparison& comparison, const Shape& shape, bool square)
      : StreamJob(context, comparison, largest_block(comparison, shape), square, matrix_options(shape)),
        block_(largest_block(comparison, shape)) {
    shape_ = shape;
  }

  // Writing takes far longer than the engine allowed for.
  Plan plan() override {
    Plan plan = StreamJob::plan();
    plan.first_batch = std::max<std::int64_t>(capacity() / comparison_.input.count(), 1) * tiles_.pieces();
    return plan;
  }

  void run(Tiles batch, Sink* sink) override {
    for (PairWalk walk = tiles_.walk_of(batch); !walk.done();) {
      const Patch patch = walk.next(capacity());
      source_->run(Region::of(patch), DenseValues{patch, columns_.back().data(), block_.bytes});
      if (shape_.layout == Layout::records) {
        fill_patch(device_, "search::list_rows", patch,
                   ListRowNumbers{columns_[0].data_if<std::int64_t>(), columns_[1].data_if<std::int64_t>()});
      }
      write_columns(*sink, tiles_.pairs_before(patch.first_row, patch.first_column), patch.pairs());
      walk.pass(patch);
    }
  }

 private:
  std::int64_t capacity() const { return block_.patch.pairs(); }

  Needs own_needs() const override {
    const std::int64_t block = capacity() * record_bytes(shape_);
    return {.host = block, .device = block, .output = shape_.records * record_bytes(shape_)};
  }

  void allocate_own() override { allocate_columns(capacity()); }

  DenseValues block_;
};

}  // namespace

std::unique_ptr<Job> make_matrix_job(const Context& context, const Comparison& comparison, MatrixForm form) {
  if (comparison.has_skips()) refuse("a matrix holds every pair, so none can be skipped");
  const bool whole = form.square || !comparison.meets_each_pair_once();
  return std::make_unique<MatrixJob>(context, comparison, matrix_shape(comparison, form, whole), whole);
}

}  // namespace everypair::detail
