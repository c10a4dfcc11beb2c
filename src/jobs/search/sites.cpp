// Adds the column `sites` to the pairs of any search, as they leave it.
#include "everypair/jobs/search/sites.hpp"

#include <functional>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/context.hpp"
#include "everypair/jobs/search/scoring.hpp"
#include "everypair/kernels/slots/whole_rows.hpp"

namespace everypair::detail {
namespace {

constexpr int kMostSitePlanes = 2;  // of a side

struct CountSites {
  WordRows input[kMostSitePlanes];
  WordRows queries[kMostSitePlanes];
  std::int64_t always;
  const std::int64_t* i;
  const std::int64_t* j;
  std::int64_t width;
  std::int32_t* sites;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    std::int64_t both = j[n] >= 0 ? always : 0;
    for (int plane = 0; plane < kMostSitePlanes && j[n] >= 0; ++plane) {
      both += ones_in_both(queries[plane][i != nullptr ? i[n] : n / width], input[plane][j[n]], input[plane].words);
    }
    sites[n] = static_cast<std::int32_t>(both);
  }
};

struct CountStrayRows {
  const std::int64_t* rows;
  std::int64_t least;
  std::int64_t end;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& strays) const {
    strays += rows[n] < least || rows[n] >= end ? 1 : 0;
  }
};

const Field kSitesField{"sites", Type::i32};

class FoldWithSites final : public Fold {
 public:
  FoldWithSites(KnownSites known, std::function<Fold&()> inner) : known_(std::move(known)), inner_(std::move(inner)) {}

  const KnownSites& known() const { return known_; }

  State recipe() const override {
    State recipe{{"kind", Array::text("with sites")}};
    nest(recipe, "known", known_.save());
    nest(recipe, "pairs", inner_().recipe());
    return recipe;
  }

  State save() override { return inner_().save(); }
  void absorb(const State& saved) override { inner_().absorb(saved); }
  void clear() override { inner_().clear(); }
  void finish() override { inner_().finish(); }

  Result result() override {
    Result result = inner_().result();
    std::vector<Array>& columns = result.columns;
    const bool are_lists = result.shape.layout == Layout::neighbours;
    if (columns.size() != (are_lists ? 2 : 3)) refuse("the saved state has sites, but no pairs");
    columns.push_back(are_lists ? known_.count({}, columns[0], result.shape.width)
                                : known_.count(columns[0], columns[1]));
    result.shape.fields.push_back(kSitesField);
    return result;
  }

 private:
  KnownSites known_;
  std::function<Fold&()> inner_;
};

struct SinkWithSites final : Sink {
  SinkWithSites(const KnownSites& known, Sink* target) : known(known), target(target) {}

  void write(const Block& block) override {
    Block wider = block;
    wider.columns.push_back(known.count(block.columns[0], block.columns[1]));
    target->write(wider);
  }

  const KnownSites& known;
  Sink* target;
};

class JobWithSites final : public Job {
 public:
  JobWithSites(const Device& device, Comparison comparison, std::unique_ptr<Job> inner)
      : device_(device), comparison_(std::move(comparison)), inner_(std::move(inner)) {
    if (inner_->stream() == nullptr) return;
    shape_ = *inner_->stream();
    shape_->fields.push_back(kSitesField);
  }

  // A record of a pair has at least 12 bytes.
  Needs needs() const override {
    const Needs inner = inner_->needs();
    const std::int64_t column = inner.output / 3;
    return {inner.host + (shape_ ? 0 : column), inner.device + (shape_ || kOnHost ? 0 : column), inner.output + column};
  }

  void load() override {
    inner_->load();
    fold_.emplace(KnownSites(device_, comparison_), [this]() -> Fold& { return inner_->fold(); });
  }

  State identity() override {
    State identity = inner_->identity();
    identity["sites"] = Array::text("yes");
    return identity;
  }

  void run(Tiles batch, Sink* sink) override {
    SinkWithSites wider(fold_->known(), sink);
    inner_->run(batch, sink != nullptr ? &wider : nullptr);
  }

  const Shape* stream() const override { return shape_ ? &*shape_ : nullptr; }
  Fold& fold() override { return shape_ ? inner_->fold() : *fold_; }

  Plan plan() override { return inner_->plan(); }
  double work_before(std::int64_t tile) const override { return inner_->work_before(tile); }
  bool is_exact() const override { return true; }
  std::optional<std::uint64_t> pairs_evaluated() const override { return inner_->pairs_evaluated(); }
  void flush() override { inner_->flush(); }
  std::int64_t tally() const override { return inner_->tally(); }
  void review(std::int64_t total) const override { inner_->review(total); }
  State conclude() override { return inner_->conclude(); }
  Plan plan_next(const State& carried) override { return inner_->plan_next(carried); }

