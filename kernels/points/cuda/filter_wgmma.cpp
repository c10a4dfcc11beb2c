// The filter on Hopper. One thread copies slabs into a ring of stages, and two warp groups each multiply half of a
// block's rows. They start their blocks in turns, so that one's tests overlap the other's products. Bound by the tensor
// cores, and by the second-level cache.
#include "everypair/kernels/points/cuda/wgmma.hpp"

namespace everypair::detail::points {
namespace {

constexpr int kGroupThreads = 4 * kLanes;
constexpr int kStages = 4;

// A block's note is written once the stage four before its first is free, by when the fifth block before it is tested.
constexpr int kNotes = kStages + 1;

struct alignas(16) BlockNote {
  float row_low[kBlockRows];
  float row_reach[kBlockRows];
  float column_low[kBlockColumns];
  float column_reach[kBlockColumns];
  BlockPlace place;
};

// The swizzle goes by address.
constexpr int kRingAlignment = 8 * kLineBytes;

struct Ring {
  char stages[kStages][kStageBytes];
  BlockNote notes[kNotes];
  std::uint32_t columns_held[kStages];  // the left of the block that each was last filled for
  PhaseBarrier filled[kStages];
  PhaseBarrier freed[kStages];
};

struct RingPlace {
  int stage = 0;
  std::uint32_t parity = 0;
  int note = 0;

  EVERYPAIR_DEVICE void next_stage() {
    stage = (stage + 1) % kStages;
    parity ^= stage == 0 ? 1 : 0;
  }
  EVERYPAIR_DEVICE void next_note() { note = note + 1 == kNotes ? 0 : note + 1; }
};

// Where each stage always gets the same slab, a team takes runs of blocks, and copies their common columns only at
// first. What is left when the runs no longer go round is dealt block by block.
class BlockDealer {
 public:
  EVERYPAIR_DEVICE BlockDealer(std::int64_t blocks, bool in_runs)
      : in_runs_(in_runs ? static_cast<std::uint32_t>(blocks) / (gridDim.x * kRun) * kRun : 0) {}

  EVERYPAIR_DEVICE std::uint32_t next() {
    const std::uint32_t n = taken_++;
    return n < in_runs_ ? (n / kRun * gridDim.x + blockIdx.x) * kRun + n % kRun : n * gridDim.x + blockIdx.x;
  }

 private:
  static constexpr std::uint32_t kRun = 16;

