// Tiles that are runs of listed pairs, and the search for a pair that is not finite, which lists its suspects.
#include "everypair/jobs/sum/tiles.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kPairsPerListTile = 4096;
constexpr std::int64_t kMostListedAtOnce = 64 * kPairsPerListTile;
constexpr std::int64_t kPairsPerThread = 256;

std::int64_t listed_at_once(const LoadedFunction& function, std::int64_t pairs) {
  return std::min({pairs, kMostListedAtOnce, kSumScratchBytes / 4 / function.pair_bytes()});
}

// Pairs by their rows, and by the rows of their terms.
struct ListedTerms {
  std::vector<ListedPair> rows;
  std::vector<ListedPair> terms;  // empty where they are the same
};

ListedTerms valued_list(const SumProblem& problem) {
  ListedTerms list;
  for (std::uint32_t n = 0; n < problem.valued_pairs.size(); ++n) {
    list.rows.push_back(oriented(problem.valued_pairs[n], !problem.queries));
    list.terms.push_back({n, n});
  }
  return list;
}

// Evaluates runs of a list into scratch memory, as ListWork describes.
class ListEvaluator {
 public:
  ListEvaluator(LoadedFunction& function, ListedTerms list)
      : function_(function),
        list_(std::move(list)),
        at_once_(listed_at_once(function, size())),
        on_device_(function.device().upload("sum::listed_pairs",
                                            borrow_bytes(list_.terms.empty() ? list_.rows : list_.terms))),
        scratch_(function.allocate_partials(at_once_ * function.pair_bytes())) {
    if (function.load().products.weights > 0)
      factors_ = function.allocate_partials(at_once_ * 2 * function.kernel().real_bytes);
  }

  std::int64_t size() const { return std::ssize(list_.rows); }
  ListedPair operator[](std::int64_t n) const { return list_.rows[n]; }

  // Calls `take(first, count, values)` for each run.
  template <class Take>
  void evaluate(std::int64_t first, std::int64_t end, const Take& take) const {
    for (; first < end; first += at_once_) {
      const std::int64_t count = std::min(at_once_, end - first);
      ListWork work{function_.load(), static_cast<const ListedPair*>(on_device_.data()) + first, count};
      const Array values = scratch_.slice(0, count * function_.pair_bytes() / function_.kernel().real_bytes);
      work.partials = factors_.size() > 0 ? factors_.data() : values.data();
      function_.launch(function_.kernel().list, work, count, kPairsPerThread);
      work.partials = values.data();
      if (factors_.size() > 0)
        factors_.type() == Type::f32 ? weigh<float>(work, values.size()) : weigh<double>(work, values.size());
      take(first, count, values);
    }
  }

 private:
  template <class Real>
  void weigh(const ListWork& work, std::int64_t results) const {
    const WeighListed<Real> kernel{work, factors_.data_if<Real>(), function_.is_of_one_set()};
    function_.device().for_each("sum::weigh_listed", results, kernel);
  }

  LoadedFunction& function_;
  ListedTerms list_;
  std::int64_t at_once_;
  Array on_device_;
  Array scratch_;
  Array factors_;  // of the weights, where the kernel has any
};

class ListedTiles final : public SumTiles {
 public:
  ListedTiles(LoadedFunction& function, const SumProblem& problem) : function_(function), problem_(problem) {}
  ListedTiles(const Device& device, const SumProblem& problem)
      : valued_(std::in_place, device, *problem.valued), function_(*valued_), problem_(problem) {}

  std::int64_t device_bytes() const override {
    return 16 * most_pairs() + most_entries() / 2 * function_.pair_bytes() + (valued_ ? valued_->term_bytes() : 0);
  }
  std::int64_t most_entries() const override { return 2 * listed_at_once(function_, most_pairs()); }

  void load(const OmissionLists& omissions) override {
    if (valued_) {
      evaluator_.emplace(function_, valued_list(problem_));
      return;
    }
    PairList list = list_pairs(problem_, omissions);
    distinct_ = list.distinct;
    evaluator_.emplace(function_, ListedTerms{std::move(list.pairs)});
  }

