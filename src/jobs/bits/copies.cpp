// Copies of a comparison of one set: on some of its rows, and as a saved state.
#include "everypair/core/fail.hpp"
#include "everypair/jobs/bits/comparison.hpp"
#include "everypair/jobs/search/skip_arrays.hpp"
#include "everypair/jobs/search/source.hpp"
#include "everypair/kernels/bits/whole_rows.hpp"

namespace everypair::detail {
namespace {

constexpr std::pair<const char*, BitRows BitSet::*> kPlanes[]{
    {"bits", &BitSet::bits}, {"known", &BitSet::known}, {"known_elsewhere", &BitSet::known_elsewhere}};

}  // namespace

Comparison subset_of(const Device& device, const Comparison& comparison, std::span<const RowNumber> rows) {
  Comparison subset = comparison;
  subset.prepared = nullptr;
  restrict_skips(device, rows, subset);
  const Array numbers = device.upload("bits::numbers", Array::borrow(rows.data(), std::ssize(rows)));
  for (const auto& [name, member] : kPlanes) {
    BitRows& plane = subset.input.*member;
    plane.rows = numbers.size();
    if (plane.words.size() == 0) continue;
    const Array all = device.upload("bits::rows", plane.words);
    plane.words = gather_rows(device, {all.data_if<std::uint64_t>(), plane.words_per_row()}, numbers).array();
    device.fence();
  }
  return subset;
}

State save_comparison(const Device& device, const Comparison& comparison) {
  const BitSet& input = comparison.input;
  State saved{{"metric", metric_array(comparison.metric)},
              {"rows", Array::scalar(input.bits.rows)},
              {"sites", Array::scalar(input.sites)},
              {"always_known", Array::scalar(input.always_known)},
              {"min_sites", Array::scalar(comparison.min_sites)}};
  saved["limit"] = comparison.min_similarity ? Array::text(*comparison.min_similarity)
                                             : Array::scalar(comparison.max_distance.value_or(0));
  if (comparison.alpha) saved["alpha"] = Array::text(*comparison.alpha);
  if (comparison.groups.size() > 0) saved["groups"] = device.download(comparison.groups);
  if (comparison.skip.size() > 0) saved["skip"] = comparison.skip;
  for (const auto& [name, member] : kPlanes) {
    const BitRows& plane = input.*member;
    const Array words = plane.width > 0 ? device.download(plane.words) : Array(Type::u64, 0);
    nest(saved, name, {{"width", Array::scalar(plane.width)}, {"words", words}});
  }
  return saved;
}

Comparison restore_comparison(const State& saved) {
  Comparison comparison{.metric = saved_metric(saved), .min_sites = scalar<std::int64_t>(saved, "min_sites")};
  for (const auto& [name, member] : kPlanes) {
    const State of_plane = unnest(saved, name);
    BitRows& plane = comparison.input.*member;
    plane = {saved_number(saved, "rows", 1, kMostSearchRows), saved_number(of_plane, "width", 0, kMostBitWidth)};
    plane.words = entry(of_plane, "words", plane.rows * plane.words_per_row());
  }
  comparison.input.sites = saved_number(saved, "sites", 0, kMostBitWidth);
  comparison.input.always_known = saved_number(saved, "always_known", 0, kMostBitWidth);
  if (is_similarity(comparison.metric)) {
    comparison.min_similarity = text(saved, "limit");
  } else {
    comparison.max_distance = scalar<std::int64_t>(saved, "limit");
  }
  if (saved.contains("alpha")) comparison.alpha = comparison.beta = text(saved, "alpha");
  if (saved.contains("groups")) comparison.groups = saved.at("groups");
  if (saved.contains("skip")) comparison.skip = saved.at("skip");
  describe_pairs(comparison);
  return comparison;
}

}  // namespace everypair::detail
