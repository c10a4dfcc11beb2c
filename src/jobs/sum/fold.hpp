// The result of a pair sum in the making: an order-independent accumulator for each channel of each row.
#pragma once
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "everypair/jobs/context.hpp"
#include "everypair/jobs/precision_advice.hpp"
#include "everypair/jobs/sum/input.hpp"
#include "everypair/kernels/sum/accumulate.hpp"
#include "everypair/sweep/row_fold.hpp"

namespace everypair::detail {

// Whether a reduction refuses this value: the others than the sum take infinities.
inline bool is_nonfinite(double value, Reduce reduce) {
  return reduce == Reduce::sum ? !std::isfinite(value) : std::isnan(value);
}

struct SumRecipe {
  std::int64_t rows = 0;
  std::vector<std::string> fields;
  int outputs = 1;
  int bare_outputs = 0;
  bool single = false;
  Reduce reduce = Reduce::sum;
  Mirror mirror = Mirror::swap;
  bool one_set = true;
  bool allow_nonfinite = false;

  State save() const;
  static SumRecipe restore(const State& saved);
};

// Partial results of one batch, in device memory, and the rows that they belong to.
struct Partials {
  struct Entry {
    std::uint32_t target;  // the first row, over 2^target_bits
    std::uint32_t source;  // in the bits of PartialsEntry
  };

  const void* values = nullptr;
  std::int64_t channel_stride = 0;
  int target_bits = 0;
  std::vector<Entry> entries;
};

class SumFold final : public Fold, public RowFold {
 public:
  SumFold(const Device& device, SumRecipe recipe);

  Needs needs(std::int64_t most_entries) const;
  void allocate(std::int64_t most_entries);

  // Returns when they are folded in, unless they are very few.
  void add(const Partials& partials);
  void add(const NearPartials& partials);

  std::optional<std::int64_t> first_nonfinite_row();

  State recipe() const override { return recipe_.save(); }
  State save() override { return save_bands({0, bands()}); }
  void absorb(const State& saved) override;
  void clear() override;
  void finish() override;
  Result result() override;

  RowFold* row_fold() override { return this; }
  RowPieces pieces(int ranks) const override;
  State save_rows(RowRange rows) override;
  void clear_rows(RowRange rows) override;
  State summarize(RowRange own) override;
  Result outline(const std::vector<State>& summaries) override;
  std::vector<Array> finish_rows(RowRange rows) override;

 private:
  std::int64_t bands() const { return (recipe_.rows + kBandRows - 1) / kBandRows; }
  std::int64_t band_words() const;
  std::int64_t value_bytes() const;
  int total_count() const { return recipe_.reduce == Reduce::sum ? recipe_.outputs : 0; }
  double column_sign() const { return layout_.cells > layout_.channels ? -1 : 1; }
  std::int64_t index_entries(const Partials& partials);
  State save_bands(Tiles some);
  void evaluate();
  void add_up(std::vector<double> sums, std::int64_t length);
  void check_finite(std::optional<std::int64_t> nonfinite_row) const;
  Result outline_with(std::optional<std::int64_t> nonfinite_row) const;
  std::vector<Array> columns() const;

  Device device_;
  SumRecipe recipe_;
  CellLayout layout_;
  Buffer<std::uint64_t> cells_;
  std::vector<bool> touched_;  // for each band

  std::vector<std::uint32_t> host_index_;
  Buffer<std::uint32_t> index_;

  bool evaluated_ = false;
  bool any_not_finite_ = false;
  Array values_;
  Buffer<double> shares_;
  Buffer<double> run_sums_;  // then a flag for values that are not finite
  std::vector<double> totals_;
};

}  // namespace everypair::detail
