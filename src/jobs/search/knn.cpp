// Each row's K nearest.
#include <algorithm>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/search/search_job.hpp"

namespace everypair::detail {
namespace {

// Far past any memory, and low enough that sizes in bytes cannot overflow.
constexpr std::int64_t kMostNeighbours = std::int64_t{1} << 56;

struct NeighbourSizes {
  Scoring scoring;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t k = 0;     // as asked for
  std::int64_t kept = 0;  // no more than can exist

  // Calls `action` with the shortest form of key that holds a score and a column.
  template <class Action>
  auto with_form(const Action& action) const {
    const PackedKeys packed = PackedKeys::of(scoring.scale());
    return packed.hold(columns) ? action(packed) : action(WideKeys{});
  }
};

template <class Form>
class NeighbourFold final : public ReducerFold {
 public:
  using Stored = typename Form::Stored;
  static constexpr std::int64_t kWords = Form::kWords;

  // `own_scores` is empty unless each row comes first in its own list.
  NeighbourFold(const Device& device, Form form, const NeighbourSizes& sizes, const Array& own_scores)
      : device_(device),
        sizes_(sizes),
        own_scores_(device.upload("search::own_scores", own_scores)),
        words_(device.allocate<std::uint64_t>("search::neighbours", sizes.rows * sizes.kept * kWords)),
        locks_(device.zeros<int>("search::locks", sizes.rows)),
        lists_{form, reinterpret_cast<Stored*>(words_.data()), sizes.kept, locks_.data()},
        j_(device.allocate("search::neighbour_rows", Type::i64, sizes.rows * sizes.k)),
        values_(device.allocate("search::neighbour_values", sizes.scoring.value_field().type, j_.size())) {
    clear();
  }

  Reducer reducer() const override { return lists_; }

  State recipe() const override {
    State recipe{{"kind", Array::text("neighbours")},
                 {"rows", Array::scalar(sizes_.rows)},
                 {"columns", Array::scalar(sizes_.columns)},
                 {"k", Array::scalar(sizes_.k)},
                 {"kept", Array::scalar(sizes_.kept)}};
    if (own_scores_.size() > 0) recipe["own_scores"] = device_.download(own_scores_);
    return sizes_.scoring.with(recipe);
  }

  State save() override {
    const Array all = device_.download(words_.array());
    const std::int64_t size = sizes_.kept * kWords;
    const auto list = [&](std::int64_t row) { return all.as<std::uint64_t>().subspan(row * size, size); };
    std::vector<RowNumber> rows;
    for (RowNumber row = 0; row < sizes_.rows; ++row) {
      if (std::ranges::any_of(list(row), [](std::uint64_t word) { return word != kNoNeighbour; })) rows.push_back(row);
    }
    if (std::ssize(rows) == sizes_.rows) return {{"places", Array(std::move(rows))}, {"keys", all}};
    const Array touched(Type::u64, std::ssize(rows) * size);
    std::uint64_t* next = touched.as<std::uint64_t>().data();
    for (const RowNumber row : rows) next = std::copy_n(list(row).data(), size, next);
    return {{"places", Array(std::move(rows))}, {"keys", touched}};
  }

  void absorb(const State& saved) override {
    const Array& places = saved_places(saved, sizes_.rows);
    const Array& keys = entry(saved, "keys", places.size() * sizes_.kept * kWords);
    const Score worst = sizes_.scoring.scale().worst();
    for (auto words = keys.as<const std::uint64_t>(); !words.empty(); words = words.subspan(kWords)) {
      const Stored key = Form::from_words(words.data());
      if (!Form::is_free(key) && (lists_.form.row_of(key) >= sizes_.columns || lists_.form.score_of(key) > worst)) {
        refuse("the saved state has a neighbour that cannot be");
      }
    }
    const Array rows = device_.upload("search::saved_rows", places);
    const Array offers = device_.upload("search::saved_neighbours", keys);
    device_.for_each("search::absorb_neighbours", places.size(),
                     AbsorbNeighbours<Form>{lists_, rows.data_if<RowNumber>(), offers.data_if<std::uint64_t>()});
    device_.fence();
  }

