// Keeps, saves and merges the best candidates, with the other columns of their rows.
#include "everypair/jobs/top_fold.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

constexpr std::size_t kFirstShown = 2;  // after `i` and `score`
constexpr double kWorstCost = std::numeric_limits<double>::infinity();
constexpr std::int64_t kAfterEveryRow = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t kBeforeEveryRow = -1;

std::int64_t checked_top_k(std::int64_t k) {
  if (k < 1) refuse("K must be at least 1, not {}", k);
  return k;
}

double limit_cost(const std::optional<double>& limit, double sign, Type real, double otherwise) {
  if (!limit) return otherwise;
  if (std::isnan(*limit)) refuse("a limit on the scores must not be NaN");
  return sign * (real == Type::f32 ? static_cast<float>(*limit) : *limit);
}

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

TopFold::TopFold(const Device& device, const RowWork& work, const TopOptions& options)
    : work_(&work),
      shape_{.fields = {{"i", Type::i64, Role::query_row}, {"score", work.real()}}},
      k_(checked_top_k(options.k)),
      sign_(options.smallest ? 1 : -1),
      limit_{limit_cost(options.threshold, sign_, work.real(), kWorstCost), kAfterEveryRow},
      keep_{limit_cost(options.keep_better_than, sign_, work.real(), -kWorstCost), kBeforeEveryRow},
      best_(device, k_, limit_, keep_) {
  work.add_shown_fields(shape_);
}

TopFold::TopFold(const Device& device, const State& recipe)
    : shape_(Shape::restore(unnest(recipe, "shape"))),
      k_(checked_top_k(scalar<std::int64_t>(recipe, "k"))),
      sign_(scalar<double>(recipe, "sign")),
      limit_{scalar<double>(recipe, "threshold"), kAfterEveryRow},
      keep_{scalar<double>(recipe, "keep_better_than"), kBeforeEveryRow},
      best_(device, k_, limit_, keep_) {
  if (shape_.fields.size() < kFirstShown) refuse("the saved shape of the result lacks the scores");
}

State TopFold::recipe() const {
  State recipe{{"k", Array::scalar(k_)},
               {"sign", Array::scalar(sign_)},
               {"threshold", Array::scalar(limit_.cost)},
               {"keep_better_than", Array::scalar(keep_.cost)}};
  nest(recipe, "shape", shape_.save());
  return recipe;
}

std::vector<Array> TopFold::columns_of(const std::vector<Candidate>& candidates) const {
  std::vector<Array> columns;
  for (const Field& field : shape_.fields) columns.emplace_back(field.type, std::ssize(candidates));
  const auto row = [](const Candidate& candidate) { return candidate.row; };
  const auto score = [&](const Candidate& candidate) { return sign_ * candidate.cost; };
  std::transform(candidates.begin(), candidates.end(), columns[0].as<std::int64_t>().data(), row);
  if (columns[1].type() == Type::f32) {
    std::transform(candidates.begin(), candidates.end(), columns[1].as<float>().data(), score);
  } else {
    std::transform(candidates.begin(), candidates.end(), columns[1].as<double>().data(), score);
  }
  if (columns.size() == kFirstShown) return columns;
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
  const std::vector<Array> columns = columns_of(best_.download());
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
  std::vector<Candidate> candidates;
  for (std::int64_t n = 0; n < count; ++n) {
    const Candidate candidate{sign_ * (single ? columns[1].as<float>()[n] : columns[1].as<double>()[n]), rows[n]};
    if (std::isnan(candidate.cost) || candidate.row < 0 || (work_ != nullptr && candidate.row >= work_->rows)) {
      refuse("the saved candidates are damaged");
    }
    if (!(best_.threshold() < candidate)) candidates.push_back(candidate);
  }
  best_.add(candidates);
  nans_ += scalar<std::int64_t>(saved, "nans");
  if (work_ != nullptr || columns.size() == kFirstShown) return;
  absorbed_.push_back(std::move(columns));
  absorbed_.assign(1, columns_of(best_.download()));
}

void TopFold::clear() {
  best_.clear();
  nans_ = 0;
  absorbed_.clear();
}

void TopFold::finish() { best_.sorted(); }

Result TopFold::result() {
  Result result{.shape = shape_, .columns = columns_of(best_.download())};
  result.shape.records = result.columns[0].size();
  if (nans_ > 0) result.warnings.push_back(fmt::format("dropped {} NaN score{}", nans_, nans_ == 1 ? "" : "s"));
  return result;
}

}  // namespace everypair::detail
