// The models follow the pseudocode of Intel's manual.
#include "units.hpp"

#ifdef KOKKOS_ENABLE_CUDA
#include "everypair/kernels/points/cuda/loops.hpp"

std::vector<const everypair::detail::points::Loops*> point_tests::all_filters() {
  std::vector<const everypair::detail::points::Loops*> all;
  for (const auto& loops : everypair::detail::points::cuda_loops()) all.push_back(&loops);
  return all;
}
#else
#include <stdexcept>

#include "everypair/kernels/points/cpu/filter.hpp"
#include "everypair/kernels/points/cpu/isa/amx.hpp"
#include "everypair/kernels/points/cpu/isa/baseline.hpp"
#include "everypair/kernels/points/cpu/isa/vnni.hpp"

namespace point_tests {
namespace {

using namespace everypair::detail::points;

template <class First>
Word product_of_bytes(Word first, Word second) {
  int sum = 0;
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<First>(first >> shift) * static_cast<std::int8_t>(second >> shift);
  return static_cast<Word>(sum);
}

struct VnniModel : VnniStep {
  static void add(Vector (&sums)[kVectors], const Vector (&columns)[kVectors], const Vector& row) {
    for (int v = 0; v < kVectors; ++v) {
      for (int lane = 0; lane < 16; ++lane)
        sums[v][lane] += product_of_bytes<std::uint8_t>(columns[v][lane], row[lane]);
    }
  }
};

struct AmxModel {
  static inline thread_local Word tiles[8][16][16];
  static inline thread_local bool is_configured = false;

  // By the bytes, as the processor reads them.
  static void configure(const TileConfiguration& configuration) {
    std::uint8_t wanted[64] = {1};
    for (int tile = 0; tile < 8; ++tile) {
      wanted[16 + 2 * tile] = 64;
      wanted[48 + tile] = 16;
    }
    is_configured = sizeof configuration == sizeof wanted && std::memcmp(&configuration, wanted, sizeof wanted) == 0;
  }
  static void release() { is_configured = false; }

  template <int kTile>
  static void zero() {
    if (!is_configured) throw std::logic_error("the tiles are not configured");
    std::memset(tiles[kTile], 0, sizeof tiles[kTile]);
  }
  template <int kTile>
  static void load(const Word* from, std::int64_t stride_bytes) {
    for (int line = 0; line < 16; ++line) std::memcpy(tiles[kTile][line], from + line * stride_bytes / 4, 64);
  }
  template <int kTile>
  static void store(Word* to, std::int64_t stride_bytes) {
    for (int line = 0; line < 16; ++line) std::memcpy(to + line * stride_bytes / 4, tiles[kTile][line], 64);
  }
  template <int kSums, int kRows, int kColumns>
  static void multiply_add() {
    for (int m = 0; m < 16; ++m) {
      for (int k = 0; k < 16; ++k) {
        if (tiles[kRows][m][k] == 0) continue;
        for (int n = 0; n < 16; ++n) {
          tiles[kSums][m][n] += product_of_bytes<std::int8_t>(tiles[kRows][m][k], tiles[kColumns][k][n]);
        }
      }
    }
  }
};

}  // namespace

std::vector<const Loops*> all_filters() {
  const Loops& plain = loops_with<VectorUnit<PlainStep> >();
  static FilterLoops with_portable_lists = *plain.filter;
  with_portable_lists.lists = nullptr;
  static const Loops as_on_a_gpu{plain.name, plain.direct, &with_portable_lists, plain.traverse};
#ifdef __AVX512VNNI__
  using Vnni = VnniStep;
#else
  using Vnni = VnniModel;
#endif
  return {&tuned_loops(), &as_on_a_gpu, &loops_with<VectorUnit<Vnni> >(), &loops_with<AmxUnit<AmxModel> >(&plain)};
}

}  // namespace point_tests
#endif