  Plan plan() override {
    return {.tiles = (evaluator_->size() + kPairsPerListTile - 1) / kPairsPerListTile,
            .first_batch = kMostListedAtOnce / kPairsPerListTile,
            .pairs = static_cast<std::uint64_t>(distinct_)};
  }

  void run(Tiles batch, SumFold& fold) override {
    const std::int64_t end = std::min(batch.end * kPairsPerListTile, evaluator_->size());
    evaluator_->evaluate(
        batch.first * kPairsPerListTile, end, [&](std::int64_t first, std::int64_t count, const Array& values) {
          Partials partials{.values = values.data(), .channel_stride = count};
          const auto size = static_cast<std::uint32_t>(values.size() / 2);
          for (std::uint32_t k = 0; k < count; ++k) {
            const ListedPair pair = (*evaluator_)[first + k];
            const bool self = !problem_.queries && pair.i == pair.j;
            const bool one_sided = problem_.queries || (self && problem_.options.reduce != Reduce::sum);
            const std::uint32_t source = self && !one_sided ? k | PartialsEntry::kHalf : k;
            partials.entries.push_back({pair.i, source});
            if (!one_sided) partials.entries.push_back({pair.j, (source + size) | PartialsEntry::kColumn});
          }
          fold.add(partials);
        });
  }

 private:
  std::int64_t most_pairs() const {
    if (valued_) return std::ssize(problem_.valued_pairs);
    const SumOptions& options = problem_.options;
    return (options.only ? std::ssize(*options.only) : 0) + (options.self ? problem_.rows : 0);
  }

  std::optional<LoadedFunction> valued_;
  LoadedFunction& function_;
  const SumProblem& problem_;
  std::optional<ListEvaluator> evaluator_;
  std::int64_t distinct_ = 0;
};

// The pairs of the list that give something to this row.
ListedTerms pairs_of_row(const ListedTerms& list, const SumProblem& problem, std::uint32_t row) {
  ListedTerms own;
  for (std::size_t n = 0; n < list.rows.size(); ++n) {
    if (list.rows[n].i != row && (problem.queries || list.rows[n].j != row)) continue;
    own.rows.push_back(list.rows[n]);
    if (!list.terms.empty()) own.terms.push_back(list.terms[n]);
  }
  return own;
}

std::optional<ListedPair> first_nonfinite_among(const ListEvaluator& suspects, const Device& device,
                                                const SumProblem& problem, std::uint32_t row) {
  std::optional<ListedPair> found;
  suspects.evaluate(0, suspects.size(), [&](std::int64_t first, std::int64_t count, const Array& on_device) {
    const Array values = device.download(on_device);
    for (std::int64_t k = 0; k < count && !found; ++k) {
      const std::int64_t side = suspects[first + k].i == row ? 0 : values.size() / 2;
      for (std::int64_t channel = 0; channel < std::ssize(problem.fields); ++channel) {
        if (is_nonfinite(real_at(values, side + channel * count + k), problem.options.reduce))
          found = suspects[first + k];
      }
    }
  });
  return found;
}

}  // namespace

std::unique_ptr<SumTiles> make_listed_tiles(LoadedFunction& function, const SumProblem& problem) {
  return std::make_unique<ListedTiles>(function, problem);
}

std::unique_ptr<SumTiles> make_valued_tiles(const Device& device, const SumProblem& problem) {
  return std::make_unique<ListedTiles>(device, problem);
}

std::optional<ListedPair> first_nonfinite_pair(LoadedFunction& function, const SumProblem& problem,
                                               const OmissionLists& omissions, std::uint32_t row) {
  ListedTerms suspects = pairs_of_row({list_pairs(problem, omissions).pairs}, problem, row);
  for (std::uint32_t other = 0; !problem.options.only && other < problem.rows; ++other) {
    const ListedPair pair = oriented({row, other}, !problem.queries);
    if ((problem.queries || other != row) && !omissions.omits(pair)) suspects.rows.push_back(pair);
  }
  const Device& device = function.device();
  const std::optional<ListedPair> found = first_nonfinite_among({function, std::move(suspects)}, device, problem, row);
  if (found || !problem.valued) return found;
  LoadedFunction valued(device, *problem.valued);
  return first_nonfinite_among({valued, pairs_of_row(valued_list(problem), problem, row)}, device, problem, row);
}

}  // namespace everypair::detail