 private:
  Device device_;
  Comparison comparison_;
  std::unique_ptr<Job> inner_;
  std::optional<Shape> shape_;
  std::optional<FoldWithSites> fold_;
};

void need_sites(const Comparison& comparison) {
  if (!has_sites(comparison.metric)) refuse("--sites is for the metrics snp and alleles");
}

}  // namespace

KnownSites::KnownSites(const Device& device, const Comparison& comparison) : device_(device) {
  need_sites(comparison);
  if (comparison.input.has_slots()) {
    planes_ = {called_slots(device, comparison.input.slots()), called_slots(device, comparison.rows().slots())};
    return;
  }
  const BitSet& input = comparison.input.bit_set();
  const BitSet& queries = comparison.rows().bit_set();
  always_ = input.always_known;
  for (const auto member : {&BitSet::known, &BitSet::known_elsewhere}) {
    for (const BitSet* side : {&input, &queries}) {
      BitRows& plane = planes_.emplace_back(side->*member);
      plane.rows = side->bits.rows;
      plane.words = plane.width > 0 ? device.upload("search::known", plane.words) : Array(Type::u64, 0);
    }
  }
}

KnownSites::KnownSites(const Device& device, const State& saved)
    : device_(device), always_(saved_number(saved, "always", 0, kMostBitWidth)) {
  for (int n = 0; n < 2 * saved_number(saved, "planes", 1, kMostSitePlanes); ++n) {
    const State of_plane = unnest(saved, fmt::format("plane_{}", n));
    BitRows plane{saved_number(of_plane, "rows", 1, kMostSearchRows),
                  saved_number(of_plane, "width", 0, kMostBitWidth)};
    const Array& words = entry(of_plane, "words", plane.rows * plane.words_per_row());
    const bool fits = words.type() == Type::u64 && (n % 2 == 0 || plane.width == planes_.back().width) &&
                      (n < 2 || plane.rows == planes_[n - 2].rows);
    if (!fits) refuse("the saved state has sites that cannot be");
    plane.words = device.upload("search::known", words);
    planes_.push_back(plane);
  }
}

State KnownSites::save() const {
  State saved{{"always", Array::scalar(always_)}, {"planes", Array::scalar(std::ssize(planes_) / 2)}};
  for (std::size_t n = 0; n < planes_.size(); ++n) {
    const BitRows& plane = planes_[n];
    nest(saved, fmt::format("plane_{}", n),
         {{"rows", Array::scalar(plane.rows)},
          {"width", Array::scalar(plane.width)},
          {"words", device_.download(plane.words)}});
  }
  return saved;
}

Array KnownSites::count(const Array& i, const Array& j, std::int64_t width) const {
  const Array of_i = device_.upload("search::rows", i);
  const Array of_j = device_.upload("search::rows", j);
  const auto has_strays = [&](const Array& rows, std::int64_t least, std::int64_t end) {
    return device_.add_up("search::check_rows", rows.size(), CountStrayRows{rows.data_if<std::int64_t>(), least, end}) >
           0;
  };
  if (has_strays(of_i, 0, planes_[1].rows) || has_strays(of_j, -1, planes_[0].rows) ||
      (width > 0 ? j.size() > width * planes_[1].rows : i.size() != j.size())) {
    refuse("a pair names a row that does not exist");
  }
  const auto sites = device_.allocate<std::int32_t>("search::sites", j.size());
  CountSites kernel{{}, {}, always_, of_i.data_if<std::int64_t>(), of_j.data_if<std::int64_t>(), width, sites.data()};
  for (std::size_t n = 0; n < planes_.size(); ++n) {
    WordRows* const planes = n % 2 == 0 ? kernel.input : kernel.queries;
    planes[n / 2] = WordRows{planes_[n].words.data_if<std::uint64_t>(), planes_[n].words_per_row()};
  }
  device_.for_each("search::count_sites", j.size(), kernel);
  device_.fence();
  return sites.array();
}

std::unique_ptr<Job> with_sites(const Context& context, const Comparison& comparison, std::unique_ptr<Job> job) {
  need_sites(comparison);
  return std::make_unique<JobWithSites>(device_of(context), comparison, std::move(job));
}

std::unique_ptr<Fold> restore_with_sites(const Context& context, const State& recipe) {
  const std::shared_ptr<Fold> inner = restore_search_fold(context, unnest(recipe, "pairs"));
  return std::make_unique<FoldWithSites>(KnownSites(device_of(context), unnest(recipe, "known")),
                                         [inner]() -> Fold& { return *inner; });
}

}  // namespace everypair::detail
