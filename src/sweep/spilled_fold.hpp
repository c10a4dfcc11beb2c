// A fold by rows that waits in a temporary file, so that no more than a few pieces of it are ever in memory.
#pragma once
#include <functional>
#include <memory>

#include "everypair/files/file.hpp"
#include "everypair/sweep/job.hpp"
#include "everypair/sweep/row_fold.hpp"

namespace everypair::detail {

// It stands for a fold whose states are as in placed_rows.hpp, and absorbs those that lie within one piece. That needs
// no device, and several threads may do it at once for different pieces.
class SpilledFold final : public Fold, public RowFold {
 public:
  // An empty fold of these rows alone, numbered from 0. Only one that `will_finish` need be able to.
  using MakeFold = std::function<std::unique_ptr<Fold>(RowRange rows, bool will_finish)>;

  using Merge = std::function<State(const State&, const State&)>;

  // A row's saved state takes no more than `row_bytes` beside its place.
  SpilledFold(RowPieces pieces, std::int64_t row_bytes, MakeFold make, Merge merge);

  void absorb(const State& saved) override;
  void clear() override { clear_rows({0, pieces_.rows}); }

  // These bring all rows into memory.
  State recipe() const override { return make_({0, pieces_.rows}, true)->recipe(); }
  State save() override { return hold({0, pieces_.rows}, false).save(); }
  void finish() override { hold({0, pieces_.rows}, true).finish(); }
  Result result() override { return held_->result(); }

  RowPieces pieces(int /*ranks*/) const override { return pieces_; }
  State save_rows(RowRange rows) override;
  void clear_rows(RowRange rows) override;
  Result outline(const std::vector<State>& summaries) override;
  std::vector<Array> finish_rows(RowRange rows) override;

 private:
  State read(std::int64_t piece) const;

  // Brings these rows into a fold, which lasts until the next call.
  Fold& hold(RowRange rows, bool will_finish);

  RowPieces pieces_;
  std::int64_t slot_bytes_;
  MakeFold make_;
  Merge merge_;
  File file_;  // a slot for each piece
  std::vector<std::uint8_t> filled_;
  std::unique_ptr<Fold> held_;
};

}  // namespace everypair::detail
