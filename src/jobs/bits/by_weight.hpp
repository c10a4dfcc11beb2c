// Runs a search by a similarity's limit on rows in the order of their weights, and only on the tiles that can pass.
#pragma once
#include "everypair/kernels/bits/engine.hpp"
#include "everypair/plan/weight_order.hpp"

namespace everypair::detail {

using MakeEngine = std::unique_ptr<Engine> (*)(const EngineSetup&);

// A copy of some rows in another order, on the device.
struct OrderedRows {
  WeightOrder order;
  Array numbers;
  Array weights;
  Buffer<std::uint64_t> words;
  std::shared_ptr<const PackedInput> packed;  // where it has been made

  OrderedRows(const Device& device, const WordRows& all, WeightOrder in_order);
  OrderedRows(const OrderedRows&) = delete;
  OrderedRows& operator=(const OrderedRows&) = delete;

  BitSide side() const;
};

// Orders the input, whose weights these are, within each of so many panels. `pack` is for a tuned engine.
std::shared_ptr<const OrderedRows> order_input(const Device& device, const BitPairs& pairs,
                                               std::span<const std::uint32_t> weights, std::int64_t panels, bool pack);

// The panels in which `make_engine_by_weight` needs the input.
std::int64_t panels_for(const EngineSetup& setup);

// Where the weights alone leave this share of the pairs.
bool ordering_pays(const EngineSetup& setup, double share);

// For a reducer that goes by the limit alone. `weights` are those of the queries, on the host.
std::unique_ptr<Engine> make_engine_by_weight(const EngineSetup& setup, MakeEngine make_engine, const Array& weights,
                                              std::shared_ptr<const OrderedRows> input);

}  // namespace everypair::detail
