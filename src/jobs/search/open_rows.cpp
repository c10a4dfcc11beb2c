// Lists the edges of the leading rows in bounded memory, and makes clusters of them.
#include "everypair/jobs/search/open_rows.hpp"

#include <algorithm>

#include "everypair/jobs/search/sequence.hpp"

namespace everypair::detail {
namespace {

Comparison with_skipping_for(Comparison open, std::int64_t leading) {
  if (4 * leading < open.input.count()) open.skipping = TileSkipping::never;  // too few to repay ordering all
  return open;
}

}  // namespace

void EdgeFold::add(std::span<const Hit> hits) {
  for (const Hit& hit : hits) edges_.push_back(pair_index(hit.i, hit.j));
  trim();
}

void EdgeFold::trim() {
  if (std::ssize(edges_) <= most_) return;
  std::ranges::nth_element(edges_, edges_.begin() + most_);
  leading_ = std::min<std::int64_t>(leading_, i_of(edges_[most_]) + 1);
  std::erase_if(edges_, [&](std::uint64_t edge) { return i_of(edge) >= leading_; });
}

std::span<const std::uint64_t> EdgeFold::sorted() {
  std::erase_if(edges_, [&](std::uint64_t edge) { return i_of(edge) >= leading_; });
  if (!std::ranges::is_sorted(edges_)) std::ranges::sort(edges_);
  return edges_;
}

State EdgeFold::save() {
  return {{"edges", Array::borrow(edges_.data(), std::ssize(edges_))}, {"leading", Array::scalar(leading_)}};
}

void EdgeFold::absorb(const State& saved) {
  if (saved.contains("leading")) leading_ = std::min(leading_, saved_number(saved, "leading", 1, open_));
  for (const std::uint64_t edge : entry(saved, "edges").as<const std::uint64_t>()) {
    if (i_of(edge) >= j_of(edge) || j_of(edge) >= open_) refuse("the saved state has a pair that cannot be");
    edges_.push_back(edge);
  }
  trim();
}

EdgeJob::EdgeJob(const Device& device, const Comparison& open, std::int64_t leading, std::int64_t most_edges)
    : SearchJob(device, with_skipping_for(open, leading), HitFinder::kind(open), {}),
      tiles_(open, false),
      edges_(open.input.count(), leading, most_edges) {}

Plan EdgeJob::plan() {
  Plan plan = tiles_.plan(source_->plan());
  tiling_ = tiles_.tiling();
  plan.tiles = edges_.leading();
  return plan;
}

void EdgeJob::run(Tiles batch, Sink* /*sink*/) {
  for (PairWalk walk = tiles_.walk_of(batch); !walk.done();) {
    walk.end_row = std::min(walk.end_row, edges_.leading());
    if (!walk.done()) edges_.add(finder_->on_host(finder_->next(*source_, walk)));
  }
}

Needs EdgeJob::own_needs() const {
  const std::int64_t rows = comparison_.input.count();
  const std::int64_t edges = std::min(usual_edges(rows) + rows + HitFinder::capacity(comparison_), comparison_.pairs());
  const std::int64_t both = 16 * edges + HitFinder::bytes(comparison_);
  return {.host = both, .device = both};
}

OpenRows OpenRows::restore(const State& saved, std::int64_t all) {
  return {saved_rows(saved, "centres", all, all), saved_rows(saved, "open", -1, all)};
}

std::vector<RowNumber> OpenRows::settle(EdgeFold& edges) {
  const auto is_open = [&](RowNumber place) { return centres[rows[place]] == rows[place]; };
  for (const std::uint64_t edge : edges.sorted()) {
    if (is_open(i_of(edge)) && is_open(j_of(edge))) centres[rows[j_of(edge)]] = rows[i_of(edge)];
  }
  std::vector<RowNumber> places;
  for (auto place = static_cast<RowNumber>(edges.leading()); place < rows.size(); ++place) {
    if (is_open(place)) places.push_back(place);
  }
  for (std::size_t n = 0; n < places.size(); ++n) rows[n] = rows[places[n]];
  rows.resize(places.size());
  return places;
}

Result OpenRows::result() const {
  return cluster_result(Array(std::vector<std::int64_t>(centres.begin(), centres.end())));
}

}  // namespace everypair::detail
