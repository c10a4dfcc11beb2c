// A histogram with the sums of a formula over each bin's pairs. The source finds the pairs up to the far edge, the
// formula is evaluated for those alone, and exact sums take the values in any order.
#include <cmath>
#include <cstring>
#include <utility>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/points/listed_formula.hpp"
#include "everypair/jobs/points/source.hpp"
#include "everypair/jobs/search/search_job.hpp"
#include "everypair/kernels/points/weighted_bins.hpp"

namespace everypair::detail {
namespace {

// On the host.
class WeightedFold final : public Fold {
 public:
  WeightedFold(Metric metric, Array edges, std::vector<std::string> names)
      : metric_(metric),
        edges_(std::move(edges)),
        names_(std::move(names)),
        counts_(edges_.size() - 1),
        sums_(counts_.size() * names_.size()) {}

  State recipe() const override {
    return {{"kind", Array::text("weighted histogram")},
            {"metric", metric_array(metric_)},
            {"edges", edges_},
            {"names", pack_texts(names_)}};
  }

  State save() override {
    const Array digits(Type::u64, std::ssize(sums_) * ExactSum::kDigits);
    std::memcpy(digits.data(), sums_.data(), digits.bytes().size());
    return {{"counts", Array(counts_)}, {"sums", digits}};
  }

  void absorb(const State& saved) override {
    const std::uint64_t* digits =
        entry(saved, "sums", std::ssize(sums_) * ExactSum::kDigits).as<std::uint64_t>().data();
    const std::uint64_t* count = entry(saved, "counts", std::ssize(counts_)).as<std::uint64_t>().data();
    for (std::uint64_t& own : counts_) own += *count++;
    for (ExactSum& sum : sums_) {
      ExactSum other;
      std::copy_n(std::exchange(digits, digits + ExactSum::kDigits), ExactSum::kDigits, other.digits);
      sum.merge(other);
    }
  }

  void clear() override {
    std::ranges::fill(counts_, 0);
    std::ranges::fill(sums_, ExactSum{});
  }

  Result result() override {
    const std::int64_t bins = std::ssize(counts_);
    Result result{
        {Layout::records, {Scoring{.metric = metric_, .points = true}.value_field(), {"count", Type::i64}}, bins},
        {edges_.slice(0, bins), Array(std::vector<std::int64_t>(counts_.begin(), counts_.end()))}};
    for (std::size_t k = 0; k < names_.size(); ++k) {
      std::vector<double> values(bins);
      for (std::int64_t bin = 0; bin < bins; ++bin) {
        values[bin] = sums_[bin * names_.size() + k].value();
        if (std::isinf(values[bin]))
          refuse("the sum of the weights in bin {} overflows a double; scale them down", bin);
      }
      result.shape.fields.push_back({names_[k], Type::f64});
      result.columns.emplace_back(std::move(values));
    }
    return result;
  }

 private:
  Metric metric_;
  Array edges_;
  std::vector<std::string> names_;
  std::vector<std::uint64_t> counts_;
  std::vector<ExactSum> sums_;  // bins x names
};

// A tile of any engine has no more rows than the least of these, so one of its columns always fits.
std::int64_t most_hits(const Comparison& comparison) {
  const std::int64_t roomy = std::clamp<std::int64_t>(64 * comparison.input.count(), 1 << 22, 1 << 24);
  return std::max<std::int64_t>(std::min(comparison.buffer.value_or(roomy), comparison.pairs()), 4096);
}

State weight_options(const PairWeight& weight, const Array& edges) {
  State options{
      {"edges", edges}, {"weight's names", pack_texts(weight.names)}, {"weight's input", weight.input.values}};
  if (weight.queries) options["weight's queries"] = weight.queries->values;
  for (const auto& [name, array] : weight.formula.identity) options["weight's " + name] = array;
  return options;
}

class WeightedHistogramJob final : public SearchJob {
 public:
  WeightedHistogramJob(const Device& device, const Comparison& comparison, const Array& edges)
      : SearchJob(device, comparison, Hits{}, weight_options(*comparison.weight, edges)),
        weight_(*comparison.weight),
        edges_(edges) {}

  // Batches stay small enough for a cache, and one whose hits do not fit is tried again smaller.
  void run(Tiles batch, Sink* /*sink*/) override {
    const std::int64_t columns = comparison_.input.count();
    const std::int64_t few = std::min(hits_.size() / 3, kOnHost ? device_.concurrency() << 18 : hits_.size());
    while (batch.count() > 0) {
      const Tiles some{batch.first, batch.first + std::min(batch.count(), tiles_at_once_)};
      const std::int64_t found = weigh(some, 0, columns);
      if (found > hits_.size()) tiles_at_once_ = ceil_div(some.count(), 4);
      if (found > hits_.size() && some.count() > 1) continue;
      if (found > hits_.size()) weigh_in_halves(some, 0, columns);
      if (found < few) tiles_at_once_ = std::max(tiles_at_once_, 2 * some.count());
      batch.first = some.end;
    }
    const std::uint64_t pair = device_.download(first_not_finite_.array()).as<const std::uint64_t>()[0];
    if (pair == points::FormulaPairs::kNoPair) return;
    refuse("the weight of {} {} and row {} is not finite; change the formula, or leave the pair out",
           comparison_.queries ? "query" : "row", i_of(pair), j_of(pair));
  }

  // Moves the device's copies of the bins into the fold.
  void flush() override {
    const Array counts = device_.download(counts_.array());
    const Array digits = device_.download(digits_.array());
    const std::int64_t words = digits.size() / copies();
    for (std::int64_t copy = 0; copy < copies(); ++copy) {
      fold_->absorb({{"counts", counts.slice(copy * bins(), bins())}, {"sums", digits.slice(copy * words, words)}});
    }
    device_.clear(counts_);
    device_.clear(digits_);
    uncarried_ = 0;
  }

