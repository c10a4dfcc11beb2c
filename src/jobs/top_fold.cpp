// Turns the keys of the best rows into columns, to save or show, and back.
#include "everypair/jobs/top_fold.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "everypair/core/fail.hpp"
#include "everypair/kernels/rows/passes.hpp"

namespace everypair::detail {
namespace {

constexpr std::size_t kFirstShown = 2;  // after `i` and `score`
constexpr double kWorstCost = std::numeric_limits<double>::infinity();
constexpr std::int64_t kMostRows = std::numeric_limits<std::int64_t>::max();

double limit_cost(const std::optional<double>& limit, double sign, Type real, double otherwise) {
  if (!limit) return otherwise;
  if (std::isnan(*limit)) refuse("a limit on the scores must not be NaN");
  return sign * (real == Type::f32 ? static_cast<float>(*limit) : *limit);
}

// Writes to whichever of `floats` and `doubles` is not null.
struct ListBestRows {
  const Key* keys;
  double sign;
  std::int64_t* rows;
  float* floats;
  double* doubles;

  KOKKOS_FUNCTION void operator()(std::int64_t n) const {
    rows[n] = row_of(keys[n]);
    const double score = sign * cost_of(keys[n]);
    if (floats != nullptr) floats[n] = static_cast<float>(score);
    if (doubles != nullptr) doubles[n] = score;
  }
};

// Pairs of a row and its place in `rows`, by row.
std::vector<std::pair<std::int64_t, std::int64_t>> places_by_row(const Array& rows) {
  std::vector<std::pair<std::int64_t, std::int64_t>> places;
  places.reserve(rows.size());
  for (const std::int64_t row : rows.as<std::int64_t>()) places.emplace_back(row, std::ssize(places));
  std::sort(places.begin(), places.end());
  return places;
}

void copy_cell(const Array& from, std::int64_t from_place, const Array& to, std::int64_t to_place) {
  const std::size_t size = size_of(to.type());
  std::memcpy(to.bytes().data() + to_place * size, from.bytes().data() + from_place * size, size);
}

std::string saved_column_name(std::size_t field) { return fmt::format("column_{}", field); }

}  // namespace

TopFold::Ranking TopFold::ranking_of(const TopOptions& options, Type real) {
  const double sign = options.smallest ? 1 : -1;
  return {options.k, sign, limit_cost(options.threshold, sign, real, kWorstCost),
          limit_cost(options.keep_better_than, sign, real, -kWorstCost)};
}

TopFold::TopFold(const Device& device, const Ranking& ranking, Shape shape)
    : BestFold(device, ranking.k, last_key_at(score_of_number(ranking.limit)), Key{score_of_number(ranking.keep), 0}),
      shape_(std::move(shape)),
      ranking_(ranking) {
  if (k() < 1) refuse("K must be at least 1, not {}", k());
}

TopFold::TopFold(const Device& device, const RowWork& work, const TopOptions& options)
    : TopFold(device, ranking_of(options, work.real()),
              {.fields = {{"i", Type::i64, Role::query_row}, {"score", work.real()}}}) {
  work_ = &work;
  work.add_shown_fields(shape_);
}

TopFold::TopFold(const Device& device, const State& recipe)
    : TopFold(device,
              {scalar<std::int64_t>(recipe, "k"), scalar<double>(recipe, "sign"), scalar<double>(recipe, "threshold"),
               scalar<double>(recipe, "keep_better_than")},
              Shape::restore(unnest(recipe, "shape"))) {
  if (shape_.fields.size() < kFirstShown) refuse("the saved shape of the result lacks the scores");
}

State TopFold::recipe() const {
  State recipe{{"k", Array::scalar(k())},
               {"sign", Array::scalar(sign())},
               {"threshold", Array::scalar(ranking_.limit)},
               {"keep_better_than", Array::scalar(ranking_.keep)}};
  nest(recipe, "shape", shape_.save());
  return recipe;
}

void TopFold::list_into(const Array& rows, const Array& scores) {
  device().for_each("top::list_rows", rows.size(),
                    ListBestRows{sorted().data(), sign(), rows.data_if<std::int64_t>(), scores.data_if<float>(),
                                 scores.data_if<double>()});
}

std::vector<Array> TopFold::rows_and_scores() {
  const std::int64_t count = std::ssize(sorted());
  std::vector<Array> columns{device().allocate("top::rows", Type::i64, count),
                             device().allocate("top::scores", shape_.fields[1].type, count)};
  list_into(columns[0], columns[1]);
  return columns;
}

std::vector<Array> TopFold::columns_on_host() {
  std::vector<Array> columns = rows_and_scores();
  for (Array& column : columns) column = device().download(column);
  if (shape_.fields.size() == kFirstShown) return columns;
  while (columns.size() < shape_.fields.size())
    columns.emplace_back(shape_.fields[columns.size()].type, columns[0].size());
  if (work_ != nullptr) {
    read_shown(columns);
  } else {
    recall_shown(columns);
  }
  return columns;
}

// Rows that lie close are read together. A call costs a file about as much as a few thousand rows, and a grid a few.
void TopFold::read_shown(std::vector<Array>& columns) const {
  const std::int64_t gap = work_->axes.empty() ? 4096 : 16;
  const std::int64_t longest = 16 * gap;
  const auto places = places_by_row(columns[0]);
  for (std::size_t next = 0; next < places.size();) {
    const std::int64_t first = places[next].first;
    std::size_t last = next;
    while (last + 1 < places.size() && places[last + 1].first - places[last].first <= gap &&
           places[last + 1].first - first < longest) {
      ++last;
    }
    const std::vector<Array> rows = work_->source->read(first, places[last].first - first + 1);
    for (; next <= last; ++next) {
      for (std::size_t k = 0; k < work_->shown.size(); ++k) {
        copy_cell(rows[work_->shown[k].column], places[next].first - first, columns[kFirstShown + k],
                  places[next].second);
      }
    }
  }
}

void TopFold::recall_shown(std::vector<Array>& columns) const {
  const auto wanted = places_by_row(columns[0]);
  for (const std::vector<Array>& known : absorbed_) {
    auto next = wanted.begin();
    for (const auto& [row, place] : places_by_row(known[0])) {
      while (next != wanted.end() && next->first < row) ++next;
      if (next == wanted.end() || next->first != row) continue;
      for (std::size_t k = kFirstShown; k < columns.size(); ++k) copy_cell(known[k], place, columns[k], next->second);
    }
  }
}

State TopFold::save() {
  const std::vector<Array> columns = columns_on_host();
  State saved{{"nans", Array::scalar(nans_)}};
  for (std::size_t k = 0; k < columns.size(); ++k) saved[saved_column_name(k)] = columns[k];
  return saved;
}

void TopFold::absorb(const State& saved) {
  const std::int64_t count = entry(saved, saved_column_name(0)).size();
  std::vector<Array> columns;
  for (const Field& field : shape_.fields) {
    columns.push_back(entry(saved, saved_column_name(columns.size()), count));
    if (count > 0 && columns.back().type() != field.type) refuse("the saved '{}' has another type", field.name);
  }
  const auto rows = columns[0].as<std::int64_t>();
  const bool single = columns[1].type() == Type::f32;
  std::vector<Key> keys(count);
  for (std::int64_t n = 0; n < count; ++n) {
    const double cost = sign() * (single ? columns[1].as<float>()[n] : columns[1].as<double>()[n]);
    if (std::isnan(cost) || rows[n] < 0 || rows[n] >= (work_ != nullptr ? work_->rows : kMostRows)) {
      refuse("the saved candidates are damaged");
    }
    keys[n] = row_key(cost, rows[n]);
  }
  add(std::move(keys));
  nans_ += scalar<std::int64_t>(saved, "nans");
  if (work_ != nullptr || columns.size() == kFirstShown) return;
  absorbed_.push_back(std::move(columns));
  absorbed_.assign(1, columns_on_host());
}

void TopFold::clear() {
  BestFold::clear();
  nans_ = 0;
  absorbed_.clear();
}

Result TopFold::result() {
  Result result{.shape = shape_,
                .columns = shape_.fields.size() == kFirstShown ? rows_and_scores() : columns_on_host()};
  result.shape.records = result.columns[0].size();
  if (nans_ > 0) result.warnings.push_back(fmt::format("dropped {} NaN score{}", nans_, nans_ == 1 ? "" : "s"));
  return result;
}

}  // namespace everypair::detail
