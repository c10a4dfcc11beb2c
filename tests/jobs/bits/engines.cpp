// Every job on every engine against plain loops, at sizes round the edges of words, lanes and tiles.
#include <cstdlib>
#include <random>

#include "everypair/jobs/context.hpp"
#include "sample.hpp"
#include "support/catch.hpp"

namespace bit_tests {
namespace {

using namespace everypair::detail;

constexpr Metric kHamming = Metric::hamming;
constexpr Metric kTanimoto = Metric::tanimoto;
constexpr Metric kSnp = Metric::snp;

// An emulator or the thread sanitizer, ten times slower, gets every third sample.
std::vector<SampleShape> affordable(std::vector<SampleShape> shapes) {
  if (std::getenv("EVERYPAIR_TEST_FEWER") != nullptr)
    std::erase_if(shapes, [n = 0](const auto&) mutable { return n++ % 3 != 1; });
  return shapes;
}

const std::vector<Sample>& samples() {
  static const std::vector<SampleShape> shapes = affordable({
      {kHamming, Data::random, 1, 1},
      {kHamming, Data::random, 1, 2},
      {kHamming, Data::random, 2, 65},
      {kHamming, Data::mixed, 63, 255},
      {kHamming, Data::clumped, 64, 513},
      {kHamming, Data::drifting, 65, 257},
      {kHamming, Data::random, 128, 2100},
      {kHamming, Data::clumped, 128, 1025},
      {kHamming, Data::equal, 128, 600},
      {kHamming, Data::mixed, 129, 256},
      {kHamming, Data::mixed, 254, 90},
      {kHamming, Data::mixed, 255, 127},
      {kHamming, Data::mixed, 256, 300},
      {kHamming, Data::clumped, 520, 270},
      {kHamming, Data::mixed, 2049, 130},
      {kHamming, Data::mixed, 9000, 70},
      {kHamming, Data::mixed, 66000, 20},
      {kHamming, Data::random, 128, 1, 3},
      {kHamming, Data::clumped, 64, 70000, 1},
      {kHamming, Data::random, 128, 66000, 3},
      {kHamming, Data::equal, 24, 9000, 2},
      {kHamming, Data::clumped, 200, 24700, 33},
      {kHamming, Data::drifting, 300, 610},
      {kHamming, Data::clumped, 128, 2500, 100},
      {kHamming, Data::clumped, 256, 520, 300},
      {kHamming, Data::mixed, 1024, 9, 1100},
      {kTanimoto, Data::mixed, 1, 9},
      {kTanimoto, Data::mixed, 10, 200},
      {kTanimoto, Data::clumped, 166, 1030},
      {kTanimoto, Data::equal, 64, 260},
      {kTanimoto, Data::mixed, 256, 515},
      {kTanimoto, Data::sparse, 2048, 600},
      {kTanimoto, Data::mixed, 2049, 129},
      {kTanimoto, Data::clumped, 33000, 24},
      {kTanimoto, Data::sparse, 128, 9000, 2},
      {kTanimoto, Data::mixed, 1024, 300, 140},
      {kSnp, Data::random, 1, 30},
      {kSnp, Data::clumped, 63, 300},
      {kSnp, Data::equal, 64, 70},
      {kSnp, Data::mixed, 257, 130},
      {kSnp, Data::drifting, 9000, 50},
      {kSnp, Data::random, 100, 270, 17},
      {kHamming, Data::sorted, 500, 2500, 70},
      {kHamming, Data::fading, 256, 1100},
      {kTanimoto, Data::sorted, 128, 1100},
      {kTanimoto, Data::fading, 200, 3000, 20},
      {kSnp, Data::sorted, 130, 530},
      {Metric::dice, Data::mixed, 200, 700},
      {Metric::dice, Data::clumped, 33000, 24, 5},
      {Metric::cosine, Data::mixed, 1100, 600},
      {Metric::cosine, Data::clumped, 20000, 300},  // so wide that a score and a row need two words
      {Metric::cosine, Data::mixed, 20000, 90, 7, 0, 0, true},
      {Metric::tversky, Data::mixed, 130, 600, 0, 9, 1},
      {Metric::tversky, Data::mixed, 64, 1300, 40, 10, 0},
      {Metric::tversky, Data::clumped, 33000, 30, 0, 0, 25},
      {Metric::tversky, Data::mixed, 100, 200, 0, 3, 3},
      {Metric::tversky, Data::mixed, 20, 60, 0, 0, 0},
      {Metric::tversky, Data::drifting, 300, 280, 0, 2, 7, true},
      {kHamming, Data::drifting, 128, 1100, 0, 0, 0, true},
      {kHamming, Data::clumped, 64, 9000, 70, 0, 0, true},
      {kTanimoto, Data::fading, 600, 1200, 0, 0, 0, true},
      {kSnp, Data::clumped, 70, 200, 0, 0, 0, true},
      {kTanimoto, Data::families, 1024, 1300},
      {Metric::tversky, Data::families, 2048, 700, 90, 7, 3},
      {kHamming, Data::families, 2048, 600},
  });
  static const std::vector<Sample> made(shapes.begin(), shapes.end());
  return made;
}

// `make` takes a context and a comparison. A small buffer makes hits overflow and rows split.
template <class Make>
void check_engines(Comparison comparison, const Columns& expected, const Make& make) {
  everypair::Workspace workspace;  // so that the later jobs get memory that is not clean
  const MakeJob make_job = [&] { return make(everypair::Context{.workspace = &workspace}, comparison); };
  {
    INFO("tuned engine, one batch");
    CHECK(difference(run_whole(make_job), expected) == "");
  }
  comparison.buffer = 5000;
  for (const bool portable : {false, true}) {
    INFO((portable ? "portable" : "tuned") << " engine, scattered batches");
    comparison.portable = portable;
    CHECK(difference(run_scattered(make_job), expected) == "");
  }
}

// The same, and by weight: on each engine, and on an input that was prepared.
template <class Make>
void check_plans(Comparison comparison, const Columns& expected, const Make& make) {
  check_engines(comparison, expected, make);
  comparison.skipping = TileSkipping::always;
  if (comparison.min_similarity) {
    INFO("by weight");
    check_engines(comparison, expected, make);
  }
  INFO("prepared");
  comparison.prepared = prepare_input({}, comparison);
  CHECK(difference(run_whole([&] { return make(everypair::Context{}, comparison); }), expected) == "");
}

// Limits that few, many and all pairs pass; large samples leave out the last.
template <class Check>
void for_each_limit(const Check& check) {
  for (const Sample& sample : samples()) {
    for (const double share : {0.002, 0.1, 1.0}) {
      if (share == 1 && sample.rows() * sample.shape().rows > 300000) continue;
      INFO(sample.name() << "; share " << share);
      check(sample, sample.limit_for(share));
    }
  }
}

// Runs of random rows, near copies, exact copies and empty rows, some of them long.
BitSet patchwork(std::int64_t rows, std::int64_t words) {
  std::mt19937_64 random(rows + words);
  std::vector<std::uint64_t> bits;
  while (std::ssize(bits) < rows * words) {
    const std::uint64_t kind = bits.empty() ? 0 : random() % 4;
    for (std::uint64_t left = (1 + random() % (random() % 16 == 0 ? 2000 : 100)) * words; left > 0; --left) {
      const std::uint64_t flip = kind == 1 ? std::uint64_t{1} << random() % 64 : 0;
      bits.push_back(kind == 0 ? random() : kind == 3 ? 0 : bits[bits.size() - words] ^ flip);
    }
  }
  bits.resize(rows * words);
  BitSet set;
  set.bits = {rows, 64 * words, Array(std::move(bits))};
  return set;
}

}  // namespace

TEST_CASE("knn lists the nearest, ties to the lower row") {
  for (const Sample& sample : samples()) {
    const int large = sample.rows() > 600 ? 33 : std::min(sample.shape().rows + 2, sample.rows() > 200 ? 70 : 1000);
    for (const auto& [k, limit] : {std::pair{1, PlainLimit{}},
                                   {10, {}},
                                   {large, {}},
                                   {5, sample.limit_for(0.02)},
                                   {32, {}},
                                   {40, sample.limit_for(0.6)}}) {
      INFO(sample.name() << "; k " << k << (limit.most ? " with a limit" : ""));
      check_engines(sample.comparison(limit), sample.knn(k, limit),
                    [k = k](const auto& context, const auto& rows) { return make_knn_job(context, rows, k); });
    }
  }
}

// A GPU's search changes its ways at sizes that plain loops cannot reach, so there the portable engine, which the case
// above checks, is the reference.
TEST_CASE("knn is the same on both engines where thresholds are hard to estimate") {
  const std::int64_t rows = kOnHost ? 700 : 40000;
  for (const auto& [metric, words] :
       {std::pair{kHamming, 1}, {kHamming, 4}, {kHamming, 9}, {kTanimoto, 2}, {kTanimoto, 16}}) {
    Comparison comparison;
    comparison.metric = metric;
    comparison.input = patchwork(rows, words);
    for (const int k : {1, 10, 40}) {
      INFO("words " << words << "; k " << k);
      const auto make = [k](const auto& context, const auto& pairs) { return make_knn_job(context, pairs, k); };
      Comparison portable = comparison;
      portable.portable = true;
      check_engines(comparison, run_whole([&] { return make(everypair::Context{}, portable); }), make);
    }
  }
}

TEST_CASE("a GPU's knn is the same in pairs of blocks as where it meets each pair twice") {
  if (kOnHost) return;
  constexpr std::int64_t kRows = 2200000;
  for (const auto& [metric, words] : {std::pair{kHamming, 2}, {kTanimoto, 4}}) {
    Comparison comparison{.input = patchwork(kRows, words), .metric = metric};
    const auto make = [&] { return make_knn_job({}, comparison, 2); };
    const auto tiles = [&] {
      const std::unique_ptr<Job> job = make();
      job->load();
      return job->plan().tiles;
    };
    REQUIRE(tiles() > kRows / 256 + 1);
    REQUIRE(tiles() < 4 * kRows / 256);
    const Columns once = run_whole(make);
    comparison.skipping = TileSkipping::never;
    CHECK(difference(once, run_whole(make)) == "");
  }
}

TEST_CASE("closest lists the best pairs, ties by (i, j)") {
  for (const Sample& sample : samples()) {
    for (const auto& [k, limit] : {std::pair{1, PlainLimit{}}, {3000, {}}, {100, sample.limit_for(0.002)}}) {
      INFO(sample.name() << "; k " << k);
      check_engines(sample.comparison(limit), sample.closest(k, limit),
                    [k = k](const auto& context, const auto& rows) { return make_closest_job(context, rows, k); });
    }
  }
}

TEST_CASE("within streams the pairs that pass, in order") {
  for_each_limit([](const Sample& sample, const PlainLimit& limit) {
    check_plans(sample.comparison(limit), sample.within(limit),
                [](const auto& context, const auto& rows) { return make_within_job(context, rows, 1 << 30); });
  });
}

TEST_CASE("counts are those of the rows that pass") {
  for_each_limit([](const Sample& sample, const PlainLimit& limit) {
    check_plans(sample.comparison(limit), sample.counts(limit), make_count_job);
  });
}

TEST_CASE("clusters are the components, or Butina's") {
  for_each_limit([](const Sample& sample, const PlainLimit& limit) {
    if (sample.shape().queries > 0 || !sample.is_symmetric()) return;
    check_plans(sample.comparison(limit), sample.components(limit), make_components_job);
    INFO("butina");
    check_engines(sample.comparison(limit), sample.butina(limit), make_butina_job);
  });
}

TEST_CASE("a histogram counts each pair once") {
  for (const Sample& sample : samples()) {
    const bool similarity = sample.is_similarity();
    for (const int bins : similarity ? std::vector{1, 10, 70001} : std::vector{0}) {
      INFO(sample.name() << "; bins " << bins);
      check_engines(sample.comparison(), sample.histogram(bins), [&](const auto& context, const auto& rows) {
        return make_histogram_job(context, rows, similarity ? std::optional<std::int64_t>(bins) : std::nullopt);
      });
    }
  }
}

TEST_CASE("a matrix holds every value, in each form") {
  for (const Sample& sample : samples()) {
    if (sample.shape().skips) continue;
    const bool similarity = sample.is_similarity();
    const Type narrow = similarity ? Type::f64 : narrowest_unsigned(sample.shape().width);
    const Type wide = similarity ? Type::f64 : Type::i32;
    for (const MatrixForm form : {MatrixForm{narrow}, {narrow, true}, {wide, false, true}}) {
      if ((form.square || form.long_form) && sample.rows() * sample.shape().rows > 300000) continue;
      INFO(sample.name() << "; square " << form.square << ", long " << form.long_form);
      check_engines(sample.comparison(), sample.matrix(form.square, form.long_form),
                    [&](const auto& context, const auto& rows) { return make_matrix_job(context, rows, form); });
    }
  }
}

}  // namespace bit_tests
