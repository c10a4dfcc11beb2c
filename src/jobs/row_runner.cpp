// Holds or streams the inputs of a row kernel, launches it and reads its counts.
#include "everypair/jobs/row_runner.hpp"

#include "everypair/kernels/cpu/entry_points.hpp"
#include "everypair/kernels/rows/portable_kernel.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kWindowBytes = 16 << 20;

}  // namespace

RowKernel copying_top_kernel(Type real) {
  if constexpr (kOnHost) {
    return real == Type::f32 ? cpu_kernels().copy_floats : cpu_kernels().copy_doubles;
  } else {
    return real == Type::f32 ? portable_top_kernel<CopyInput<float>, 16>()
                             : portable_top_kernel<CopyInput<double>, 8>();
  }
}

RowRunner::RowRunner(const Context& context, RowWork work) : device_(device_of(context)), work_(std::move(work)) {
  if (work_.kernel.inputs == 0 || !work_.columns.empty() || !work_.axes.empty()) return;
  std::int64_t row_bytes = 0;
  for (const Type type : work_.source->types()) row_bytes += static_cast<std::int64_t>(size_of(type));
  window_ = std::max<std::int64_t>(kWindowBytes / row_bytes / kTileRows, 1) * kTileRows;
  const auto input_bytes = static_cast<std::int64_t>(work_.kernel.inputs * size_of(work_.real()));
  streams_ = kOnHost || work_.rows > work_.hold / input_bytes;
}

// A CPU uses the source's arrays where they lie.
std::int64_t RowRunner::staged_rows() const {
  if (window_ == 0 || kOnHost) return 0;
  return streams_ ? window_ : work_.rows;
}

Needs RowRunner::needs() const {
  const auto staged = static_cast<std::int64_t>(staged_rows() * work_.kernel.inputs * size_of(work_.real()));
  return {.host = window_ > 0 ? kWindowBytes : 0, .device = staged};
}

void RowRunner::load() {
  counters_ = device_.allocate<Counters>("counters", 1);
  if (staged_rows() == 0) return;
  for (int k = 0; k < work_.kernel.inputs; ++k) {
    staged_.push_back(device_.allocate("input", work_.real(), staged_rows()));
    work_.columns.push_back(staged_.back().data());
  }
  for (std::int64_t first = 0; !streams_ && first < work_.rows; first += window_) {
    stage(first, std::min(window_, work_.rows - first), first);
  }
}

Plan RowRunner::plan(std::int64_t batch_rows) const {
  return {.tiles = tiles(),
          .first_batch = std::max<std::int64_t>(batch_rows / kTileRows, 1),
          .pairs = static_cast<std::uint64_t>(work_.rows),
          .kernel = work_.kernel.strip != nullptr ? "vector" : "portable"};
}

State RowRunner::identity() const {
  State identity = work_.identity;
  if (work_.source != nullptr) identity["input"] = Array::scalar(work_.source->fingerprint());
  return identity;
}

void RowRunner::stage(std::int64_t first, std::int64_t count, std::int64_t place) {
  const std::vector<Array> columns = work_.source->read(first, count);
  for (std::size_t k = 0; k < staged_.size(); ++k) device_.copy(staged_[k].slice(place, count), columns[k]);
}

void RowRunner::stream(std::int64_t first, std::int64_t count) {
  first_ = first;
  if (!kOnHost) return stage(first, count, 0);
  read_.clear();
  read_ = work_.source->read(first, count);
  work_.columns.resize(work_.kernel.inputs);
  for (int k = 0; k < work_.kernel.inputs; ++k) work_.columns[k] = read_[k].bytes().data();
}

RowInputs RowRunner::inputs() const {
  return {work_.columns.data(), first_, work_.stride, work_.axes.empty() ? nullptr : work_.axes.data()};
}

std::int64_t RowRunner::evaluate(std::int64_t first, std::int64_t count, void* outputs, std::int64_t pitch) {
  device_.clear(counters_);
  const EvalPass pass{&device_, inputs(), first, count, outputs, pitch, counters_.data(), work_.kernel.code};
  if (work_.kernel.evaluate != nullptr) {
    work_.kernel.evaluate(work_.functor, pass);
  } else if constexpr (kOnHost) {
    cpu_kernels().evaluate_strips(work_.kernel, work_.functor, pass);
  }
  Counters counters;
  device_.copy(&counters, Place::host, pass.counters, Place::device, 1);
  return counters.all_not_finite();
}

void RowRunner::filter(const StripSample& sample, double sign, const Key& taken, const CandidateBuffer& candidates) {
  const FilterPass pass{candidates, &device_, inputs(), sample, sign, taken, work_.kernel.code};
  if (work_.kernel.filter != nullptr) {
    work_.kernel.filter(work_.functor, pass);
  } else if constexpr (kOnHost) {
    cpu_kernels().filter_strips(work_.kernel, work_.functor, pass);
  }
}

}  // namespace everypair::detail
