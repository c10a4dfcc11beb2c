// Each row's K nearest.
#include <algorithm>
#include <cstring>

#include "everypair/core/fail.hpp"
#include "everypair/jobs/search/divisible_job.hpp"
#include "everypair/jobs/search/panel_lists.hpp"
#include "everypair/kernels/cuda/list_sort.hpp"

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

  std::int64_t first_row = 0;  // where the fold holds only some of the rows
  bool is_listed = true;       // else it is only saved, and needs no room for a result

  NeighbourSizes of_block(std::int64_t block_rows, std::int64_t block_columns, bool one_set) const {
    const std::int64_t can_be = std::clamp<std::int64_t>(block_columns - (one_set ? 1 : 0), 1, kept);
    return {scoring, block_rows, block_columns, can_be, can_be, 0, false};
  }

  std::int64_t row_bytes() const { return 8 * kept * (PackedKeys::of(scoring.scale()).hold(columns) ? 1 : 2); }

  // Calls `action` with the shortest form of key that holds a score and a column.
  template <class Action>
  auto with_form(const Action& action) const {
    const PackedKeys packed = PackedKeys::of(scoring.scale());
    return packed.hold(columns) ? action(packed) : action(WideKeys{});
  }
};

// The first place of each row's list names the row itself.
struct NumberOwnPlaces {
  std::int64_t* j;
  std::int64_t width;
  std::int64_t first_row;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const { j[row * width] = first_row + row; }
};

template <class Form>
class NeighbourFold final : public ReducerFold, public RowFold {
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
        j_(device.allocate("search::neighbour_rows", Type::i64, sizes.is_listed ? sizes.rows * sizes.k : 0)),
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

  State save() override { return save_lists({0, sizes_.rows}); }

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

  void finish() override { finish_rows({0, sizes_.rows}); }
  Result result() override { return {outline({}).shape, {j_, values_}}; }

  RowPieces pieces(int ranks) const override { return RowPieces::for_ranks(sizes_.rows, sizes_.row_bytes(), ranks); }

  State save_rows(RowRange rows) override {
    const State saved = save_lists(rows);
    return entry(saved, "places").size() > 0 ? saved : State{};
  }

  void clear_rows(RowRange rows) override { device_.clear(words_of(rows), 0xFF); }

  Result outline(const std::vector<State>& /*summaries*/) override {
    const std::vector<Field> fields{{"j", Type::i64, Role::input_row}, sizes_.scoring.value_field()};
    return {{Layout::neighbours, fields, sizes_.rows * sizes_.k, sizes_.k}};
  }

  std::vector<Array> finish_rows(RowRange rows) override {
    NeighbourLists<Form> lists = lists_;
    lists.keys = lists_.list(rows.first);
    const Score* const own = own_scores_.size() > 0 ? own_scores_.data_if<Score>() + rows.first : nullptr;
    auto* const j = j_.data_if<std::int64_t>();
    const std::int64_t records = rows.count() * sizes_.k;
    sort(lists, rows.count());
    device_.for_each("search::list_neighbours", records,
                     ListNeighbours<Form>{lists, sizes_.scoring.scale(), sizes_.k, own, j, value_column(values_)});
    if (const std::int64_t first = sizes_.first_row + rows.first; own != nullptr && first > 0) {
      device_.for_each("search::number_own_places", rows.count(), NumberOwnPlaces{j, sizes_.k, first});
    }
    device_.fence();
    return {j_.slice(0, records), values_.slice(0, records)};
  }

 private:
  // The long lists of packed keys mostly come from the GPU's bit kernels, which leave them in order.
  void sort(const NeighbourLists<Form>& lists, std::int64_t rows) const {
#ifdef KOKKOS_ENABLE_CUDA
    if (kWords > 1 && lists.k > kMostDescending) return tensor::sort_long_lists(device_, lists, 0, rows);
#endif
    device_.for_each("search::sort_neighbours", rows, SortNeighbours<Form>{lists});
  }

  Buffer<std::uint64_t> words_of(RowRange rows) const {
    return {words_.data() + rows.first * sizes_.kept * kWords, rows.count() * sizes_.kept * kWords, {}};
  }

  // The blocks of panels come one after another, and their workspace keeps pinned memory for them.
  Array on_host(const Array& words) const {
    if (kOnHost || sizes_.is_listed) return device_.download(words);
    Array pinned = device_.allocate_pinned("search::saved_neighbours", words.type(), words.size());
    device_.copy(pinned, words);
    return pinned;
  }

