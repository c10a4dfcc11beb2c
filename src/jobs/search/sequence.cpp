// Passes the sweep's calls on to the search of the moment.
#include "everypair/jobs/search/sequence.hpp"

#include <numeric>

namespace everypair::detail {
namespace {

// The portable engine for a matrix packs nothing.
std::unique_ptr<PairSource> idle_source(const Device& device, Comparison comparison) {
  comparison.portable = true;
  return make_source(device, comparison, DenseValues{{0, 1, 0, 1}, nullptr, sizeof(double)});
}

}  // namespace

SearchSequence::SearchSequence(const Context& context, const Comparison& comparison, State options)
    : context_(context),
      device_(device_of(context)),
      comparison_(comparison),
      whole_(idle_source(device_, comparison)),
      options_(std::move(options)) {}

void SearchSequence::load() {
  whole_->load();
  if (!comparison_.prepared) comparison_.input = whole_->on_device().input;
}

Plan SearchSequence::plan() {
  whole_->plan();
  Plan plan = plan_next(first_state());
  plan.pairs = static_cast<std::uint64_t>(comparison_.pairs());
  if (!search_) plan.kernel = "none";
  return plan;
}

double SearchSequence::work_before(std::int64_t tile) const {
  return search_ ? search_->work_before(tile) : Job::work_before(tile);
}

State SearchSequence::identity() {
  State identity = whole_->identity();
  identity.insert(options_.begin(), options_.end());
  if (!search_) return identity;
  const State first = search_->identity();
  identity["rows of the first sweep"] = first.at("input");
  identity.insert(first.begin(), first.end());
  return identity;
}

void SearchSequence::flush() {
  if (search_) search_->flush();
}

// Nothing where no search so far has spared a pair.
std::optional<std::uint64_t> SearchSequence::pairs_evaluated() const {
  const std::optional<std::uint64_t> now = search_ ? search_->pairs_evaluated() : std::nullopt;
  return now ? evaluated_before_.value_or(0) + *now : evaluated_before_;
}

Plan SearchSequence::plan_next(const State& carried) {
  evaluated_before_ = pairs_evaluated();
  search_.reset();
  search_ = search_from(carried);
  if (!search_) return {};
  search_->load();
  return search_->plan();
}

Needs SearchSequence::needs_beside(const Job& search, std::int64_t row_bytes, std::int64_t output) const {
  const Needs own = search.needs();
  const std::int64_t copy = comparison_.input.bytes();
  return {own.host + row_bytes * rows() + (kOnHost ? copy : 0), kOnHost ? 0 : own.device + copy, output};
}

std::vector<Array> SearchSequence::columns_of(Fold& fold) const {
  fold.finish();
  std::vector<Array> columns = fold.result().columns;
  for (Array& column : columns) column = device_.download(column);
  return columns;
}

std::vector<RowNumber> all_rows(std::int64_t count) {
  std::vector<RowNumber> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace everypair::detail
