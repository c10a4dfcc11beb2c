// Loading, planning and identity of the bit jobs.
#include "everypair/jobs/bits/bit_job.hpp"

#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/kernels/bits/portable.hpp"
#include "everypair/sweep/tally.hpp"

namespace everypair::detail {
namespace {

std::int64_t plane_bytes(const BitSet& set) {
  return 8 * (set.bits.words.size() + set.known.words.size() + set.known_elsewhere.words.size());
}

Array set_identity(const BitSet& set) {
  return Array(std::vector<std::uint64_t>{static_cast<std::uint64_t>(set.bits.rows),
                                          static_cast<std::uint64_t>(set.bits.width),
                                          static_cast<std::uint64_t>(set.sites), checksum(set.bits.words),
                                          checksum(set.known.words), checksum(set.known_elsewhere.words)});
}

}  // namespace

DeviceColumn::DeviceColumn(const std::string& label, Type type, std::int64_t size)
    : type_(type), bytes_(allocate<std::uint8_t>("bits::" + label, size * static_cast<std::int64_t>(size_of(type)))) {}

Array DeviceColumn::to_host(const ExecutionSpace& space, std::int64_t count) {
  const auto borrow = [&](const auto& bytes) {
    space.fence();
    const auto owner = std::make_shared<std::decay_t<decltype(bytes)>>(bytes);
    return with_type(type_, [&](auto zero) {
      return Array::borrow(reinterpret_cast<const decltype(zero)*>(bytes.data()), count, owner);
    });
  };
  if constexpr (kOnHost) {
    return borrow(bytes_);
  } else {
    const std::size_t size = count * size_of(type_);
    if (copy_.size() < size) {
      const std::size_t room = std::min(2 * size, bytes_.size());
      copy_ = Copy(Kokkos::view_alloc(Kokkos::WithoutInitializing, "everypair::bits::host_copy"), room);
    }
    Kokkos::deep_copy(space, HostAlias<std::uint8_t>(copy_.data(), size),
                      Buffer<const std::uint8_t>(bytes_.data(), size));
    return borrow(copy_);
  }
}

BitSearch::BitSearch(const ExecutionSpace& space, const Comparison& comparison, BitWork work, std::int64_t size)
    : space_(space), comparison_(comparison), pairs_(describe_pairs(comparison)) {
  const EngineSetup setup{space_, pairs_, work, size};
  engine_ = comparison.portable ? std::make_unique<PortableBitEngine>(setup) : make_tuned_engine(setup);
}

std::int64_t BitSearch::bytes() const {
  if (kOnHost || comparison_.resident) return engine_->bytes();
  return engine_->bytes() + plane_bytes(comparison_.input) + (pairs_.one_set ? 0 : plane_bytes(comparison_.rows()));
}

const std::uint64_t* BitSearch::upload(const BitRows& rows) {
  if (rows.words.size() == 0) return nullptr;
  if (comparison_.resident) return rows.words.as<const std::uint64_t>().data();
  return planes_.emplace_back(to_device<std::uint64_t>(space_, "bits::rows", rows.words)).data();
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
  search_.space().fence();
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
  identity["input"] = set_identity(comparison.input);
  identity["queries"] = comparison.queries ? set_identity(*comparison.queries) : Array::text("none");
  identity["tiling"] = Array::text(tiling_);
  return identity;
}

std::unique_ptr<Fold> restore_bit_fold(const Context& context, const State& recipe) {
  if (!recipe.contains("kind")) return std::make_unique<Tally>(recipe);
  const std::string kind = text(recipe, "kind");
  if (kind == "neighbours") return restore_neighbours(context.space, recipe);
  if (kind == "closest") return restore_closest(recipe);
  if (kind == "counts") return restore_counts(context.space, recipe);
  if (kind == "histogram") return restore_histogram(context.space, recipe);
  if (kind == "components") return restore_components(context.space, recipe);
  if (kind == "butina") return restore_butina(context.space, recipe);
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