  std::uint32_t in_runs_;
  std::uint32_t taken_ = 0;
};

template <bool kForBothRows>
EVERYPAIR_DEVICE void copy_blocks(const FilterPass& pass, Ring& ring) {
  constexpr int kTermBytes = (kForBothRows ? 2 : 1) * (kBlockRows + kBlockColumns) * sizeof(float);
  const int slabs = slabs_of(pass.dimensions);
  RingPlace at;
  const bool keeps_columns = kStages % slabs == 0;
  BlockDealer dealer(pass.blocks.count(), keeps_columns);
  for (std::uint32_t number = dealer.next(); number < pass.blocks.count(); number = dealer.next()) {
    const Patch patch = pass.blocks[number];
    if (is_empty(patch)) continue;
    const BlockPlace block = BlockPlace::of(number, patch);
    const char* const rows = static_cast<const char*>(pass.rows.packed) + first_slab_byte(block.top, slabs);
    const char* const columns = static_cast<const char*>(pass.columns.packed) + first_slab_byte(block.left, slabs);
    for (int slab = 0; slab < slabs; ++slab, at.next_stage()) {
      ring.freed[at.stage].wait(at.parity ^ 1);
      PhaseBarrier& filled = ring.filled[at.stage];
      BlockNote& note = ring.notes[at.note];
      if (slab == 0) note.place = block;
      const bool has_columns = keeps_columns && ring.columns_held[at.stage] == block.left;
      ring.columns_held[at.stage] = block.left;
      filled.arrive_expecting((has_columns ? kSlabBytes : kStageBytes) + (slab == 0 ? kTermBytes : 0));
      filled.copy(ring.stages[at.stage], rows + slab * kSlabBytes, kSlabBytes);
      for (int half = 0; half < 2 && !has_columns; ++half) {
        filled.copy(ring.stages[at.stage] + (1 + half) * kSlabBytes, columns + (half * slabs + slab) * kSlabBytes,
                    kSlabBytes);
      }
      if (slab > 0) continue;
      filled.copy(note.row_reach, pass.rows.reach + block.top, sizeof note.row_reach);
      filled.copy(note.column_low, pass.columns.low + block.left, sizeof note.column_low);
      if (!kForBothRows) continue;
      filled.copy(note.row_low, pass.rows.low + block.top, sizeof note.row_low);
      filled.copy(note.column_reach, pass.columns.reach + block.left, sizeof note.column_reach);
    }
    at.next_note();
  }
  ring.freed[at.stage].wait(at.parity ^ 1);
  ring.notes[at.note].place.number = BlockPlace::kNone;
  ring.filled[at.stage].arrive();
}

EVERYPAIR_DEVICE void await_turn(int group) { asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory"); }
EVERYPAIR_DEVICE void give_turn(int group) { asm volatile("bar.arrive %0, 256;" ::"r"(1 + group) : "memory"); }

template <bool kForBothRows>
EVERYPAIR_DEVICE void test_blocks(const FilterPass& pass, Ring& ring, int strip) {
  const int group = strip / 4;
  const int slabs = slabs_of(pass.dimensions);
  const auto release = [&](int stage) {
    if (flat_lane() == 0) ring.freed[stage].arrive();
  };
  StripTest<kForBothRows> test(pass, strip);
  StripProducts products;
  if (group == 1) give_turn(0);
  for (RingPlace at;; at.next_note()) {
    ring.filled[at.stage].wait(at.parity);
    const BlockNote& note = ring.notes[at.note];
    if (note.place.number == BlockPlace::kNone) break;
    await_turn(group);
    int previous = 0;
#pragma unroll 1
    for (int slab = 0; slab < slabs; ++slab, at.next_stage()) {
      if (slab > 0) ring.filled[at.stage].wait(at.parity);
      const std::uint32_t stage = shared_address(ring.stages[at.stage]);
      start_slab(products, stage + group * kSlabBytes / 2, stage + kSlabBytes, slab > 0);
      await_all_but_last_slab();
      if (slab > 0) release(previous);
      if (slab == min(slabs - 1, 1)) give_turn(1 - group);
      previous = at.stage;
    }
    await_products(products);
    release(previous);
    test(products, note.place, {note.row_low, note.row_reach, note.column_low, note.column_reach});
  }
  if (group == 0) await_turn(0);
  test.finish();
}

template <bool kForBothRows>
__global__ __launch_bounds__(3 * kGroupThreads, 1) void wgmma_filter(const __grid_constant__ FilterPass pass) {
  extern __shared__ char room_for_ring[];
  Ring& ring = *reinterpret_cast<Ring*>(room_for_ring + (0 - shared_address(room_for_ring)) % kRingAlignment);
  if (threadIdx.x < kStages) {
    ring.columns_held[threadIdx.x] = BlockPlace::kNone;
    ring.filled[threadIdx.x].start(1);
    ring.freed[threadIdx.x].start(kFilterWarps);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  const int strip = __shfl_sync(kAllLanes, threadIdx.x / kLanes, 0);
  if (strip >= kFilterWarps) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
    if (threadIdx.x == 2 * kGroupThreads) copy_blocks<kForBothRows>(pass, ring);
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
    test_blocks<kForBothRows>(pass, ring, strip);
  }
}

}  // namespace

void filter_by_wgmma(const Device& device, const FilterPass& pass) {
  launch_filter("everypair::points::wgmma_filter", device,
                pass.for_both_rows ? wgmma_filter<true> : wgmma_filter<false>, 3 * kGroupThreads,
                sizeof(Ring) + kRingAlignment, pass);
}

}  // namespace everypair::detail::points
