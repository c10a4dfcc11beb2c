// Copies of a comparison of one set of bit vectors: some of its rows, and a saved state.
#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/source.hpp"
#include "everypair/kernels/bits/whole_rows.hpp"

namespace everypair::detail {
namespace {

constexpr std::pair<const char*, BitRows BitSet::*> kPlanes[]{
    {"bits", &BitSet::bits}, {"known", &BitSet::known}, {"known_elsewhere", &BitSet::known_elsewhere}};

}  // namespace

BitSet gather_bits(const Device& device, BitSet subset, const Array& numbers) {
  for (const auto& [name, member] : kPlanes) {
    BitRows& plane = subset.*member;
    plane.rows = numbers.size();
    if (plane.words.size() == 0) continue;
    const Array all = device.upload("bits::rows", plane.words);
    plane.words = gather_rows(device, {all.data_if<std::uint64_t>(), plane.words_per_row()}, numbers).array();
    device.fence();
  }
  return subset;
}

State save_bit_comparison(const Device& device, const Comparison& comparison) {
  const BitSet& input = comparison.input.bit_set();
  State saved{{"rows", Array::scalar(input.bits.rows)},
              {"sites", Array::scalar(input.sites)},
              {"always_known", Array::scalar(input.always_known)},
              {"min_sites", Array::scalar(comparison.min_sites)}};
  saved["limit"] = comparison.min_similarity ? Array::text(*comparison.min_similarity)
                                             : Array::scalar(static_cast<std::int64_t>(std::min<double>(
                                                   comparison.max_distance.value_or(0), kMostBitWidth)));
  if (comparison.alpha) saved["alpha"] = Array::text(*comparison.alpha);
  for (const auto& [name, member] : kPlanes) {
    const BitRows& plane = input.*member;
    const Array words = plane.width > 0 ? device.download(plane.words) : Array(Type::u64, 0);
    nest(saved, name, {{"width", Array::scalar(plane.width)}, {"words", words}});
  }
  return saved;
}

Comparison restore_bit_comparison(const State& saved) {
  Comparison comparison{.metric = saved_metric(saved), .min_sites = scalar<std::int64_t>(saved, "min_sites")};
  BitSet input;
  for (const auto& [name, member] : kPlanes) {
    const State of_plane = unnest(saved, name);
    BitRows& plane = input.*member;
    plane = {saved_number(saved, "rows", 1, kMostSearchRows), saved_number(of_plane, "width", 0, kMostBitWidth)};
    plane.words = entry(of_plane, "words", plane.rows * plane.words_per_row());
  }
  input.sites = saved_number(saved, "sites", 0, kMostBitWidth);
  input.always_known = saved_number(saved, "always_known", 0, kMostBitWidth);
  comparison.input = std::move(input);
  if (is_similarity(comparison.metric)) {
    comparison.min_similarity = text(saved, "limit");
  } else {
    comparison.max_distance = scalar<std::int64_t>(saved, "limit");
  }
  if (saved.contains("alpha")) comparison.alpha = comparison.beta = text(saved, "alpha");
  return comparison;
}

}  // namespace everypair::detail
