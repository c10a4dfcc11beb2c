// Times whole library calls on inputs that are already on the device. Prints a line for each: its name, its seconds
// with a warm workspace, and its seconds with none.
#include <algorithm>
#include <cstdio>
#include <everypair/everypair.hpp>
#include <random>
#include <string>
#include <vector>

namespace {

using everypair::Context;
using everypair::MemorySpace;

struct Gaussian {
  [[maybe_unused]] static constexpr bool kSymmetric = true;

  template <class T>
  EVERYPAIR_FUNCTION T operator()(const T* i, const T* j) const {
    using everypair::math::fma;
    const T dx = i[0] - j[0], dy = i[1] - j[1], dz = i[2] - j[2];
    return everypair::math::exp(T(-50) * fma(dx, dx, fma(dy, dy, dz * dz)));
  }
};

template <class View, class Draw>
View drawn(const View& view, Draw distribution) {
  std::mt19937_64 random(1);
  const auto on_host = Kokkos::create_mirror_view(view);
  std::generate_n(on_host.data(), on_host.size(), [&] { return distribution(random); });
  Kokkos::deep_copy(view, on_host);
  return view;
}

template <class Call>
double median_seconds(const Context& context, const Call& call) {
  call(context);
  std::vector<double> times(7);
  for (double& seconds : times) {
    const Kokkos::Timer timer;
    call(context);
    seconds = timer.seconds();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

template <class Call>
void report(const char* job, std::int64_t rows, const Call& call) {
  everypair::Workspace workspace;
  const double warm = median_seconds({.workspace = &workspace}, call);
  workspace.release();
  std::printf("%s, N = %s\t%g\t%g\n", job, std::to_string(rows).c_str(), warm, median_seconds({}, call));
}

void time_bits(std::int64_t rows) {
  const Kokkos::View<std::uint64_t**, Kokkos::LayoutRight, MemorySpace> words("words", rows, 2);
  const everypair::BitVectors codes{drawn(words, std::uniform_int_distribution<std::uint64_t>()), 128};
  report("knn -k 10, 128 bits", rows, [&](const Context& context) { everypair::knn(context, codes, {.k = 10}); });
  report("within --max-distance 36, 128 bits", rows,
         [&](const Context& context) { everypair::within(context, codes, {.limit = {.max_distance = 36}}); });
}

void time_one_query(std::int64_t rows) {
  using Rows = Kokkos::View<float**, Kokkos::LayoutRight, MemorySpace>;
  const everypair::Points points = drawn(Rows("points", rows, 128), std::uniform_real_distribution());
  const everypair::Points query = drawn(Rows("query", 1, 128), std::normal_distribution());
  report("knn -k 10, one query, 128 dimensions", rows,
         [&](const Context& context) { everypair::knn(context, points, {.k = 10, .queries = query}); });
}

void time_sum(std::int64_t rows) {
  const auto points = drawn(Kokkos::View<float* [3], MemorySpace>("points", rows), std::uniform_real_distribution());
  report("gaussian sum, single", rows, [&](const Context& context) { everypair::sum(context, points, Gaussian{}); });
}

void time_top(std::int64_t rows) {
  const auto scores = drawn(Kokkos::View<float*, MemorySpace>("scores", rows), std::uniform_real_distribution());
  report("top -k 100, single", rows, [&](const Context& context) { everypair::top(context, scores, {.k = 100}); });
}

}  // namespace

int main(int argc, char** argv) try {
  const Kokkos::ScopeGuard kokkos(argc, argv);
  const bool on_gpu = !Kokkos::SpaceAccessibility<Kokkos::HostSpace, MemorySpace>::accessible;
  time_bits(on_gpu ? 100'352 : 20'000);
  if (on_gpu) time_bits(1'001'472);
  time_one_query(1'000'000);
  time_sum(100);
  time_sum(on_gpu ? 50'176 : 10'000);
  if (on_gpu) time_sum(1'000'448);
  time_top(on_gpu ? 1 << 28 : 1 << 24);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
