// What one call has on the worker's thread: its ranks, its threads, memory and a way to run a job.
#pragma once
#include <deque>

#include "everypair/api/call.hpp"
#include "everypair/front/placement.hpp"
#include "everypair/io/output.hpp"
#include "everypair/jobs/search/searches.hpp"
#include "everypair/mpi/communicator.hpp"
#include "everypair/python/worker.hpp"

namespace everypair::detail {

struct VectorFile;

// The keywords that every function has.
struct SessionOptions {
  std::optional<int> threads;
  std::optional<int> comm;  // a Fortran handle
  std::string checkpoint;
  std::optional<double> checkpoint_every;
  std::int64_t memory = 0;
  bool own_rows = false;
  std::string headers;     // as in Call
  bool on_device = false;  // some input lies there, so the result is made there
};

// Bit vectors that Python holds between calls.
struct HeldBits {
  std::shared_ptr<const VectorFile> vectors;
  std::shared_ptr<const PreparedInput> prepared;
};

struct Answer {
  Result result;
  Presentation presentation;
  std::vector<std::string> warnings;
  std::vector<std::string> header;             // of the table of `top`
  std::map<int, Array> best_rows;              // of its columns on the device, as bytes
  std::map<std::string, std::int64_t> counts;  // what the result's columns do not tell
  HeldBits bits;
};

class Session {
 public:
  // Collective.
  Session(QueuedCall& queued, const SessionOptions& options, Answer& answer);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Answer& answer() const { return answer_; }
  Call call(Type real = Type::f64) const;
  const Placement& placement() const { return placement_; }
  Ranks& ranks() const { return *ranks_; }
  bool has_checkpoint() const { return !options_.checkpoint.empty(); }

  // Collective. Starts Kokkos, with one thread where so many pairs or rows would not repay more. Every call
  // returns the same object.
  const Context& context(double items);

  // Memory for the answer, on the host or the device.
  Array allocate(Type type, std::int64_t size) const;

  // Until the call ends.
  const Array& keep(Array array) { return kept_.emplace_back(std::move(array)); }

  void set_result(Result result);

  // Collective. Puts the job's result into the answer.
  void run(double items, const std::function<std::unique_ptr<Job>(const Context&)>& make_job);

 private:
  QueuedCall& queued_;
  const SessionOptions& options_;
  Answer& answer_;
  Communicator communicator_;
  std::unique_ptr<Ranks> ranks_;
  Placement placement_;
  std::unique_ptr<Context> context_;
  std::deque<Array> kept_;
};

// A call whose keywords have been read, ready for the worker.
using Work = std::function<void(Session&)>;

// Jobs that need less are not checked against the free memory, since asking takes longer than they do.
inline constexpr std::int64_t kUncheckedBytes = std::int64_t{64} << 20;

}  // namespace everypair::detail
