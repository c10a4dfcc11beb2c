// MaxMin picking (Gonzalez, 1985): again and again, the row that is farthest from all picked.
//
// A sweep meets all other rows with the latest picks. The root then takes the farthest rows as candidates, and picks
// among those alone, with a row of their matrix for each pick, until none is farther than the other rows may still be.
#include <algorithm>
#include <cmath>

#include "everypair/jobs/search/sequence.hpp"

namespace everypair::detail {
namespace {

// A sweep costs each row as much as hundreds of picks cost a candidate, so there are as many candidates as stay in a
// cache. The root takes about a second at most between two sweeps.
constexpr std::int64_t kCandidateBytes = 1 << 22;
constexpr std::int64_t kBytesBetweenSweeps = std::int64_t{1} << 32;
constexpr std::int64_t kLeastCandidates = 256;

// Short rows fit by the hundred thousand. That many repay their cost only while picks are few.
constexpr std::int64_t kUsualCandidates = 1 << 14;
constexpr std::int64_t kPicksForSweep = 100;

// A GPU computes the candidates' whole matrix at once, in the time of a few waits for one row of it.
constexpr std::int64_t kGpuCandidates = 1024;

struct Picking {
  static constexpr std::int64_t kHeldToCome = -1;

  std::vector<RowNumber> picks;
  std::int64_t met = 0;  // how many of them all rows have met

  // Of each row to the nearest of those, and of a pick to the nearest before it. A similarity is negated.
  std::vector<double> distances;

  State save() const { return {{"picks", Array(picks)}, {"met", Array::scalar(met)}, {"distances", Array(distances)}}; }

  static Picking restore(const State& saved, std::int64_t rows) {
    const auto distances = entry(saved, "distances", rows).as<const double>();
    const std::int64_t picks = entry(saved, "picks").size();
    return {saved_rows(saved, "picks", -1, rows),
            saved_number(saved, "met", kHeldToCome, picks),
            {distances.begin(), distances.end()}};
  }

  // Ascending.
  std::vector<RowNumber> others() const {
    std::vector<bool> is_picked(distances.size());
    for (const RowNumber row : picks) is_picked[row] = true;
    std::vector<RowNumber> rows = all_rows(std::ssize(distances));
    std::erase_if(rows, [&](RowNumber row) { return is_picked[row]; });
    return rows;
  }
};

struct Candidate {
  double distance;
  RowNumber row;

  // Is picked sooner.
  bool operator<(const Candidate& other) const {
    return distance > other.distance || (distance == other.distance && row < other.row);
  }
};

// In these two, a candidate that has been picked is NaN, and stays so.
template <class Value>
void draw_nearer(std::span<double> distances, std::span<const Value> values, double sign) {
  for (std::size_t n = 0; n < distances.size(); ++n) {
    const double distance = sign * values[n];
    distances[n] = distance < distances[n] ? distance : distances[n];
  }
}

// The first among equals.
std::int64_t farthest(std::span<const double> distances) {
  std::int64_t place = 0;
  while (place + 1 < std::ssize(distances) && std::isnan(distances[place])) ++place;
  for (auto next = distances.begin() + place; next != distances.end();) {
    place = next - distances.begin();
    next = std::find_if(next, distances.end(), [most = *next](double distance) { return distance > most; });
  }
  return place;
}

// The `count` candidates that are picked soonest, in no order, and then the next if there is one.
std::vector<Candidate> farthest_rows(std::span<const RowNumber> rows, std::span<const double> distances,
                                     std::int64_t count) {
  std::vector<Candidate> kept;
  std::optional<Candidate> next;
  const auto cut = [&] {
    std::nth_element(kept.begin(), kept.begin() + count, kept.end());
    kept.resize(count + 1);
    next = kept.back();
  };
  for (const RowNumber row : rows) {
    if (const Candidate candidate{distances[row], row}; !next || candidate < *next) kept.push_back(candidate);
    if (std::ssize(kept) > 2 * count + 1) cut();
  }
  if (std::ssize(kept) > count) cut();
  return kept;
}

// The values of a small set's rows with all of them. A formula meets only the rows that are asked for, since it may be
// NaN for others.
class MatrixRows {
 public:
  MatrixRows(const Device& device, const Comparison& comparison)
      : device_(device),
        size_(comparison.input.count()),
        rows_at_once_(kOnHost || comparison.formula ? 1 : size_),
        values_(device.allocate("pick::values", scoring_of(comparison).value_field().type, rows_at_once_ * size_)),
        held_(kOnHost ? device.download(values_)
                      : device.allocate_pinned("pick::values", values_.type(), values_.size())),
        source_(make_source(device, comparison, reducer_from(0))) {
    source_->load();
    source_->plan();
  }

