// Moves each row of a fold to the rank that owns it, and from there into a checkpoint or the result.
#pragma once
#include <functional>
#include <string>

#include "everypair/core/ranks.hpp"
#include "everypair/sweep/job.hpp"
#include "everypair/sweep/row_fold.hpp"

namespace everypair::detail {

// Every call is collective.
class Owners {
 public:
  // The job has a `row_fold`.
  Owners(Job& job, Ranks& ranks);

  // Whether there are several ranks, and rows enough for most to own some. Not collective.
  bool are_many() const {
    return std::min<std::int64_t>(pieces_.count(), ranks_.size()) > std::max(ranks_.size() / 2, 1);
  }

  // Of this rank, and not collective either.
  RowRange own_rows() const { return pieces_.rows_of(own_); }

  // Afterwards each fold holds all that is known of its own rows, and nothing of the others.
  void reduce_scatter();

  // After that, each rank saves its rows beside the checkpoint. The root gets the list of them.
  Array save(const std::string& checkpoint);

  // Folds in this rank's rows of such a list, which any number of ranks may have made. Not collective.
  void load(const std::string& checkpoint, const Array& list);

  // The result without its columns; totals and warnings are the root's alone.
  Result outline();

  // After `outline`, passes on this rank's pieces of the result, with their numbers.
  void for_each_block(const Shape& shape, const std::function<void(std::int64_t, const Block&)>& take);

 private:
  Fold& fold_;
  RowFold& rows_;
  Ranks& ranks_;
  RowPieces pieces_;
  Tiles own_;
};

}  // namespace everypair::detail
