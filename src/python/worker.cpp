// Both sides spin for a moment before they sleep, so that a loop of small calls never waits to be woken.
#include "everypair/python/worker.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cfenv>
#include <clocale>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <thread>

#include "everypair/core/clock.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/core/ranks.hpp"
#include "everypair/python/backend.hpp"

namespace everypair::detail {
namespace {

// Whoever wants `busy` holds `turnstile` meanwhile, so the worker cannot take it again ahead of one who waits.
std::mutex turnstile;
std::mutex busy;

void take_turn() {
  const std::lock_guard waiting(turnstile);
  busy.lock();
}

template <class Condition>
void spin_until(const Condition& condition, double seconds = 300e-6) {
  for (const Stopwatch clock; !condition() && clock.seconds() < seconds;) std::this_thread::yield();
}

class Worker {
 public:
  Worker() { std::thread(&Worker::serve, this).detach(); }

  void add(std::shared_ptr<QueuedCall> call) {
    {
      const std::lock_guard lock(mutex_);
      queue_.push_back(std::move(call));
    }
    ++waiting_;
    arrived_.notify_one();
  }

 private:
  [[noreturn]] void serve() {
    // Other libraries may flush subnormal numbers, or write a decimal comma.
    std::fesetenv(FE_DFL_ENV);
    uselocale(newlocale(LC_ALL_MASK, "C", nullptr));
    while (true) next()->run();
  }

  std::shared_ptr<QueuedCall> next() {
    spin_until([&] { return waiting_ > 0; });
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return !queue_.empty(); });
    std::shared_ptr<QueuedCall> call = std::move(queue_.front());
    queue_.pop_front();
    --waiting_;
    return call;
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::shared_ptr<QueuedCall>> queue_;
  std::atomic<int> waiting_ = 0;
};

Worker* worker = nullptr;  // never freed, since its thread never ends

}  // namespace

QueuedCall::~QueuedCall() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool QueuedCall::wait_briefly() const {
  const auto may_stop = [&] { return is_done_ || is_long_; };
  // A GPU's job leaves the cores idle, and being woken would add much to one of a few milliseconds.
  has_gpu() ? spin_until(may_stop, 10e-3) : spin_until(may_stop);
  return is_done_;
}

int QueuedCall::descriptor() {
  const std::lock_guard lock(mutex_);
  if (descriptor_ < 0) descriptor_ = eventfd(is_done_ ? 1 : 0, EFD_CLOEXEC);
  if (descriptor_ < 0) fail("cannot wait for the call: {}", std::strerror(errno));
  return descriptor_;
}

void QueuedCall::run() {
  take_turn();
  try {
    Ranks().agree([&] { work_(*this); });
  } catch (const Error& error) {
    error_ = error;
  }
  work_ = nullptr;
  busy.unlock();
  const std::lock_guard lock(mutex_);
  is_done_ = true;
  if (descriptor_ >= 0) eventfd_write(descriptor_, 1);
}

bool QueuedCall::report(double share) {
  share_done_ = share;
  if (!goes_on_) return false;
  busy.unlock();
  take_turn();
  return goes_on_;
}

void submit(std::shared_ptr<QueuedCall> call) {
  try {
    if (worker == nullptr) worker = new Worker;
  } catch (const std::system_error& error) {
    fail("cannot start a thread: {}", error.what());
  }
  worker->add(std::move(call));
}

void pause_worker() {
  turnstile.lock();
  busy.lock();
}

void resume_worker() {
  busy.unlock();
  turnstile.unlock();
}

void forget_worker() {
  resume_worker();
  worker = nullptr;
}

}  // namespace everypair::detail