  // On the host, until the next call.
  Array operator[](std::int64_t row) {
    if (const std::int64_t first = row - row % rows_at_once_; first != first_held_) {
      const DenseValues reducer = reducer_from(first_held_ = first);
      source_->run(Region::of(reducer.patch), reducer);
      if (!kOnHost) device_.copy(held_, values_);
      device_.fence();
    }
    return held_.slice((row - first_held_) * size_, size_);
  }

 private:
  DenseValues reducer_from(std::int64_t row) const {
    return {{row, row + rows_at_once_, 0, size_}, values_.data(), static_cast<int>(size_of(values_.type()))};
  }

  Device device_;
  std::int64_t size_;
  std::int64_t rows_at_once_;
  Array values_;
  Array held_;
  std::int64_t first_held_ = -1;
  std::unique_ptr<PairSource> source_;
};

State pick_options(const PickRequest& request) {
  return {{"k", Array::scalar(request.k)},
          {"first", Array::scalar(request.first.value_or(-1))},
          {"have", Array::text(request.held ? "yes" : "no")}};
}

class PickJob final : public SearchSequence {
 public:
  PickJob(const Context& context, const Comparison& comparison, PickRequest request)
      : SearchSequence(context, comparison, pick_options(request)),
        request_(std::move(request)),
        sign_(is_similarity(comparison.metric) ? -1 : 1) {}

  Needs needs() const override {
    const Comparison& largest = request_.held ? *request_.held : comparison_;
    Needs needs = needs_beside(*make_knn_job(context_, largest, 1), 48, 16 * request_.k);
    const std::int64_t candidates = kOnHost ? 0 : std::min(kGpuCandidates, rows());
    needs.host += 8 * candidates * candidates;
    needs.device += 12 * candidates * candidates;  // a source may hold a distance beside each similarity
    return needs;
  }

  Plan plan() override {
    Plan plan = SearchSequence::plan();
    const std::int64_t held = request_.held ? request_.held->input.count() : 0;
    plan.pairs = static_cast<std::uint64_t>(held * rows() + (request_.k - 1) * (2 * rows() - request_.k) / 2);
    return plan;
  }

 private:
  State first_state() const override {
    Picking first{.met = Picking::kHeldToCome, .distances = std::vector(rows(), HUGE_VAL)};
    if (!request_.held) take_first(first);
    return first.save();
  }

  void take_first(Picking& picking) const {
    picking.met = 0;
    picking.picks = {static_cast<RowNumber>(request_.first.value_or(0))};
  }

  std::unique_ptr<Job> search_from(const State& state) override {
    picking_ = Picking::restore(state, rows());
    if (picking_.met == Picking::kHeldToCome) {
      queries_ = all_rows(rows());
      return make_knn_job(context_, request_.held.value(), 1);
    }
    if (std::ssize(picking_.picks) >= request_.k) {
      set_result(listed_picks());
      return nullptr;
    }
    queries_ = picking_.others();
    const auto latest = std::span(picking_.picks).subspan(picking_.met);
    return make_knn_job(context_, subset_of(device_, comparison_, latest, queries_), 1);
  }

