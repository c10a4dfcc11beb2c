// Takes a visitor over an area: picks the core that suits the job, owns the packed rows, and cuts areas among teams.
#pragma once
#include <algorithm>
#include <span>

#include "everypair/kernels/bits/cuda/few_core.hpp"
#include "everypair/kernels/bits/cuda/narrow_core.hpp"
#include "everypair/kernels/bits/cuda/wide_core.hpp"
#include "everypair/kernels/bits/engine.hpp"
#include "everypair/kernels/cuda/teams.hpp"

namespace everypair::detail::tensor {

template <class Core, class Visitor, class AnyShares>
struct VisitShare {
  Core core;
  typename Visitor::Work work;
  AnyShares shares;

  EVERYPAIR_DEVICE void operator()(std::uint32_t team) const {
    __shared__ typename Core::Shared for_core;
    __shared__ typename Visitor::template Shared<Core::kWarps> for_visitor;
    const Area area = shares.of(team);
    if (area.empty()) return;
    Visitor visitor(work, for_visitor, area);
    core.run(visitor, for_core, area);
    visitor.finish();
    __syncthreads();
  }
};

enum class CoreKind : std::uint8_t { few, narrow, wide };

// The packed rows that an area's numbers refer to.
struct Operands {
  const uint4* queries;
  const uint4* input;
  const RowNumber* chosen = nullptr;  // the queries' own numbers, if they differ; few queries are read through these
};

struct PackedSlabs final : PackedInput {
  Buffer<uint4> slabs;
};

class Scanner {
 public:
  // Goes by the sizes alone; `pack` is the first to read the rows. `packed` is null, or what `pack_input` made.
  Scanner(const Device& device, const BitPairs& pairs, std::shared_ptr<const PackedSlabs> packed);

  static std::shared_ptr<const PackedSlabs> pack_input(const Device& device, BitPairs pairs);

  const Device& device() const { return device_; }
  const BitPairs& pairs() const { return pairs_; }
  CoreKind kind() const { return kind_; }
  int steps() const { return steps_; }
  Operands operands() const { return {queries_.data(), input_.data()}; }

  std::int64_t bytes() const;
  void allocate();
  void pack();

  // For so many packed rows.
  std::int64_t bytes_of(std::int64_t rows) const;
  Buffer<uint4> slabs_for(const std::string& label, std::int64_t rows) const;

  template <class Choice>
  void pack(const BitSide& side, const Choice& choice, std::int64_t rows, const Buffer<uint4>& slabs) const {
    constexpr const char* kLabel = "bits::pack";
    const std::int64_t places = ceil_div(rows, kBlockColumns) * kBlockColumns;
    if (kind_ == CoreKind::narrow) {
      auto* narrow = reinterpret_cast<NarrowSlab*>(slabs.data());
      device_.for_each(kLabel, places, PackNarrow<Choice>{side, choice, narrow, steps_});
    } else if (kind_ == CoreKind::wide) {
      auto* wide = reinterpret_cast<WideSlab*>(slabs.data());
      device_.for_each(kLabel, places, PackWide<Choice>{side, choice, wide, steps_, pairs_.metric == Metric::snp});
    }
  }

  template <class Visitor>
  void scan(const char* label, const typename Visitor::Work& work, const Area& area, const Operands& operands) const {
    if (kind_ == CoreKind::few) return launch<Visitor>(label, few_core(operands), work, cut(area));
    scan_packed<Visitor>(label, work, cut(area), operands);
  }

  template <class Visitor>
  void scan_packed(const char* label, const typename Visitor::Work& work, const Shares& shares,
                   const Operands& operands) const {
    if (kind_ == CoreKind::wide) return launch<Visitor>(label, wide_core(operands), work, shares);
    const auto* queries = reinterpret_cast<const NarrowSlab*>(operands.queries);
    const auto* input = reinterpret_cast<const NarrowSlab*>(operands.input);
    if (steps_ == 1) return launch<Visitor>(label, NarrowCore<1>{queries, input}, work, shares);
    launch<Visitor>(label, NarrowCore<2>{queries, input}, work, shares);
  }

  // These two leave out the narrow core, which no similarity uses.
  template <class Visitor>
  void scan_weighted(const char* label, const typename Visitor::Work& work, const Area& area) const {
    launch_weighted<Visitor>(label, work, cut(area));
  }

  // All areas in one launch.
  template <class Visitor>
  void scan_list(const char* label, const typename Visitor::Work& work, std::span<const Area> areas) {
    launch_weighted<Visitor>(label, work, cut_and_upload(areas));
  }

  // Shares of so many blocks, as high as still fills the card.
  Shares cut(const Area& area, std::int64_t blocks) const;

 private:
  template <class Visitor, class Core, class AnyShares>
  void launch(const char* label, const Core& core, const typename Visitor::Work& work, const AnyShares& shares) const {
    if (shares.teams() == 0) return;
    launch_teams(label, device_, shares.teams(), Core::kWarps,
                 VisitShare<Core, Visitor, AnyShares>{core, work, shares});
  }

  template <class Visitor, class AnyShares>
  void launch_weighted(const char* label, const typename Visitor::Work& work, const AnyShares& shares) const {
    if (kind_ == CoreKind::few) return launch<Visitor>(label, few_core(operands()), work, shares);
    launch<Visitor>(label, wide_core(operands()), work, shares);
  }

  Shares cut(const Area& area) const;
  ListedShares cut_and_upload(std::span<const Area> areas);
  std::int64_t share_blocks(std::int64_t wanted, std::int64_t to_fill_card) const;
  std::int64_t team_rows() const;
  Measure measure() const;
  FewCore few_core(const Operands& operands) const;
  WideCore wide_core(const Operands& operands) const;

  Device device_;
  const BitPairs& pairs_;
  CoreKind kind_;
  int steps_;
  std::shared_ptr<const PackedSlabs> packed_;
  Buffer<uint4> queries_;
  Buffer<uint4> input_;
  Buffer<ListedShares::Entry> list_;
};

}  // namespace everypair::detail::tensor
