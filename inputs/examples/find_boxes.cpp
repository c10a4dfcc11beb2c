// Finds bright boxes in a noisy volume by scoring every position and size with everypair::top. See docs/top.md.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <everypair/everypair.hpp>
#include <random>
#include <vector>

namespace {

constexpr int kSide = 32;     // of the volume
constexpr int kShortest = 4;  // side of a box
constexpr int kSizes = 8;     // for each side
constexpr int kCandidates = kSide * kSide * kSide * kSizes * kSizes * kSizes;

// The voxels from `low` up to, but without, `high`.
struct Box {
  int low[3];
  int high[3];

  KOKKOS_INLINE_FUNCTION int voxels() const { return (high[0] - low[0]) * (high[1] - low[1]) * (high[2] - low[2]); }
  bool operator==(const Box&) const = default;

  bool overlaps(const Box& other) const {
    for (int d = 0; d < 3; ++d) {
      if (high[d] <= other.low[d] || other.high[d] <= low[d]) return false;
    }
    return true;
  }
};

KOKKOS_INLINE_FUNCTION Box box_of(std::int64_t candidate) {
  auto digits = static_cast<std::uint64_t>(candidate);
  Box box{};
  for (int d = 2; d >= 0; --d, digits /= kSide) box.low[d] = static_cast<int>(digits % kSide);
  for (int d = 2; d >= 0; --d, digits /= kSizes)
    box.high[d] = box.low[d] + kShortest + static_cast<int>(digits % kSizes);
  return box;
}

// Element (x, y, z) is the sum of the voxels below x, y and z.
using SummedVolume = Kokkos::View<double***, Kokkos::LayoutRight>;

// How bright a box is beside the noise, less any brightness in the layer around it.
struct BoxScorer {
  SummedVolume sums;

  KOKKOS_INLINE_FUNCTION double operator()(std::int64_t candidate, double threshold) const {
    const Box box = box_of(candidate);
    if (box.high[0] > kSide || box.high[1] > kSide || box.high[2] > kSide) return -HUGE_VAL;
    const double inside = sum(box);
    const double noise = std::sqrt(static_cast<double>(box.voxels()));
    // The layer can only lower the score, so most candidates end here.
    if (inside / noise < threshold) return inside / noise;

    Box grown = box;
    for (int d = 0; d < 3; ++d) {
      if (grown.low[d] > 0) --grown.low[d];
      if (grown.high[d] < kSide) ++grown.high[d];
    }
    const double layer = sum(grown) - inside;
    return (layer > 0 ? inside - layer : inside) / noise;
  }

  KOKKOS_INLINE_FUNCTION double sum(const Box& box) const { return below(box.high[0], box) - below(box.low[0], box); }

  KOKKOS_INLINE_FUNCTION double below(int x, const Box& box) const {
    return sums(x, box.high[1], box.high[2]) - sums(x, box.low[1], box.high[2]) - sums(x, box.high[1], box.low[2]) +
           sums(x, box.low[1], box.low[2]);
  }
};

// Noise between -2 and 2, and 2 more inside the boxes.
SummedVolume make_volume(const std::vector<Box>& planted) {
  SummedVolume sums("sums", kSide + 1, kSide + 1, kSide + 1);
  const auto s = Kokkos::create_mirror_view(sums);
  std::mt19937 random(1);
  for (int x = 0; x < kSide; ++x) {
    for (int y = 0; y < kSide; ++y) {
      for (int z = 0; z < kSide; ++z) {
        double voxel = static_cast<double>(random()) / 0x1p30 - 2;
        for (const Box& box : planted) voxel += box.overlaps({{x, y, z}, {x + 1, y + 1, z + 1}}) ? 2 : 0;
        s(x + 1, y + 1, z + 1) = voxel + s(x, y + 1, z + 1) + s(x + 1, y, z + 1) + s(x + 1, y + 1, z) - s(x, y, z + 1) -
                                 s(x, y + 1, z) - s(x + 1, y, z) + s(x, y, z);
      }
    }
  }
  Kokkos::deep_copy(sums, s);
  return sums;
}

// Boxes that nearly match a good one score well too, so the list is long, and thinned afterwards.
std::vector<Box> find_boxes(const SummedVolume& sums) {
  const auto best = everypair::top({}, kCandidates, BoxScorer{sums}, {.k = 20'000, .threshold = 10});
  const auto rows = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), best.rows);
  const auto scores = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), best.scores);
  std::vector<Box> found;
  for (std::size_t n = 0; n < rows.size(); ++n) {
    const Box box = box_of(rows(n));
    if (std::any_of(found.begin(), found.end(), [&](const Box& better) { return box.overlaps(better); })) continue;
    found.push_back(box);
    std::printf("x %d:%d  y %d:%d  z %d:%d  score %.1f\n", box.low[0], box.high[0], box.low[1], box.high[1], box.low[2],
                box.high[2], scores(n));
  }
  return found;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const std::vector<Box> planted{{{2, 3, 4}, {10, 9, 11}}, {{18, 20, 1}, {23, 30, 7}}, {{20, 4, 21}, {27, 11, 26}}};
  const std::vector<Box> found = find_boxes(make_volume(planted));
  return std::is_permutation(found.begin(), found.end(), planted.begin(), planted.end()) ? 0 : 1;
}