  Fold& fold() override { return *fold_; }

 private:
  int outputs() const { return static_cast<int>(weight_.names.size()); }
  std::int64_t bins() const { return edges_.size() - 1; }
  std::int64_t bytes_of_bins() const { return bins() * (8 + outputs() * std::int64_t{sizeof(ExactSum)}); }
  std::int64_t copies() const {
    return std::clamp<std::int64_t>((1 << 24) / bytes_of_bins(), 1, kOnHost ? device_.concurrency() : 256);
  }
  std::int64_t most_listed() const {
    return std::min(most_hits(comparison_), (kOnHost ? device_.concurrency() << 15 : 1 << 22) / outputs() + 1);
  }

  Needs own_needs() const override {
    const std::int64_t terms = weight_.input.bytes() + (weight_.queries ? weight_.queries->bytes() : 0);
    const std::int64_t pairs =
        most_hits(comparison_) * std::int64_t{sizeof(Hit)} + most_listed() * (8 + 16 * outputs());
    return {.host = (copies() + 2) * bytes_of_bins(),
            .device = 2 * terms + pairs + (copies() + (kOnHost ? 2 : 0)) * bytes_of_bins(),
            .output = bins() * 8 * (2 + outputs())};
  }

  void allocate_own() override {
    const auto upload = [&](PointSet set) {
      set.values = device_.upload("weight::rows", set.values);
      return set;
    };
    const PointSet input = upload(weight_.input);
    const PointSet queries = weight_.queries ? upload(*weight_.queries) : input;
    formula_.emplace(device_, weight_.formula, queries, input);
    fold_.emplace(comparison_.metric, edges_, weight_.names);
    edges_on_device_ = device_.upload("search::edges", edges_);
    hits_ = device_.allocate<Hit>("search::hits", most_hits(comparison_));
    found_ = device_.allocate<std::uint64_t>("search::found", 1);
    listed_ = device_.allocate<ListedPair>("weight::pairs", most_listed());
    values_ = device_.allocate<double>("weight::values", most_listed() * 2 * outputs());
    counts_ = device_.zeros<std::uint64_t>("weight::counts", copies() * bins());
    digits_ = device_.zeros<std::uint64_t>("weight::sums", counts_.size() * outputs() * ExactSum::kDigits);
    first_not_finite_ = device_.allocate<std::uint64_t>("weight::first_not_finite", 1);
    device_.clear(first_not_finite_, 0xFF);
    device_.fence();
  }

  // The pairs of these tiles whose j is in this range. Returns their number, and adds nothing if they do not fit.
  std::int64_t weigh(Tiles tiles, std::int64_t first, std::int64_t end) {
    const Patch patch{0, comparison_.rows().count(), first, end, comparison_.meets_each_pair_once()};
    device_.clear(found_);
    source_->run({tiles}, Hits{{hits_.data(), static_cast<std::uint64_t>(hits_.size()), found_.data()}, {patch}});
    const auto found = static_cast<std::int64_t>(device_.download(found_.array()).as<const std::uint64_t>()[0]);
    if (found > hits_.size()) return found;
    if (uncarried_ + found > ExactSum::kMostUncarried) flush();
    uncarried_ += found;
    for (std::int64_t done = 0; done < found; done += listed_.size()) {
      const points::AddWeights add{hits_.data() + done,
                                   std::min(listed_.size(), found - done),
                                   values_.data(),
                                   outputs(),
                                   patch.upper,
                                   {counts_.data(), bins(), edges_on_device_.data_if<double>()},
                                   reinterpret_cast<ExactSum*>(digits_.data()),
                                   copies(),
                                   first_not_finite_.data()};
      device_.for_each("weight::list", add.count, points::ListHitPairs{add.hits, listed_.data()});
      formula_->evaluate(listed_.data(), add.count, values_.data());
      device_.for_each("weight::add", add.workers(), add);
    }
    return found;
  }

  void weigh_in_halves(Tiles tile, std::int64_t first, std::int64_t end) {
    const std::int64_t middle = (first + end) / 2;
    if (weigh(tile, first, middle) > hits_.size()) weigh_in_halves(tile, first, middle);
    if (weigh(tile, middle, end) > hits_.size()) weigh_in_halves(tile, middle, end);
  }

  const PairWeight& weight_;  // which the comparison keeps
  Array edges_;
  std::optional<ListedFormula> formula_;
  std::optional<WeightedFold> fold_;
  Array edges_on_device_;
  Buffer<Hit> hits_;
  Buffer<std::uint64_t> found_;
  Buffer<ListedPair> listed_;
  Buffer<double> values_;
  Buffer<std::uint64_t> counts_;
  Buffer<std::uint64_t> digits_;
  Buffer<std::uint64_t> first_not_finite_;
  std::int64_t tiles_at_once_ = 1;
  std::int64_t uncarried_ = 0;
};

}  // namespace

std::unique_ptr<Job> make_weighted_histogram_job(const Device& device, const Comparison& comparison,
                                                 const Array& edges) {
  return std::make_unique<WeightedHistogramJob>(device, comparison, edges);
}

std::unique_ptr<Fold> restore_weighted_histogram(const State& recipe) {
  const auto edges = entry(recipe, "edges").as<const double>();
  std::vector<std::string> names = unpack_texts(entry(recipe, "names"));
  if (edges.size() < 2 || names.empty()) refuse("the saved state has a histogram that cannot be");
  return std::make_unique<WeightedFold>(saved_metric(recipe), Array(std::vector(edges.begin(), edges.end())),
                                        std::move(names));
}

}  // namespace everypair::detail
