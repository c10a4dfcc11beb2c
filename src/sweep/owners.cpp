// The reduce-scatter goes in waves. In each, a rank sends one piece that it has touched, and takes in those sent to it
// one at a time, so it needs room for two pieces. Each starts with its neighbour's rows, so that few pick one owner.
#include "everypair/sweep/owners.hpp"

#include <exception>

#include "everypair/files/piece_files.hpp"

namespace everypair::detail {

Owners::Owners(Job& job, Ranks& ranks)
    : fold_(job.fold()),
      rows_(*job.row_fold()),
      ranks_(ranks),
      pieces_(rows_.pieces(ranks.size())),
      own_(pieces_.owned_by(ranks.rank(), ranks.size())) {}

void Owners::reduce_scatter() {
  constexpr int kNobody = -1;
  std::int64_t next = own_.end;
  std::exception_ptr problem;  // waits until the wave's messages have matched up
  while (true) {
    State state;
    std::int64_t piece = 0;
    ranks_.agree([&] {
      if (problem) std::rethrow_exception(problem);
      while (state.empty() && next < own_.first + pieces_.count()) {
        piece = next++ % pieces_.count();
        state = rows_.save_rows(pieces_[piece]);
      }
    });
    const std::vector<int> targets = ranks_.gather(state.empty() ? kNobody : pieces_.owner(piece, ranks_.size()));
    if (std::ranges::max(targets) == kNobody) return;

    const auto attempt = [&](const std::function<void()>& step) {
      try {
        step();
      } catch (...) {
        problem = std::current_exception();
      }
    };
    if (!state.empty()) ranks_.start_send(state, targets[ranks_.rank()]);
    for (int from = 0; from < ranks_.size(); ++from) {
      if (targets[from] != ranks_.rank()) continue;
      const State received = ranks_.receive(from);
      attempt([&] { fold_.absorb(received); });
    }
    ranks_.wait();
    if (!state.empty()) attempt([&] { rows_.clear_rows(pieces_[piece]); });
  }
}

Array Owners::save(const std::string& checkpoint) {
  State mine;
  ranks_.agree([&] {
    PieceWriter writer(checkpoint);
    for (std::int64_t piece = own_.first; piece < own_.end; ++piece) {
      const State state = rows_.save_rows(pieces_[piece]);
      if (!state.empty()) writer.add(pieces_[piece].first, state);
    }
    mine["list"] = writer.finish();
  });
  std::vector<std::int64_t> all;
  ranks_.to_root(mine, [&](const State& theirs) {
    const auto list = entry(theirs, "list").as<const std::int64_t>();
    all.insert(all.end(), list.begin(), list.end());
  });
  return Array(std::move(all));
}

void Owners::load(const std::string& checkpoint, const Array& list) {
  const auto is_own = [&](std::int64_t row) {
    const std::int64_t piece = std::clamp<std::int64_t>(row / pieces_.size, 0, pieces_.count() - 1);
    return pieces_.owner(piece, ranks_.size()) == ranks_.rank();
  };
  read_pieces(checkpoint, list, is_own, [&](const State& state) { fold_.absorb(state); });
}

Result Owners::outline() {
  State mine;
  ranks_.agree([&] { mine = rows_.summarize(own_rows()); });
  std::vector<State> summaries;
  ranks_.to_root(mine, [&](const State& theirs) { summaries.push_back(theirs); });
  Result result;
  ranks_.agree([&] { result = rows_.outline(summaries); });
  return result;
}

void Owners::for_each_block(const Shape& shape, const std::function<void(std::int64_t, const Block&)>& take) {
  ranks_.agree([&] {
    for (std::int64_t piece = own_.first; piece < own_.end; ++piece) {
      take(piece, {pieces_[piece].first * (shape.records / pieces_.rows), rows_.finish_rows(pieces_[piece])});
    }
  });
}

}  // namespace everypair::detail
