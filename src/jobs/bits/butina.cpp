// Butina's clusters as RDKit makes them. Rows are taken by descending number of neighbours, the later row first among
// equals; one that no cluster holds yet becomes a centre, and takes those of its neighbours that none holds.
//
// The sweep only counts neighbours, since lists of them could grow as N^2. The centres' neighbours are then found
// again: with the rows put in that order they are the hits (i, j) of a walk, which may jump over rows already taken.
#include <numeric>

#include "everypair/jobs/bits/counter_fold.hpp"
#include "everypair/jobs/bits/stream.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kNotTaken = -1;

State save_plane(const BitRows& plane) {
  return {{"width", Array::scalar(plane.width)}, {"words", plane.width > 0 ? plane.words : Array(Type::u64, 0)}};
}

BitRows restore_plane(const State& saved, std::int64_t rows) {
  BitRows plane{rows, saved_number(saved, "width", 0, kMostBitWidth)};
  plane.words = entry(saved, "words", rows * plane.words_per_row());
  return plane;
}

class ButinaFold final : public CounterFold<std::uint32_t> {
 public:
  ButinaFold(const Device& device, const Comparison& comparison)
      : CounterFold(device, comparison.input.bits.rows, comparison.partners()), comparison_(comparison) {}

  // `merge` has no input, so the rows travel with the recipe.
  State recipe() const override {
    const BitSet& input = comparison_.input;
    State recipe{{"kind", Array::text("butina")},
                 {"metric", metric_array(comparison_.metric)},
                 {"rows", Array::scalar(size())},
                 {"sites", Array::scalar(input.sites)},
                 {"always_known", Array::scalar(input.always_known)},
                 {"min_sites", Array::scalar(comparison_.min_sites)}};
    recipe["limit"] = comparison_.min_similarity ? Array::text(*comparison_.min_similarity)
                                                 : Array::scalar(comparison_.max_distance.value_or(0));
    nest(recipe, "bits", save_plane(input.bits));
    nest(recipe, "known", save_plane(input.known));
    nest(recipe, "known_elsewhere", save_plane(input.known_elsewhere));
    return recipe;
  }

  void finish() override {
    centres_.resize(size());
    std::iota(centres_.begin(), centres_.end(), 0);
    const std::vector<RowNumber> order = candidates();
    if (order.empty()) return;
    const std::vector<std::int64_t> taken_by = choose_centres(order);
    for (std::size_t place = 0; place < order.size(); ++place) {
      if (taken_by[place] != kNotTaken) centres_[order[place]] = order[taken_by[place]];
    }
  }

  Result result() override {
    return {{Layout::rows, {{"cluster", Type::i64, Role::input_row}}, size()}, {Array(centres_)}};
  }

 private:
  // The rows that have neighbours, in the order in which they may become centres.
  std::vector<RowNumber> candidates() const {
    const Array all = on_host();
    const auto counts = all.as<const std::uint32_t>();
    std::vector<RowNumber> order;
    for (auto row = static_cast<RowNumber>(size()); row-- > 0;) {
      if (counts[row] > 0) order.push_back(row);
    }
    std::stable_sort(order.begin(), order.end(), [&](RowNumber a, RowNumber b) { return counts[a] > counts[b]; });
    return order;
  }

  BitRows gather(const BitRows& plane, const Array& order) const {
    const std::int64_t size = order.size() * plane.words_per_row();
    if (size == 0) return {order.size(), plane.width};
    const Array all = device().upload("bits::rows", plane.words);
    const auto words = device().allocate<std::uint64_t>("bits::candidates", size);
    device().for_each(
        "bits::gather", size,
        GatherWords{{all.data_if<std::uint64_t>(), plane.words_per_row()}, order.data_if<RowNumber>(), words.data()});
    device().fence();
    return {order.size(), plane.width, words.array()};
  }

  Comparison reordered(const std::vector<RowNumber>& order) const {
    const Array rows = device().upload("bits::order", Array::borrow(order.data(), std::ssize(order)));
    Comparison sorted = comparison_;
    for (BitRows* plane : {&sorted.input.bits, &sorted.input.known, &sorted.input.known_elsewhere}) {
      *plane = gather(*plane, rows);
    }
    return sorted;
  }

  // For each place in `order`, the place of the centre that took it.
  std::vector<std::int64_t> choose_centres(const std::vector<RowNumber>& order) const {
    BitSearch search(device(), reordered(order), BitWork::hits);
    search.load();
    const std::int64_t stripe = search.engine().plan().stripe_rows;
    HitFinder finder(search);
    const std::int64_t rows = std::ssize(order);
    std::vector<std::int64_t> taken_by(rows, kNotTaken);
    for (PairWalk walk{.columns = rows, .upper = true, .end_row = rows}; !walk.done(); walk.end_row = rows) {
      if (taken_by[walk.row] != kNotTaken) {
        ++walk.row;
        continue;
      }
      walk.end_row = std::min(walk.row + stripe, rows);
      for (const Hit& hit : finder.on_host(finder.next(walk))) {
        if (taken_by[hit.i] == kNotTaken && taken_by[hit.j] == kNotTaken) taken_by[hit.j] = hit.i;
      }
    }
    return taken_by;
  }

  Comparison comparison_;
  std::vector<std::int64_t> centres_;
};

class ButinaJob final : public BitJob {
 public:
  ButinaJob(const Context& context, const Comparison& comparison) : BitJob(context, comparison, BitWork::counts) {}

  void run(Tiles batch, Sink* /*sink*/) override {
    search_.engine().counts(batch, fold_->data());
    search_.device().fence();
  }

  Fold& fold() override { return *fold_; }

 private:
  Needs own_needs() const override {
    const BitSide& input = search_.pairs().input;
    const std::int64_t copy = 8 * input.rows * (input.bits.words + input.known.words + input.known_elsewhere.words);
    const std::int64_t both = 40 * input.rows + HitFinder::bytes(search_.comparison());
    return {.host = both, .device = both + copy + search_.bytes(), .output = 16 * input.rows};
  }

  void allocate_own() override { fold_ = std::make_unique<ButinaFold>(search_.device(), search_.comparison()); }
  State options() const override { return {{"method", Array::text("butina")}}; }

  std::unique_ptr<ButinaFold> fold_;
};

}  // namespace

std::unique_ptr<Job> make_butina_job(const Context& context, const Comparison& comparison) {
  need_limit(comparison);
  return std::make_unique<ButinaJob>(context, comparison);
}

std::unique_ptr<Fold> restore_butina(const Device& device, const State& recipe) {
  const std::int64_t rows = saved_number(recipe, "rows", 1, kMostBitRows);
  Comparison comparison;
  comparison.metric = saved_metric(recipe);
  comparison.input.bits = restore_plane(unnest(recipe, "bits"), rows);
  comparison.input.known = restore_plane(unnest(recipe, "known"), rows);
  comparison.input.known_elsewhere = restore_plane(unnest(recipe, "known_elsewhere"), rows);
  comparison.input.sites = saved_number(recipe, "sites", 0, kMostBitWidth);
  comparison.input.always_known = saved_number(recipe, "always_known", 0, kMostBitWidth);
  comparison.min_sites = scalar<std::int64_t>(recipe, "min_sites");
  if (comparison.metric == Metric::tanimoto) {
    comparison.min_similarity = text(recipe, "limit");
  } else {
    comparison.max_distance = scalar<std::int64_t>(recipe, "limit");
  }
  describe_pairs(comparison);
  return std::make_unique<ButinaFold>(device, comparison);
}

}  // namespace everypair::detail
