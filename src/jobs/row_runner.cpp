// Holds or streams the inputs of a row kernel, launches it and reads its counts.
#include "everypair/jobs/row_runner.hpp"

#include <numeric>

#include "everypair/kernels/rows/best_kernel.hpp"
#include "everypair/kernels/rows/strip_loops.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kWindowBytes = 16 << 20;

// So many survivors come back with their count, at about the cost of the count alone.
constexpr std::int64_t kEagerSurvivors = 5 << 10;

template <class Number>
struct CopyInput {
  using Real = Number;
  static constexpr int kInputs = 1;
  static constexpr int kOutputs = 1;

  template <class Lane>
  EVERYPAIR_FUNCTION void operator()(const Lane* in, Lane* out) const {
    out[0] = in[0];
  }
};

std::int64_t not_finite_in(const Counters& counters) {
  return static_cast<std::int64_t>(
      std::accumulate(counters.not_finite, counters.not_finite + kCountShards, std::uint64_t{0}));
}

}  // namespace

RowKernel copying_top_kernel(Type real) {
  return real == Type::f32 ? best_top_kernel<CopyInput<float>, 16>() : best_top_kernel<CopyInput<double>, 8>();
}

RowRunner::RowRunner(const Context& context, RowWork work, std::int64_t capacity)
    : space_(context.space), work_(std::move(work)), capacity_(capacity) {
  if (work_.kernel.inputs == 0 || !work_.columns.empty() || !work_.axes.empty()) return;
  std::int64_t row_bytes = 0;
  for (const Type type : work_.source->types()) row_bytes += static_cast<std::int64_t>(size_of(type));
  window_ = std::max<std::int64_t>(kWindowBytes / row_bytes / kTileRows, 1) * kTileRows;
  streams_ = work_.rows > work_.hold / static_cast<std::int64_t>(work_.kernel.inputs * size_of(work_.real()));
}

// A CPU that streams uses the source's arrays where they lie.
std::int64_t RowRunner::staged_rows() const {
  if (window_ == 0 || (streams_ && kOnHost)) return 0;
  return streams_ ? window_ : work_.rows;
}

Needs RowRunner::needs() const {
  const auto board = static_cast<std::int64_t>((kCounterEntries + capacity_) * sizeof(Candidate));
  const auto staged = static_cast<std::int64_t>(staged_rows() * work_.kernel.inputs * size_of(work_.real()));
  const std::int64_t host = board + (window_ > 0 ? kWindowBytes : 0);
  return kOnHost ? Needs{.host = host + staged} : Needs{.host = host, .device = board + staged};
}

void RowRunner::load() {
  board_ = allocate<Candidate>("survivors", kCounterEntries + capacity_);
  host_board_ = Kokkos::create_mirror_view(Kokkos::HostSpace(), board_);
  if (staged_rows() == 0) return;
  for (int k = 0; k < work_.kernel.inputs; ++k) {
    staged_.push_back(allocate<std::uint8_t>("input", staged_rows() * size_of(work_.real())));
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
  for (std::size_t k = 0; k < staged_.size(); ++k) {
    const auto bytes = columns[k].bytes();
    Kokkos::deep_copy(space_, Buffer<std::uint8_t>(staged_[k].data() + place * size_of(work_.real()), bytes.size()),
                      HostAlias<const std::uint8_t>(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
  }
  space_.fence();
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

Counters* RowRunner::zeroed_counters() {
  Kokkos::deep_copy(space_, Buffer<std::uint8_t>(reinterpret_cast<std::uint8_t*>(board_.data()), sizeof(Counters)), 0);
  return reinterpret_cast<Counters*>(board_.data());
}

void RowRunner::download(std::int64_t first, std::int64_t end) {
  if (!kOnHost) {
    const std::size_t size = (end - first) * sizeof(Candidate);
    Kokkos::deep_copy(space_,
                      HostAlias<std::uint8_t>(reinterpret_cast<std::uint8_t*>(host_board_.data() + first), size),
                      Buffer<const std::uint8_t>(reinterpret_cast<const std::uint8_t*>(board_.data() + first), size));
  }
  space_.fence();
}

std::int64_t RowRunner::evaluate(std::int64_t first, std::int64_t count, void* outputs, std::int64_t pitch) {
  const EvalPass pass{&space_, inputs(), first, count, outputs, pitch, zeroed_counters()};
  if (work_.kernel.evaluate != nullptr) {
    work_.kernel.evaluate(work_.functor, pass);
  } else if constexpr (EVERYPAIR_HAS_LANES != 0) {
    evaluate_strips(work_.kernel, work_.functor, pass);
  }
  download(0, kCounterEntries);
  return not_finite_in(counters());
}

RowRunner::Filtered RowRunner::filter(const StripSample& sample, double sign, const Candidate& bar) {
  const FilterPass pass{&space_,   inputs(),         sample, sign, bar, board_.data() + kCounterEntries,
                        capacity_, zeroed_counters()};
  if (work_.kernel.filter != nullptr) {
    work_.kernel.filter(work_.functor, pass);
  } else if constexpr (EVERYPAIR_HAS_LANES != 0) {
    filter_strips(work_.kernel, work_.functor, pass);
  }
  const std::int64_t eager = std::min(kEagerSurvivors, capacity_);
  download(0, kCounterEntries + eager);
  const auto found = static_cast<std::int64_t>(counters().survivors);
  if (found > capacity_) return {found};
  if (found > eager) download(kCounterEntries + eager, kCounterEntries + found);
  return {found, not_finite_in(counters()), {host_board_.data() + kCounterEntries, static_cast<std::size_t>(found)}};
}

}  // namespace everypair::detail
