// What the bit jobs share: their rows in the execution space's memory, and an engine to run on them.
#pragma once
#include <vector>

#include "everypair/jobs/bits/comparison.hpp"
#include "everypair/jobs/views.hpp"
#include "everypair/kernels/bits/engine.hpp"

namespace everypair::detail {

// Runs `functor` for each number below `count`.
template <class Functor>
void for_each_place(const ExecutionSpace& space, const std::string& label, std::int64_t count, const Functor& functor) {
  Kokkos::parallel_for("everypair::bits::" + label,
                       Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<std::int64_t>>(space, 0, count), functor);
}

// Elements of a type chosen at run time, in the execution space's memory.
class DeviceColumn {
 public:
  DeviceColumn() = default;
  DeviceColumn(const std::string& label, Type type, std::int64_t size);

  // Null where the elements have another type, or the column was never made.
  template <class T>
  T* data_if() const {
    return type_ == type_of<T>() ? static_cast<T*>(data()) : nullptr;
  }
  void* data() const { return bytes_.data(); }

  // The first `count`. On a CPU they share this column's memory; else they are a copy, which the next call overwrites.
  Array to_host(const ExecutionSpace& space, std::int64_t count);

 private:
  // A device writes to pinned memory several times as fast.
#ifdef KOKKOS_HAS_SHARED_HOST_PINNED_SPACE
  using Copy = Kokkos::View<std::uint8_t*, Kokkos::SharedHostPinnedSpace>;
#else
  using Copy = Kokkos::View<std::uint8_t*, Kokkos::HostSpace>;
#endif

  Type type_ = Type::u8;
  Buffer<std::uint8_t> bytes_;
  Copy copy_;
};

class BitSearch {
 public:
  // Checks the comparison and allocates nothing large. `size` is EngineSetup's.
  BitSearch(const ExecutionSpace& space, const Comparison& comparison, BitWork work, std::int64_t size = 0);
  BitSearch(const BitSearch&) = delete;
  BitSearch& operator=(const BitSearch&) = delete;

  const ExecutionSpace& space() const { return space_; }
  const Comparison& comparison() const { return comparison_; }
  const BitPairs& pairs() const { return pairs_; }
  BitEngine& engine() const { return *engine_; }

  // What `load` and the engine will allocate.
  std::int64_t bytes() const;
  void load();

 private:
  const std::uint64_t* upload(const BitRows& rows);

  ExecutionSpace space_;
  Comparison comparison_;
  BitPairs pairs_;
  std::vector<Buffer<const std::uint64_t>> planes_;
  std::unique_ptr<BitEngine> engine_;
};

// A job on the engine's tiles, unless it overrides `plan` and `work_before`.
class BitJob : public Job {
 public:
  Needs needs() const final;
  void load() final;
  Plan plan() override;
  double work_before(std::int64_t tile) const override { return search_.engine().work_before(tile); }
  State identity() final;
  bool is_exact() const final { return true; }

 protected:
  BitJob(const Context& context, const Comparison& comparison, BitWork work, std::int64_t size = 0)
      : search_(context.space, comparison, work, size) {}

  // Besides the search's. `device` is the execution space's memory, on a CPU too; `host` is what comes on top where
  // that is not the host's.
  virtual Needs own_needs() const = 0;
  virtual void allocate_own() = 0;

  // What else decides the result.
  virtual State options() const = 0;

  BitSearch search_;
  std::string tiling_;
};

// The kinds of fold that `restore_bit_fold` chooses between. A recipe names its own under "kind".
std::unique_ptr<Fold> restore_neighbours(const ExecutionSpace& space, const State& recipe);
std::unique_ptr<Fold> restore_closest(const State& recipe);
std::unique_ptr<Fold> restore_counts(const ExecutionSpace& space, const State& recipe);
std::unique_ptr<Fold> restore_histogram(const ExecutionSpace& space, const State& recipe);
std::unique_ptr<Fold> restore_components(const ExecutionSpace& space, const State& recipe);
std::unique_ptr<Fold> restore_butina(const ExecutionSpace& space, const State& recipe);

// The entry `places` of a saved state; refuses it unless it rises strictly and stays below `end`.
const Array& saved_places(const State& saved, std::int64_t end);

}  // namespace everypair::detail
