// The pair source of bit vectors and sequences: it brings the rows and the skips to the device, and chooses the engine.
#include "everypair/jobs/bits/source.hpp"

#include "everypair/files/job_record.hpp"
#include "everypair/jobs/bits/by_weight.hpp"
#include "everypair/jobs/bits/comparison.hpp"
#include "everypair/jobs/search/skip_arrays.hpp"
#include "everypair/kernels/bits/portable.hpp"
#include "everypair/kernels/bits/whole_rows.hpp"

namespace everypair::detail {

namespace {

struct PreparedBits final : PreparedInput {
  Metric metric;
  BitRows given;  // by which the input is known again
  BitSet on_device;
  std::shared_ptr<const PackedInput> packed;
  std::shared_ptr<const OrderedRows> by_weight;  // for a similarity

  bool serves(const Comparison& comparison) const {
    const BitRows& bits = comparison.input.bit_set().bits;
    return comparison.metric == metric && bits.words.data() == given.words.data() && bits.rows == given.rows &&
           bits.width == given.width;
  }
};

std::shared_ptr<const PreparedBits> prepared_bits(const Comparison& comparison) {
  auto prepared = std::dynamic_pointer_cast<const PreparedBits>(comparison.prepared);
  return prepared && prepared->serves(comparison) ? prepared : nullptr;
}

// Ordering a row takes a tenth as long as comparing it with this many, so both sides need as many rows.
constexpr std::int64_t kLeastRowsToOrder = kOnHost ? 1 << 12 : 1 << 18;

// Points the side at the copy.
BitSet upload_side(const Device& device, BitSet set, BitSide& side) {
  for (auto [plane, rows] :
       {std::pair{&set.bits, &side.bits}, {&set.known, &side.known}, {&set.known_elsewhere, &side.known_elsewhere}}) {
    if (plane->words.size() == 0) continue;
    plane->words = device.upload("bits::rows", plane->words);
    rows->data = plane->words.data_if<std::uint64_t>();
  }
  return set;
}

std::int64_t uploaded_bytes(const BitSet& set) {
  return kOnHost || set.bits.words.place() == Place::device ? 0 : set.bytes();
}

Array set_identity(const Device& device, const BitSet& set) {
  const auto sum_of = [&](const BitRows& plane) { return checksum(device.download(plane.words)); };
  return Array(std::vector<std::uint64_t>{
      static_cast<std::uint64_t>(set.bits.rows), static_cast<std::uint64_t>(set.bits.width),
      static_cast<std::uint64_t>(set.sites), sum_of(set.bits), sum_of(set.known), sum_of(set.known_elsewhere)});
}

// A similarity follows from the Hamming distance and the two weights.
template <class Similarity>
struct FillSimilarities {
  Similarity similarity;
  ScoreScale scale;
  const std::uint32_t* row_weights;
  const std::uint32_t* column_weights;
  const std::uint32_t* distances;
  double* values;

  KOKKOS_FUNCTION void operator()(std::int64_t place, std::int64_t i, std::int64_t j) const {
    const std::uint32_t both = (row_weights[i] + column_weights[j] - distances[place]) / 2;
    const Fraction fraction = similarity.fraction({both, row_weights[i] - both, column_weights[j] - both});
    values[place] = Similarity::kSquared ? scale.similarity(fraction) : fraction.value();
  }
};

class BitSource final : public PairSource {
 public:
  BitSource(const Device& device, const Comparison& comparison, const Reducer& kind)
      : device_(device),
        comparison_(comparison),
        pairs_(describe_pairs(comparison)),
        skips_(comparison),
        prepared_(prepared_bits(comparison)),
        make_engine_(comparison.portable ? make_portable_engine : make_tuned_engine),
        setup_{device, pairs_, kind, prepared_ ? prepared_->packed : nullptr,
               comparison.skipping != TileSkipping::never} {
    pairs_.skips = skips_.view();
    if (auto* const dense = std::get_if<DenseValues>(&setup_.kind); dense != nullptr && dense->bytes == 8) {
      dense->bytes = sizeof(std::uint32_t);
      dense_pairs_ = dense->patch.pairs();
    }
    engine_ = make_engine_(setup_);
  }

  Score max_score() const override { return pairs_.max_score; }

  std::int64_t bytes() const override {
    const std::int64_t rows = pairs_.queries.rows + pairs_.input.rows;
    const std::int64_t ordered =
        may_order() ? comparison_.input.bytes() + (comparison_.queries ? comparison_.queries->bytes() : 0) + 12 * rows
                    : 0;
    return engine_->bytes() + skips_.bytes() + ordered + 4 * dense_pairs_ +
           (pairs_.scale.has_fractions() ? 4 * rows : 0) + uploaded_bytes(comparison_.input.bit_set()) +
           (comparison_.queries ? uploaded_bytes(comparison_.queries->bit_set()) : 0);
  }

  void load() override {
    input_ = upload_side(device_, prepared_ ? prepared_->on_device : comparison_.input.bit_set(), pairs_.input);
    queries_ = upload_side(device_, comparison_.queries ? comparison_.queries->bit_set() : input_, pairs_.queries);
    skips_.upload(device_);
    pairs_.skips = skips_.view();
    if (pairs_.scale.has_fractions())
      query_weights_ = device_.allocate<std::uint32_t>("bits::weights", pairs_.queries.rows);
    if (dense_pairs_ > 0) distances_ = device_.allocate<std::uint32_t>("bits::distances", dense_pairs_);
    engine_->load();
  }

