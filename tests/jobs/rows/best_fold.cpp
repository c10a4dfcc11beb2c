// The fold of the best K on keys of pairs, and the scores of floating-point numbers, against std::sort.
#include "everypair/jobs/best_fold.hpp"

#include <algorithm>
#include <limits>
#include <random>

#include "support/catch.hpp"

namespace everypair::detail {
namespace {

class KeysOnly final : public BestFold {
 public:
  using BestFold::add;
  using BestFold::BestFold;
  using BestFold::download;

  State recipe() const override { return {}; }
  State save() override { return {}; }
  void absorb(const State& /*saved*/) override {}
  Result result() override { return {}; }
};

struct FilterKeys {
  const Key* keys;
  CandidateBuffer to;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    if (*to.threshold < keys[n]) return;
    const auto slot = static_cast<std::int64_t>(Kokkos::atomic_fetch_add(&to.counters->candidates, std::uint64_t{1}));
    if (slot < to.capacity) to.keys[slot] = keys[n];
  }
};

// In random order, with many ties. The best possible key is among them.
std::vector<Key> keys_of_pairs(RowNumber rows) {
  std::mt19937 random(5);
  std::vector<Key> keys;
  for (RowNumber i = 0; i < rows; ++i) {
    for (RowNumber j = 0; j < rows; ++j) keys.push_back({i + j == 0 ? 0 : random() % 40, pair_index(i, j)});
  }
  std::shuffle(keys.begin(), keys.end(), random);
  return keys;
}

void expect_best_keys(KeysOnly& fold, std::vector<Key> keys, Score limit) {
  std::erase_if(keys, [&](const Key& key) { return key.score > limit; });
  const auto as_pair = [](const Key& key) { return std::pair(key.score, key.index); };
  std::ranges::sort(keys, {}, as_pair);
  keys.resize(std::min(std::ssize(keys), fold.k()));
  CHECK(std::ranges::equal(fold.download(), keys, {}, as_pair, as_pair));
}

}  // namespace

TEST_CASE("the best keys are the same in any grouping, and within the limit") {
  const std::vector<Key> keys = keys_of_pairs(100);
  for (const std::int64_t k : {1, 7, 1024, 1025, 20'000}) {
    for (const std::ptrdiff_t group : {500, 10'000}) {
      CAPTURE(k, group);
      KeysOnly fold(Device(), k, last_key_at(30));
      for (auto first = keys.begin(); first != keys.end(); first += group) fold.add({first, first + group});
      expect_best_keys(fold, keys, 30);
      fold.clear();
      CHECK(fold.download().empty());
    }
  }
}

TEST_CASE("a filter that overflows adds nothing, and can serve as a sample for the next") {
  const Device device;
  const std::vector<Key> keys = keys_of_pairs(100);
  const Buffer<Key> on_device = device.allocate<Key>("keys", std::ssize(keys));
  device.copy(on_device.data(), Place::device, keys.data(), Place::host, on_device.size());

  KeysOnly fold(device, 10, last_key_at(39));
  fold.allocate(2000);
  fold.begin(fold.threshold());
  device.for_each("filter", on_device.size(), FilterKeys{on_device.data(), fold.candidates()});
  CHECK(fold.take().found == on_device.size());
  CHECK(fold.download().empty());

  fold.tighten(10);
  device.for_each("filter", on_device.size(), FilterKeys{on_device.data(), fold.candidates()});
  CHECK(fold.take().found <= 2000);
  expect_best_keys(fold, keys, 39);
}

TEST_CASE("scores keep the order and the value of numbers") {
  using Limits = std::numeric_limits<double>;
  double last = 0;
  CHECK(score_of_number(-0.0) == score_of_number(0.0));
  for (const double number : {Limits::denorm_min(), Limits::min(), 1.0, Limits::max(), Limits::infinity()}) {
    CHECK(score_of_number(last) < score_of_number(number));
    CHECK(score_of_number(-number) < score_of_number(-last));
    CHECK(number_of_score(score_of_number(number)) == number);
    CHECK(number_of_score(score_of_number(-number)) == -number);
    last = number;
  }
}

}  // namespace everypair::detail