  State after(Fold& fold) override {
    fold.finish();
    const Array nearest = device_.download(fold.result().columns[1]);
    for (std::int64_t n = 0; n < nearest.size(); ++n) {
      double& distance = picking_.distances[queries_[n]];
      distance = std::min(distance, sign_ * value_at(nearest, n));
    }
    if (picking_.met == Picking::kHeldToCome && request_.first) {
      take_first(picking_);
    } else {
      picking_.met = std::ssize(picking_.picks);
      pick_among_farthest();
    }
    return picking_.save();
  }

  std::int64_t row_bytes() const { return comparison_.input.bytes() / rows() + 16; }

  std::int64_t wanted_candidates() const {
    if (!kOnHost) return kGpuCandidates;
    const std::int64_t repaying = std::max(kPicksForSweep * rows() / (picking_.met + 1), kUsualCandidates);
    return std::clamp(kCandidateBytes / row_bytes(), kLeastCandidates, repaying);
  }

  void pick_among_farthest() {
    const std::int64_t count = std::min(wanted_candidates(), std::ssize(queries_));
    const std::vector<Candidate> ranked = farthest_rows(queries_, picking_.distances, count);
    const Candidate rival = count < std::ssize(ranked) ? ranked[count] : Candidate{-HUGE_VAL, ~RowNumber{0}};

    std::vector<RowNumber> numbers(count);
    std::transform(ranked.begin(), ranked.begin() + count, numbers.begin(), [](Candidate one) { return one.row; });
    std::ranges::sort(numbers);
    const std::int64_t affordable = kBytesBetweenSweeps / (count * row_bytes()) + 1;
    pick_before(rival, numbers, std::min(request_.k, picking_.met + affordable));
  }

  // Until there are `most` picks.
  void pick_before(const Candidate& rival, const std::vector<RowNumber>& numbers, std::int64_t most) {
    MatrixRows matrix(device_, subset_of(device_, comparison_, numbers));
    std::vector<double> distances(numbers.size());
    std::ranges::transform(numbers, distances.begin(), [&](RowNumber row) { return picking_.distances[row]; });
    for (std::int64_t place = farthest(distances); Candidate{distances[place], numbers[place]} < rival;) {
      picking_.picks.push_back(numbers[place]);
      picking_.distances[numbers[place]] = std::exchange(distances[place], NAN);
      if (std::ssize(picking_.picks) == most) return;
      const Array values = matrix[place];
      values.type() == Type::f64 ? draw_nearer(distances, values.as<const double>(), sign_)
                                 : draw_nearer(distances, values.as<const std::int32_t>(), sign_);
      place = farthest(distances);
    }
  }

  Result listed_picks() const {
    const std::vector<RowNumber>& picks = picking_.picks;
    std::vector<double> values(picks.size());
    std::ranges::transform(picks, values.begin(), [&](RowNumber row) { return sign_ * picking_.distances[row] + 0.0; });
    const Field value{scoring_of(comparison_).value_field().name, Type::f64};
    return {{Layout::records, {{"i", Type::i64, Role::input_row}, value}, std::ssize(picks)},
            {Array(std::vector<std::int64_t>(picks.begin(), picks.end())), Array(std::move(values))}};
  }

  PickRequest request_;
  double sign_;
  Picking picking_;
  std::vector<RowNumber> queries_;  // of this sweep
};

}  // namespace

Comparison against_held(Comparison comparison) {
  std::swap(comparison.input, comparison.queries.value());
  comparison.prepared = nullptr;
  return comparison;
}

std::unique_ptr<Job> make_pick_job(const Context& context, const Comparison& comparison, PickRequest request) {
  need_undirected(comparison, "picking needs");
  const std::int64_t rows = comparison.input.count();
  if (request.k < 1) refuse("k must be at least 1, not {}", request.k);
  if (const std::int64_t first = request.first.value_or(0); rows > 0 && (first < 0 || first >= rows)) {
    refuse("--first is row {}, but the rows are 0 to {}", first, rows - 1);
  }
  request.k = std::min(request.k, rows);
  return std::make_unique<PickJob>(context, comparison, std::move(request));
}

}  // namespace everypair::detail
