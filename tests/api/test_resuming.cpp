// Progress, stopping and checkpoints of library calls: a call that was stopped ends with the bytes of one that was not.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "api/views.hpp"

namespace api_tests {
namespace {

// Several batches, however many threads there are.
std::int64_t times_threads(std::int64_t on_one_thread, double power, std::int64_t on_gpu) {
  return detail::kOnHost ? on_one_thread * std::pow(ExecutionSpace().concurrency(), power) : on_gpu;
}

// A context whose calls stop after their first round, while `stops` lasts.
struct Stopping {
  Stopping() {
    context.checkpoint = "checkpoint-" + std::to_string(ranks->gather(getpid()).front());
    context.checkpoint_every = 0;
    context.progress = [this](double done) {
      heard.push_back(done);
      return done == 1 || stops == 0 || ranks->rank() + 1 < ranks->size();
    };
  }

  template <class Call>
  void stop(const Call& call) {
    const Error error = error_of([&] { call(context); });
    INFO(error.what());
    REQUIRE(error.cause() == Error::Cause::stopped);
  }

  // The call is stopped twice, and then runs to its end.
  template <class Call>
  auto resumed(const Call& call) {
    for (stops = 2; stops > 0; --stops) {
      stop(call);
      REQUIRE(std::filesystem::exists(context.checkpoint));
    }
    context.checkpoint_every = 300;
    auto result = call(context);
    CHECK(std::ranges::adjacent_find(heard, std::greater_equal<>()) == heard.end());
    CHECK(heard.back() == 1);
    CHECK(!std::filesystem::exists(context.checkpoint));
    return result;
  }

  std::unique_ptr<detail::Ranks> ranks = detail::make_ranks(test_communicator());
  Context context = all_ranks();
  int stops = 1;
  Numbers heard;
};

struct Product {
  char padded = 0;
  double scale = 1;

  template <class T>
  EVERYPAIR_FUNCTION T operator()(const T* i, const T* j) const {
    return math::exp(scale * i[0] * j[0]);
  }
};

struct Scrambled {
  std::uint64_t factor;

  KOKKOS_FUNCTION double operator()(std::int64_t candidate, double /*threshold*/) const {
    return static_cast<double>(static_cast<std::uint64_t>(candidate) * factor >> 11U);
  }
};

TEST_CASE("a formula's sum resumes", "[mpi]") {
  const Numbers x = uniform(times_threads(16'000, 0.5, 1'000'000), 0, 1, 1);
  const auto call = [&](const Context& context) {
    return values_of(sum(context, {{"x", x}}, {.formula = "gaussian", .set = {{"h", 0.1}}}).values);
  };
  CHECK((Stopping().resumed(call) == call(all_ranks())));
}

TEST_CASE("a functor's checkpoint serves that functor and that table alone", "[mpi]") {
  const std::int64_t rows = times_threads(12'000, 0.5, 1'000'000);
  Numbers x = uniform(rows, 0, 1, 2);
  const auto call = [&](const Context& context, Product functor = {}) {
    return values_of(sum(context, filled_view<Kokkos::View<double* [1]>>(x, rows), functor).values);
  };
  Stopping stopping;
  stopping.stop(call);
  CHECK(says(error_of([&] { call(stopping.context, {.scale = 2}); }), "belongs to another job"));
  x.back() = -x.back();
  CHECK(says(error_of([&] { call(stopping.context); }), "belongs to another job"));
  x.back() = -x.back();
  CHECK((stopping.resumed([&](const Context& context) { return call(context, {.padded = 1}); }) == call(all_ranks())));
}

TEST_CASE("top resumes, with its own scorer alone", "[mpi]") {
  const std::int64_t candidates = times_threads(100'000'000, 1, 100'000'000'000);
  const auto call = [&](const Context& context, std::uint64_t factor = 0x9E3779B97F4A7C15) {
    return values_of(top(context, candidates, Scrambled{factor}, {.k = 10}).rows);
  };
  Stopping stopping;
  stopping.stop(call);
  CHECK(says(error_of([&] { call(stopping.context, 12345); }), "belongs to another job"));
  const auto stored = filled_view<Kokkos::View<double*>>(Numbers{1, 3, 2}, 3);
  CHECK(says(error_of([&] { top(stopping.context, stored, {.k = 10}); }), "belongs to another job"));
  CHECK(stopping.resumed(call) == call(all_ranks()));
}

BitVectors random_bits(std::int64_t rows, std::int64_t words) {
  std::vector<std::uint64_t> bits(rows * words);
  std::ranges::generate(bits, std::mt19937_64(3));
  return {filled_view<BitVectors::Words::non_const_type>(bits, rows, words), 64 * words};
}

TEST_CASE("searches resume, whether they hold their result or stream it", "[mpi]") {
  const BitVectors bits = random_bits(times_threads(30'000, 0.5, 3'000'000), 8);
  const auto nearest = [&](const Context& context) { return values_of(knn(context, bits, {.k = 2}).j); };
  CHECK((Stopping().resumed(nearest) == nearest(all_ranks())));
  const auto near = [&](const Context& context) {
    const Pairs pairs = within(context, bits, {.limit = {.max_distance = 200}});
    REQUIRE(pairs.i.size() > 20);
    return std::pair(values_of(pairs.i), values_of(pairs.j));
  };
  CHECK((Stopping().resumed(near) == near(all_ranks())));
}

// A GPU does in one batch any matrix that a test can afford.
TEST_CASE("a matrix resumes", "[mpi]") {
  if (!detail::kOnHost) return;
  const BitVectors bits = random_bits(times_threads(6000, 0.5, 0), 64);
  const auto call = [&](const Context& context) { return values_of(matrix(context, bits, {}).distance); };
  CHECK((Stopping().resumed(call) == call(all_ranks())));
}

TEST_CASE("eval stops, and a file that is no checkpoint is left alone") {
  Stopping stopping;
  stopping.stop([](const Context& context) {
    eval(context, {{"a", 0, detail::kOnHost ? 1e3 : 1e5}, {"b", 1, 1000}}, {.formula = "a/b"});
  });

  std::ofstream(stopping.context.checkpoint) << "notes";
  CHECK(says(error_of([&] { top(stopping.context, {{"a", 0, 9}}, {.score = "a"}); }), "is not a checkpoint"));
  CHECK(std::filesystem::file_size(stopping.context.checkpoint) == 5);
  std::filesystem::remove(stopping.context.checkpoint);
}

}  // namespace
}  // namespace api_tests