  EnginePlan plan() override {
    if (pairs_.scale.has_fractions()) {
      device_.for_each("bits::weigh", pairs_.queries.rows, WeighRows{pairs_.queries.bits, query_weights_.data()});
      pairs_.queries.weights = query_weights_.data();
    }
    if (dense_pairs_ > 0) input_weights_ = weigh_input();
    if (may_order()) order_where_it_pays();
    EnginePlan plan = engine_->plan();
    if (plan.is_tile_plan) tile_plan_ = plan.tiling;
    return plan;
  }

  double work_before(std::int64_t tile) const override { return engine_->work_before(tile); }

  void run(const Region& region, const Reducer& reducer) override {
    if (dense_pairs_ == 0) return engine_->run(region, reducer);
    const auto& out = std::get<DenseValues>(reducer);
    engine_->run(region, DenseValues{out.patch, distances_.data(), sizeof(std::uint32_t)});
    with_similarity(pairs_.metric, pairs_.tversky, [&]<class Similarity>(Similarity similarity) {
      fill_patch(device_, "bits::similarities", out.patch,
                 FillSimilarities<Similarity>{similarity, pairs_.scale, query_weights_.data(), input_weights_.data(),
                                              distances_.data(), static_cast<double*>(out.values)});
    });
  }

  std::optional<std::uint64_t> pairs_evaluated() const override { return engine_->pairs_evaluated(); }

  const Hit* sort_hits(const Device& device, const Patch& patch, Hit* hits, Hit* spare, std::int64_t count) override {
    return engine_->sort_hits(device, patch, hits, spare, count);
  }

  State identity() const override {
    State identity = shared_identity(comparison_, pairs_.metric, pairs_.max_score, skips_.identity(device_),
                                     [&](const RowSet& rows) { return set_identity(device_, rows.bit_set()); });
    identity["min_sites"] = Array::scalar(pairs_.min_sites);
    if (pairs_.metric == Metric::tversky) identity["alpha or beta"] = scoring_of(comparison_).with({}).at("weights");
    if (!tile_plan_.empty()) identity[kTilePlanName] = Array::text(tile_plan_);
    return identity;
  }

  Comparison on_device() const override { return with_rows(comparison_, input_, queries_); }

  Array own_scores() const override {
    const auto scores = device_.allocate<Score>("bits::own_scores", pairs_.input.rows);
    device_.for_each(
        "bits::own_scores", scores.size(),
        OwnScores{pairs_.input.bits, pairs_.scale.has_fractions() ? pairs_.scale.worst() : 0, scores.data()});
    return scores.array();
  }

 private:
  Buffer<std::uint32_t> weigh_input() const {
    return comparison_.queries ? weigh_rows(device_, pairs_.input) : query_weights_;
  }

  bool is_ordered_already() const { return prepared_ && !comparison_.portable && panels_for(setup_) == 1; }

  bool may_order() const {
    if (!pairs_.scale.has_fractions() || !pairs_.has_limit() || !goes_by_limit_alone(setup_.kind)) return false;
    if (comparison_.skipping != TileSkipping::where_it_pays) return comparison_.skipping == TileSkipping::always;
    return std::min(pairs_.queries.rows, pairs_.input.rows) >= kLeastRowsToOrder ||
           (comparison_.queries && is_ordered_already());
  }

  void order_where_it_pays() {
    const Array of_queries = device_.download(query_weights_.array());
    std::shared_ptr<const OrderedRows> input = is_ordered_already() ? prepared_->by_weight : nullptr;
    const Array of_input =
        input ? Array::borrow(input->order.weights.data(), pairs_.input.rows) : device_.download(weigh_input().array());
    const auto weights = of_input.as<const std::uint32_t>();
    const double share = share_that_may_pass(of_queries.as<const std::uint32_t>(), weights, weight_bound_of(pairs_));
    if (comparison_.skipping != TileSkipping::always && !ordering_pays(setup_, share)) return;
    engine_.reset();
    if (!input) input = order_input(device_, pairs_, weights, panels_for(setup_), !comparison_.portable);
    engine_ = make_engine_by_weight(setup_, make_engine_, of_queries, input);
    if (!is_one_of<Hits>(setup_.kind)) tile_plan_ = "by weight";
  }

  Device device_;
  Comparison comparison_;
  BitPairs pairs_;
  SkipArrays skips_;
  std::shared_ptr<const PreparedBits> prepared_;
  MakeEngine make_engine_;
  EngineSetup setup_;
  BitSet input_;  // on the device
  BitSet queries_;
  Buffer<std::uint32_t> query_weights_;
  std::unique_ptr<Engine> engine_;
  std::string tile_plan_;  // its name, where there is one

  // For a matrix of similarities.
  std::int64_t dense_pairs_ = 0;
  Buffer<std::uint32_t> input_weights_;
  Buffer<std::uint32_t> distances_;
};

}  // namespace

std::unique_ptr<PairSource> make_bit_source(const Device& device, const Comparison& comparison, const Reducer& kind) {
  return std::make_unique<BitSource>(device, comparison, kind);
}

std::shared_ptr<const PreparedInput> prepare_bits(const Device& device, const Comparison& comparison) {
  Comparison rows{.input = comparison.input, .metric = comparison.metric};
  if (rows.metric == Metric::tversky) rows.alpha = rows.beta = std::string("1");
  BitPairs pairs = describe_pairs(rows);
  PreparedBits prepared;
  prepared.metric = rows.metric;
  prepared.given = rows.input.bit_set().bits;
  prepared.on_device = upload_side(device, rows.input.bit_set(), pairs.input);
  pairs.queries = pairs.input;
  prepared.packed = pack_input(device, pairs);
  if (is_similarity(rows.metric)) {
    const Array weights = device.download(weigh_rows(device, pairs.input).array());
    prepared.by_weight = order_input(device, pairs, weights.as<const std::uint32_t>(), 1, true);
  }
  device.fence();
  return std::make_shared<const PreparedBits>(std::move(prepared));
}

}  // namespace everypair::detail