  void clear() override { device_.clear(words_, 0xFF); }

  void finish() override {
    device_.for_each("search::sort_neighbours", sizes_.rows, SortNeighbours<Form>{lists_});
    device_.for_each("search::list_neighbours", j_.size(),
                     ListNeighbours<Form>{lists_, sizes_.scoring.scale(), sizes_.k, own_scores_.data_if<Score>(),
                                          j_.data_if<std::int64_t>(), value_column(values_)});
    device_.fence();
  }

  Result result() override {
    const std::vector<Field> fields{{"j", Type::i64, Role::input_row}, sizes_.scoring.value_field()};
    return {{Layout::neighbours, fields, j_.size(), sizes_.k}, {j_, values_}};
  }

 private:
  Device device_;
  NeighbourSizes sizes_;
  Array own_scores_;
  Buffer<std::uint64_t> words_;
  Buffer<int> locks_;
  NeighbourLists<Form> lists_;
  Array j_;
  Array values_;
};

std::unique_ptr<ReducerFold> make_neighbour_fold(const Device& device, const NeighbourSizes& sizes,
                                                 const Array& own_scores) {
  return sizes.with_form([&]<class Form>(Form form) -> std::unique_ptr<ReducerFold> {
    return std::make_unique<NeighbourFold<Form>>(device, form, sizes, own_scores);
  });
}

}  // namespace

std::unique_ptr<Job> make_knn_job(const Context& context, const Comparison& comparison, std::int64_t k, bool self) {
  const std::int64_t rows = comparison.rows().count();
  if (k < 1) refuse("k must be at least 1, not {}", k);
  if (rows > kMostNeighbours / k) refuse("{} neighbours for each of {} rows fit no memory", k, rows);
  if (self && comparison.queries) refuse("a row is its own neighbour only within one set, and not with queries");
  const std::int64_t kept = std::max<std::int64_t>(std::min(self ? k - 1 : k, comparison.partners()), 1);
  const NeighbourSizes sizes{scoring_of(comparison), rows, comparison.input.count(), k, kept};

  const Device device = device_of(context);
  ReducerSetup setup{.options = {{"k", Array::scalar(k)}}};
  if (self) setup.options["self"] = Array::text("yes");
  sizes.with_form([&]<class Form>(Form form) {
    const std::int64_t output = rows * k * (sizes.scoring.value_field().type == Type::f64 ? 16 : 12);
    const std::int64_t of_row = 8 * kept * Form::kWords + (self ? 12 : 4);
    setup.kind = NeighbourLists<Form>{.form = form, .k = kept};
    setup.needs = {.host = output, .device = rows * of_row + output, .output = output};
  });
  setup.make_fold = [=](const PairSource& source) {
    return make_neighbour_fold(device, sizes, self ? source.own_scores() : Array());
  };
  return std::make_unique<ReducerJob>(device, comparison, std::move(setup));
}

std::unique_ptr<Fold> restore_neighbours(const Device& device, const State& recipe) {
  NeighbourSizes sizes{Scoring::restore(recipe), saved_number(recipe, "rows", 1, kMostSearchRows),
                       saved_number(recipe, "columns", 1, kMostSearchRows)};
  sizes.k = saved_number(recipe, "k", 1, kMostNeighbours / sizes.rows);
  sizes.kept = saved_number(recipe, "kept", 1, std::min(sizes.k, sizes.columns));
  if (!recipe.contains("own_scores")) return make_neighbour_fold(device, sizes, {});
  const Array& own_scores = entry(recipe, "own_scores", sizes.rows);
  if (std::ranges::max(own_scores.as<const Score>()) > sizes.scoring.scale().worst()) {
    refuse("the saved state has a score that cannot be");
  }
  return make_neighbour_fold(device, sizes, own_scores);
}

}  // namespace everypair::detail
