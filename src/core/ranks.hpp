// The processes that share a job, without MPI's types. Calls are collective unless they name another rank.
#pragma once
#include <functional>
#include <span>
#include <vector>

#include "everypair/core/state.hpp"

namespace everypair::detail {

// This base class is a process on its own.
class Ranks {
 public:
  virtual ~Ranks() = default;
  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }
  bool is_root() const { return rank() == 0; }

  virtual void send(const State& state, int to);
  virtual State receive(int from);
  virtual void broadcast(State& /*state*/, int /*from*/) {}

  // These return at once. What they start is done after `wait`, and a state's memory is in use until then.
  virtual void start_send(const State& state, int to) { send(state, to); }
  virtual void start_barrier() {}
  virtual bool must_wait() { return false; }
  virtual void wait() {}

  // What this rank has handed to others so far. A broadcast counts once.
  virtual std::int64_t bytes_sent() const { return 0; }

  // A few bytes from every rank, in the order of the ranks.
  virtual void gather_bytes(std::span<const std::byte> mine, std::span<std::byte> all);

  template <class Plain>
  std::vector<Plain> gather(const Plain& mine) {
    std::vector<Plain> all(size());
    gather_bytes(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)));
    return all;
  }

  // Runs `step`, which must not communicate. If it throws on any rank, every rank throws the first such rank's Error.
  void agree(const std::function<void()>& step);

  // Runs `step` on the root alone; every rank gets its result or its Error.
  State from_root(const std::function<State()>& step);

  // The root takes every rank's state in turn, its own first; every rank gets any Error of that.
  void to_root(const State& mine, const std::function<void(const State&)>& take);
};

}  // namespace everypair::detail
