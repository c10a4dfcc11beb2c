// Evaluates rows into a bounded buffer, and hands that to the sink in blocks.
#include "everypair/jobs/eval_job.hpp"

#include <fmt/format.h>

#include <limits>

#include "everypair/core/clock.hpp"
#include "everypair/jobs/precision_advice.hpp"
#include "everypair/jobs/row_runner.hpp"
#include "everypair/sweep/tally.hpp"

namespace everypair::detail {
namespace {

// A CPU's results should still be in its cache when they are written. A GPU needs a long launch to reach its bandwidth.
constexpr std::int64_t kResultBytesPerThread = 2 << 20;
constexpr std::int64_t kResultBytesOnDevice = 1 << 30;
constexpr std::int64_t kResultBlockBytes = 64 << 20;

// Keeps the columns of the buffer from sharing the same sets of a cache.
constexpr std::int64_t kColumnSkew = 64;

Tally tally_of(const RowWork& work) {
  return Tally("NaN or infinite value(s) in the result", precision_advice(work.real() == Type::f32));
}

class EvalJob final : public Job {
 public:
  EvalJob(const Context& context, const RowWork& work, const std::vector<std::string>& names)
      : runner_(context, work), shape_{.layout = Layout::rows, .records = work.rows}, not_finite_(tally_of(work)) {
    for (const std::string& name : names) shape_.fields.push_back({name, work.real()});
    work.add_shown_fields(shape_);
    const std::int64_t on_host = std::min(kResultBytesPerThread * runner_.device().concurrency(), kResultBlockBytes);
    buffer_rows_ = rows_in(kOnHost ? on_host : kResultBytesOnDevice);
    block_rows_ = std::min(buffer_rows_, rows_in(kResultBlockBytes));
  }

  Needs needs() const override {
    Needs needs = runner_.needs();
    needs.host += (block_rows_ + kColumnSkew) * record_bytes();
    if (!kOnHost) needs.device += pitch() * record_bytes();
    needs.output = std::min(shape_.records, std::numeric_limits<std::int64_t>::max() / record_bytes()) * record_bytes();
    return needs;
  }

  void load() override {
    runner_.load();
    buffer_ = runner_.device().allocate("results", runner_.work().real(), pitch() * outputs());
  }

  Plan plan() override { return runner_.plan(buffer_rows_); }

  State identity() override {
    State identity = runner_.identity();
    identity["columns"] = Array::scalar(checksum(shape_.save()));
    return identity;
  }

  const Shape* stream() const override { return &shape_; }

  void run(Tiles batch, Sink* sink) override {
    runner_.for_each_window(batch, buffer_rows_, [&](std::int64_t first, std::int64_t count) {
      not_finite_.add(runner_.evaluate(first, count, buffer_.data(), pitch()));
      for (std::int64_t place = 0; place < count; place += block_rows_) {
        sink->write(block_at(first + place, place, std::min(block_rows_, count - place)));
      }
    });
  }

  Fold& fold() override { return not_finite_; }

 private:
  int outputs() const { return runner_.work().kernel.outputs; }
  std::int64_t pitch() const { return buffer_rows_ + kColumnSkew; }

  std::int64_t record_bytes() const {
    std::size_t bytes = 0;
    for (const Field& field : shape_.fields) bytes += size_of(field.type);
    return static_cast<std::int64_t>(bytes);
  }

  // In whole tiles, and no more than the job has.
  std::int64_t rows_in(std::int64_t bytes) const {
    return ((std::min(bytes / record_bytes(), shape_.records) - 1) / RowRunner::kTileRows + 1) * RowRunner::kTileRows;
  }

  Block block_at(std::int64_t first, std::int64_t place, std::int64_t count) {
    const RowWork& work = runner_.work();
    Block block{.first = first};
    for (int k = 0; k < outputs(); ++k) block.columns.push_back(buffer_.slice(k * pitch() + place, count));
    if (work.shown.empty()) return block;
    const std::vector<Array> rows = work.source->read(first, count);
    for (const ShownColumn& shown : work.shown) block.columns.push_back(rows[shown.column]);
    return block;
  }

  RowRunner runner_;
  Shape shape_;
  std::int64_t buffer_rows_ = 0;
  std::int64_t block_rows_ = 0;
  Array buffer_;
  Tally not_finite_;
};

}  // namespace

std::unique_ptr<Job> make_eval_job(const Context& context, const RowWork& work, const std::vector<std::string>& names) {
  return std::make_unique<EvalJob>(context, work, names);
}

std::unique_ptr<Fold> restore_eval_fold(const Context& /*context*/, const State& recipe) {
  return std::make_unique<Tally>(recipe);
}

std::int64_t evaluate_all(const Context& context, const RowWork& work, void* outputs, std::int64_t pitch) {
  RowRunner runner(context, work);
  runner.load();
  // A caller who follows the progress is heard between pieces, which grow to about a tenth of a second.
  constexpr std::int64_t kFirstPiece = kOnHost ? RowRunner::kTileRows : 1 << 26;
  std::int64_t piece = context.progress ? kFirstPiece : work.rows;
  std::int64_t not_finite = 0;
  for (std::int64_t first = 0; first < work.rows;) {
    const double done = static_cast<double>(first) / static_cast<double>(work.rows);
    if (first > 0 && !context.progress(done)) {
      throw Error(fmt::format("stopped at {:.1f}%", 100 * done), Error::Cause::stopped);
    }
    const Stopwatch clock;
    const std::int64_t count = std::min(piece, work.rows - first);
    not_finite += runner.evaluate(first, count, static_cast<std::byte*>(outputs) + first * size_of(work.real()), pitch);
    first += count;
    if (clock.seconds() < 0.1) piece = 2 * count;
  }
  if (context.progress) context.progress(1);
  return not_finite;
}

Result evaluate_in(const Context& context, const RowWork& work, const std::vector<std::string>& names,
                   const std::function<Array(Type, std::int64_t)>& allocate) {
  const std::int64_t pitch = (work.rows / kColumnSkew + 1) * kColumnSkew;
  const Array outputs = allocate(work.real(), pitch * std::ssize(names));
  Tally not_finite = tally_of(work);
  not_finite.add(evaluate_all(context, work, outputs.data(), pitch));
  Result result = not_finite.result();
  result.shape = {.layout = Layout::rows, .records = work.rows};
  for (const std::string& name : names) {
    result.shape.fields.push_back({name, work.real()});
    result.columns.push_back(outputs.slice(pitch * std::ssize(result.columns), work.rows));
  }
  return result;
}

}  // namespace everypair::detail
