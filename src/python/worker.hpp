// The one thread that runs every call, in turn. Kokkos and OpenMP thus meet no thread of the caller's, whatever other
// libraries do with those, and a forked child starts afresh on a thread of its own. Nothing here touches Python.
#pragma once
#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "everypair/core/error.hpp"

namespace everypair::detail {

// What the caller and the worker share of one call.
class QueuedCall {
 public:
  explicit QueuedCall(std::function<void(QueuedCall&)> work) : work_(std::move(work)) {}
  QueuedCall(const QueuedCall&) = delete;
  QueuedCall& operator=(const QueuedCall&) = delete;
  ~QueuedCall();

  bool is_done() const { return is_done_; }
  double share_done() const { return share_done_; }
  void ask_to_stop() { goes_on_ = false; }

  // Spins for as long as a small job takes, which is less than sleeping and waking would. Returns `is_done`.
  bool wait_briefly() const;

  // Becomes readable once the call is done.
  int descriptor();

  // Once it is done.
  const std::optional<Error>& error() const { return error_; }

  // The rest is the worker's.
  void run();

  // The caller then leaves its core to the job.
  void mark_as_long() { is_long_ = true; }

  // Between rounds. Returns whether to go on.
  bool report(double share);

 private:
  std::function<void(QueuedCall&)> work_;
  std::optional<Error> error_;
  std::atomic<bool> is_done_ = false;
  std::atomic<bool> is_long_ = false;
  std::atomic<bool> goes_on_ = true;
  std::atomic<double> share_done_ = 0;
  std::mutex mutex_;
  int descriptor_ = -1;
};

// From one thread at a time.
void submit(std::shared_ptr<QueuedCall> call);

// Returns once the worker is idle or between rounds, where it holds no lock and no half-made state, and keeps it there:
// for a fork, or for the end of the process.
void pause_worker();
void resume_worker();

// In a forked child, in place of `resume_worker`.
void forget_worker();

}  // namespace everypair::detail
