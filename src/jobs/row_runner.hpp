// Brings rows to the device, and runs a row kernel on them.
#pragma once
#include "everypair/jobs/context.hpp"
#include "everypair/jobs/row_work.hpp"
#include "everypair/kernels/rows/passes.hpp"
#include "everypair/sweep/job.hpp"

namespace everypair::detail {

class RowRunner {
 public:
  static constexpr std::int64_t kTileRows = 8 * kStripRows;

  RowRunner(const Context& context, RowWork work);

  const RowWork& work() const { return work_; }
  const Device& device() const { return device_; }

  Needs needs() const;
  void load();
  Plan plan(std::int64_t batch_rows) const;
  State identity() const;

  // Calls `visit(first, count)` for runs of at most `most` rows of the batch, each while its inputs are on the device.
  template <class Visit>
  void for_each_window(Tiles batch, std::int64_t most, const Visit& visit) {
    const std::int64_t end = batch.end == tiles() ? work_.rows : batch.end * kTileRows;
    for (std::int64_t first = batch.first * kTileRows; first < end;) {
      const std::int64_t count = std::min({end - first, most, streams_ ? window_ : most});
      if (streams_) stream(first, count);
      visit(first, count);
      first += count;
    }
  }

  // Returns how many outputs are NaN or infinite.
  std::int64_t evaluate(std::int64_t first, std::int64_t count, void* outputs, std::int64_t pitch);

  // May return before the device is done.
  void filter(const StripSample& sample, double sign, const Key& taken, const CandidateBuffer& candidates);

 private:
  std::int64_t tiles() const { return work_.rows == 0 ? 0 : (work_.rows - 1) / kTileRows + 1; }
  std::int64_t staged_rows() const;
  void stage(std::int64_t first, std::int64_t count, std::int64_t place);
  void stream(std::int64_t first, std::int64_t count);
  RowInputs inputs() const;

  Device device_;
  RowWork work_;
  bool streams_ = false;
  std::int64_t window_ = 0;  // rows that are read at a time; 0 where no input is read
  std::int64_t first_ = 0;   // the row with which `work_.columns` begin
  std::vector<Array> read_;
  std::vector<Array> staged_;
  Buffer<Counters> counters_;
};

}  // namespace everypair::detail
