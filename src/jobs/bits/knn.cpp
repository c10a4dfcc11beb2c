// Each row's K nearest.
#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/bit_job.hpp"
#include "everypair/kernels/bits/fold_steps.hpp"

namespace everypair::detail {
namespace {

// Far past any memory, and low enough that sizes in bytes cannot overflow.
constexpr std::int64_t kMostNeighbours = std::int64_t{1} << 56;

struct NeighbourSizes {
  Metric metric;
  std::int64_t width;  // as users know it
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t k;     // as asked for
  std::int64_t kept;  // no more than can exist
};

class NeighbourFold final : public Fold {
 public:
  NeighbourFold(const Device& device, const NeighbourSizes& sizes)
      : device_(device),
        sizes_(sizes),
        scale_(sizes.metric, sizes.width),
        keys_(device_.allocate<NeighbourKey>("bits::neighbours", sizes.rows * sizes.kept)),
        locks_(device_.zeros<int>("bits::locks", sizes.rows)),
        j_(device_.allocate("bits::neighbour_rows", Type::i64, sizes.rows * sizes.k)),
        values_(device_.allocate("bits::neighbour_values", value_field(sizes.metric).type, sizes.rows * sizes.k)) {
    clear();
  }

  NeighbourLists lists() const { return {keys_.data(), sizes_.kept, locks_.data()}; }

  State recipe() const override {
    return {{"kind", Array::text("neighbours")},    {"metric", metric_array(sizes_.metric)},
            {"width", Array::scalar(sizes_.width)}, {"rows", Array::scalar(sizes_.rows)},
            {"k", Array::scalar(sizes_.k)},         {"columns", Array::scalar(sizes_.columns)},
            {"kept", Array::scalar(sizes_.kept)}};
  }

  State save() override {
    const Array all = device_.download(keys_.array());
    const auto list = [&](std::int64_t row) { return all.as<NeighbourKey>().subspan(row * sizes_.kept, sizes_.kept); };
    std::vector<RowNumber> rows;
    for (RowNumber row = 0; row < sizes_.rows; ++row) {
      const auto keys = list(row);
      if (std::any_of(keys.begin(), keys.end(), [](NeighbourKey key) { return key != kNoNeighbour; })) {
        rows.push_back(row);
      }
    }
    if (std::ssize(rows) == sizes_.rows) return {{"places", Array(std::move(rows))}, {"keys", all}};
    const Array touched(Type::u64, std::ssize(rows) * sizes_.kept);
    NeighbourKey* next = touched.as<NeighbourKey>().data();
    for (const RowNumber row : rows) next = std::copy_n(list(row).data(), sizes_.kept, next);
    return {{"places", Array(std::move(rows))}, {"keys", touched}};
  }

  void absorb(const State& saved) override {
    const Array& places = saved_places(saved, sizes_.rows);
    const Array& keys = entry(saved, "keys", places.size() * sizes_.kept);
    const Score worst = scale_.score({static_cast<std::uint32_t>(sizes_.width), 0});
    for (const NeighbourKey key : keys.as<const NeighbourKey>()) {
      if (key != kNoNeighbour && (scale_.row_of(key) >= sizes_.columns || scale_.score_of(key) > worst)) {
        refuse("the saved state has a neighbour that cannot be");
      }
    }
    const Array rows = device_.upload("bits::saved_rows", places);
    const Array offers = device_.upload("bits::saved_neighbours", keys);
    device_.for_each("bits::absorb_neighbours", places.size(),
                     AbsorbNeighbours{lists(), rows.data_if<RowNumber>(), offers.data_if<NeighbourKey>()});
    device_.fence();
  }

  void clear() override {
    static_assert(kNoNeighbour == ~NeighbourKey{0});
    device_.clear(keys_, 0xFF);
  }

  void finish() override {
    device_.for_each("bits::sort_neighbours", sizes_.rows, SortNeighbours{lists()});
    device_.for_each(
        "bits::list_neighbours", sizes_.rows * sizes_.k,
        ListNeighbours{lists(), scale_, sizes_.k, static_cast<std::int32_t>(sizes_.width), j_.data_if<std::int64_t>(),
                       values_.data_if<std::int32_t>(), values_.data_if<double>()});
    device_.fence();
  }

  Result result() override {
    const std::int64_t records = sizes_.rows * sizes_.k;
    return {{Layout::neighbours, {{"j", Type::i64, Role::input_row}, value_field(sizes_.metric)}, records, sizes_.k},
            {j_, values_}};
  }

 private:
  Device device_;
  NeighbourSizes sizes_;
  ScoreScale scale_;
  Buffer<NeighbourKey> keys_;
  Buffer<int> locks_;
  Array j_;
  Array values_;
};

class KnnJob final : public BitJob {
 public:
  KnnJob(const Context& context, const Comparison& comparison, const NeighbourSizes& sizes)
      : BitJob(context, comparison, BitWork::neighbours, sizes.kept), sizes_(sizes) {}

  Plan plan() override {
    Plan plan = BitJob::plan();
    plan.warms_up = true;
    return plan;
  }

  void run(Tiles batch, Sink* /*sink*/) override {
    search_.engine().neighbours(batch, fold_->lists());
    search_.device().fence();
  }

  Fold& fold() override { return *fold_; }

 private:
  Needs own_needs() const override {
    const auto record = static_cast<std::int64_t>(8 + size_of(value_field(sizes_.metric).type));
    const std::int64_t output = sizes_.rows * sizes_.k * record;
    return {.host = output, .device = sizes_.rows * (8 * sizes_.kept + 4) + output, .output = output};
  }

  void allocate_own() override { fold_ = std::make_unique<NeighbourFold>(search_.device(), sizes_); }
  State options() const override { return {{"k", Array::scalar(sizes_.k)}}; }

  NeighbourSizes sizes_;
  std::unique_ptr<NeighbourFold> fold_;
};

}  // namespace

std::unique_ptr<Job> make_knn_job(const Context& context, const Comparison& comparison, std::int64_t k) {
  const std::int64_t rows = comparison.rows().bits.rows;
  if (k < 1) refuse("k must be at least 1, not {}", k);
  if (rows > kMostNeighbours / k) refuse("{} neighbours for each of {} rows fit no memory", k, rows);
  const std::int64_t kept = std::min(k, std::max<std::int64_t>(comparison.partners(), 1));
  const NeighbourSizes sizes{comparison.metric, comparison.width(), rows, comparison.input.bits.rows, k, kept};
  return std::make_unique<KnnJob>(context, comparison, sizes);
}

std::unique_ptr<Fold> restore_neighbours(const Device& device, const State& recipe) {
  NeighbourSizes sizes{saved_metric(recipe), saved_number(recipe, "width", 1, kMostBitWidth),
                       saved_number(recipe, "rows", 1, kMostBitRows), saved_number(recipe, "columns", 1, kMostBitRows)};
  sizes.k = saved_number(recipe, "k", 1, kMostNeighbours / sizes.rows);
  sizes.kept = saved_number(recipe, "kept", 1, std::min(sizes.k, sizes.columns));
  return std::make_unique<NeighbourFold>(device, sizes);
}

}  // namespace everypair::detail
