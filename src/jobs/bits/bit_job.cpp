// Loading, planning and identity of the bit jobs.
#include "everypair/jobs/bits/bit_job.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/kernels/bits/portable.hpp"
#include "everypair/sweep/tally.hpp"

namespace everypair::detail {
namespace {

std::int64_t uploaded_bytes(const BitSet& set) {
  if (kOnHost || set.bits.words.place() == Place::device) return 0;
  return 8 * (set.bits.words.size() + set.known.words.size() + set.known_elsewhere.words.size());
}

Array set_identity(const Device& device, const BitSet& set) {
  const auto sum = [&](const BitRows& rows) { return checksum(device.download(rows.words)); };
  return Array(std::vector<std::uint64_t>{
      static_cast<std::uint64_t>(set.bits.rows), static_cast<std::uint64_t>(set.bits.width),
      static_cast<std::uint64_t>(set.sites), sum(set.bits), sum(set.known), sum(set.known_elsewhere)});
}

}  // namespace

BitSearch::BitSearch(const Device& device, const Comparison& comparison, BitWork work, std::int64_t size)
    : device_(device), comparison_(comparison), pairs_(describe_pairs(comparison)) {
  const EngineSetup setup{device_, pairs_, work, size};
  engine_ = comparison.portable ? std::make_unique<PortableBitEngine>(setup) : make_tuned_engine(setup);
}

std::int64_t BitSearch::bytes() const {
  return engine_->bytes() + uploaded_bytes(comparison_.input) +
         (pairs_.one_set ? 0 : uploaded_bytes(comparison_.rows()));
}

const std::uint64_t* BitSearch::upload(const BitRows& rows) {
  if (rows.words.size() == 0) return nullptr;
  return planes_.emplace_back(device_.upload("bits::rows", rows.words)).data_if<std::uint64_t>();
}

void BitSearch::load() {
  const auto load_side = [&](const BitSet& set, BitSide& side) {
    side.bits.data = upload(set.bits);
    side.known.data = upload(set.known);
    side.known_elsewhere.data = upload(set.known_elsewhere);
  };
  load_side(comparison_.input, pairs_.input);
  if (pairs_.one_set) {
    pairs_.queries = pairs_.input;
  } else {
    load_side(comparison_.rows(), pairs_.queries);
  }
  engine_->load();
}

Needs BitJob::needs() const {
  Needs needs = own_needs();
  needs.device += search_.bytes();
  return kOnHost ? Needs{.host = needs.device, .output = needs.output} : needs;
}

void BitJob::load() {
  search_.load();
  allocate_own();
  search_.device().fence();
}

Plan BitJob::plan() {
  const EnginePlan plan = search_.engine().plan();
  tiling_ = plan.tiling;
  return {plan.tiles, plan.first_batch, static_cast<std::uint64_t>(search_.comparison().pairs()), plan.kernel};
}

State BitJob::identity() {
  const Comparison& comparison = search_.comparison();
  State identity = options();
  identity.merge(limit_identity(search_.pairs()));
  identity["input"] = set_identity(search_.device(), comparison.input);
  identity["queries"] = comparison.queries ? set_identity(search_.device(), *comparison.queries) : Array::text("none");
  identity["tiling"] = Array::text(tiling_);
  return identity;
}

std::unique_ptr<Fold> restore_bit_fold(const Context& context, const State& recipe) {
  if (!recipe.contains("kind")) return std::make_unique<Tally>(recipe);
  const std::string kind = text(recipe, "kind");
  if (kind == "neighbours") return restore_neighbours(device_of(context), recipe);
  if (kind == "closest") return restore_closest(recipe);
  if (kind == "counts") return restore_counts(device_of(context), recipe);
  if (kind == "histogram") return restore_histogram(device_of(context), recipe);
  if (kind == "components") return restore_components(device_of(context), recipe);
  if (kind == "butina") return restore_butina(device_of(context), recipe);
  refuse("the saved state is of an unknown kind");
}

const Array& saved_places(const State& saved, std::int64_t end) {
  const auto places = entry(saved, "places").as<const RowNumber>();
  if (std::adjacent_find(places.begin(), places.end(), std::greater_equal<>()) != places.end() ||
      (!places.empty() && places.back() >= end)) {
    refuse("the saved state has rows that are repeated or out of range");
  }
  return entry(saved, "places");
}

}  // namespace everypair::detail