  State save_lists(RowRange range) const {
    const Array all = on_host(words_of(range).array());
    const std::int64_t size = sizes_.kept * kWords;
    const auto list = [&](std::int64_t row) {
      return all.as<std::uint64_t>().subspan((row - range.first) * size, size);
    };
    std::vector<RowNumber> rows;
    rows.reserve(range.count());
    for (auto row = static_cast<RowNumber>(range.first); row < range.end; ++row) {
      if (std::ranges::any_of(list(row), [](std::uint64_t word) { return word != kNoNeighbour; })) rows.push_back(row);
    }
    if (std::ssize(rows) == range.count()) return {{"places", Array(std::move(rows))}, {"keys", all}};
    // A GPU's lists have come as a copy, in which they move up.
    const Array touched = kOnHost ? Array(Type::u64, std::ssize(rows) * size) : all.slice(0, std::ssize(rows) * size);
    std::uint64_t* next = touched.as<std::uint64_t>().data();
    for (const RowNumber row : rows)
      std::memmove(std::exchange(next, next + size), list(row).data(), list(row).size_bytes());
    return {{"places", Array(std::move(rows))}, {"keys", touched}};
  }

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

ReducerSetup neighbour_setup(const Device& device, const NeighbourSizes& sizes, bool self) {
  ReducerSetup setup{.options = {{"k", Array::scalar(sizes.k)}}};
  if (self) setup.options["self"] = Array::text("yes");
  sizes.with_form([&]<class Form>(Form form) { setup.kind = NeighbourLists<Form>{.form = form, .k = sizes.kept}; });
  const std::int64_t records = sizes.is_listed ? sizes.rows * sizes.k : 0;
  const std::int64_t output = records * (sizes.scoring.value_field().type == Type::f64 ? 16 : 12);
  setup.needs = {
      .host = output, .device = sizes.rows * (sizes.row_bytes() + (self ? 12 : 4)) + output, .output = output};
  setup.make_fold = [=](const PairSource& source) {
    return make_neighbour_fold(device, sizes, self ? source.own_scores() : Array());
  };
  return setup;
}

PanelReducer neighbours_in_panels(const Device& device, const NeighbourSizes& whole, bool one_set, bool self) {
  PanelReducer reducer{
      .row_bytes = std::max(whole.row_bytes(), 8 * whole.k), .takes_repeats = true, .suits_many_ranks = true};
  reducer.make_job = [=](const Context& context, const Comparison& block) {
    const NeighbourSizes sizes = whole.of_block(block.rows().count(), block.input.count(), one_set);
    return std::make_unique<DivisibleJob>(device_of(context), block, neighbour_setup(device_of(context), sizes, false),
                                          PanelReducer{});
  };
  reducer.make_fold = [=](RowRange rows, bool will_finish, const std::function<Array()>& own_scores) {
    const NeighbourSizes sizes{whole.scoring, rows.count(), whole.columns, whole.k,
                               whole.kept,    rows.first,   will_finish};
    return make_neighbour_fold(device, sizes, self && will_finish ? own_scores() : Array());
  };
  reducer.renumber = [=](const State& saved, const PanelBlock& block) {
    return whole.of_block(block.rows.rows(), block.columns.rows(), one_set).with_form([&](auto from) {
      return whole.with_form([&](auto to) { return renumber_lists(saved, block, from, to, whole.kept); });
    });
  };
  reducer.merge = [=](const State& one, const State& other) {
    return whole.with_form([&]<class Form>(Form) { return merge_lists<Form>(one, other, whole.kept); });
  };
  if (!kOnHost) return reducer;  // a GPU waits for the host, and not for its lists
  reducer.bound = [=](const State& saved, const PanelBlock& block, std::int64_t shift) {
    const NeighbourSizes sizes = whole.of_block(block.rows.rows(), block.columns.rows(), one_set);
    return whole.with_form([&](auto from) {
      return sizes.with_form(
          [&](auto to) { return stand_ins(saved, shift, from, to, sizes.kept, sizes.scoring.scale().worst()); });
    });
  };
  return reducer;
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
  return std::make_unique<DivisibleJob>(device, comparison, neighbour_setup(device, sizes, self),
                                        neighbours_in_panels(device, sizes, !comparison.queries, self));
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
