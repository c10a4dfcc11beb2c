// Reads the columns of a table in .npy or HDF5: whole, or any rows on demand.
#include <algorithm>
#include <cmath>

#include "everypair/core/fail.hpp"
#include "everypair/core/rounding.hpp"
#include "everypair/core/row_runs.hpp"
#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/input_memory.hpp"
#include "everypair/io/read/number_text.hpp"
#include "everypair/io/read/point_rows.hpp"
#include "everypair/io/read/table_reader.hpp"

namespace everypair::detail {
namespace {

// The first value that is NaN or infinite, from `first` on; else the size.
template <class Real>
std::int64_t find_nonfinite(std::span<Real> values, std::int64_t first) {
  return std::find_if(values.begin() + first, values.end(), [](Real x) { return !std::isfinite(x); }) - values.begin();
}

// With no early exit, so that it is vectorised.
template <class Real>
bool any_reaches(std::span<Real> values, double magnitude) {
  const auto limit = static_cast<Real>(magnitude);
  return std::ranges::count_if(values, [=](Real x) { return std::abs(x) >= limit; }) > 0;
}

class ArrayTable : public TableReader {
 public:
  ArrayTable(std::shared_ptr<ArrayFile> array, const TableOptions& options)
      : array_(std::move(array)), warn_(options.warn) {
    file = array_->name;
    if (array_->rows == 0) refuse("{}: the table is empty", file);
    std::vector<std::string> header;
    for (int field = 0; field < std::ssize(array_->fields); ++field) {
      const auto& [name, element, items] = array_->fields[field];
      if (std::ssize(places_) + items > kMaxInputColumns) {
        refuse("{}: more columns than the limit of {}; each thing must be a row", file, kMaxInputColumns);
      }
      for (std::int64_t item = 0; item < items; ++item) {
        places_.push_back({field, item, element});
        header.push_back(items == 1 || name.empty() ? name : fmt::format("{}{}", name, item + 1));
      }
    }
    name_columns(header, static_cast<int>(places_.size()), options);
  }

  Table read(TableRead& read) override {
    Table table{array_->rows, std::vector<Array>(read.requests.size())};
    std::vector<ColumnRequest> numbers;
    std::vector<std::size_t> number_places;
    double row_bytes = id_column >= 0 ? sizeof(std::int64_t) : 0;
    for (const ColumnRequest& request : read.requests) row_bytes += static_cast<double>(size_of(request.type));
    if (read.spill_bytes == kNeverSpill) check_memory(row_bytes * static_cast<double>(table.rows), file);

    for (std::size_t n = 0; n < read.requests.size(); ++n) {
      if (holds_numbers(read.requests[n])) {
        numbers.push_back(read.requests[n]);
        number_places.push_back(n);
      } else {
        table.columns[n] = read_as_text(read.requests[n], read);
      }
    }
    const std::vector<Array> columns = convert(numbers, 0, table.rows);
    for (std::size_t n = 0; n < columns.size(); ++n) table.columns[number_places[n]] = columns[n];
    if (id_column >= 0) for_each_text(id_column, [&](std::int64_t, const std::string& id) { table.ids.push_back(id); });
    return table;
  }

  // Reals of one size stay as they are. Others are converted, to single precision where that holds them all.
  Table read_with_points(TableRead& read, const std::vector<int>& position) override {
    const Element& first = places_[position.front()].element;
    bool are_alike = true;
    Type type = Type::f32;
    std::vector<FieldItem> items;
    for (const int column : position) {
      const Place& place = places_[column];
      if (!place.element.is_number()) refuse("{}: column {} does not hold real numbers", file, shown(names[column]));
      are_alike = are_alike && place.element.kind == first.kind && place.element.size == first.size;
      if (place.element.size > (place.element.is_integer() ? 2 : 4)) type = Type::f64;
      items.push_back({place.field, place.item});
    }
    Table table = this->read(read);
    const std::optional<Type> stored = point_type(first);
    table.columns.push_back(stored && are_alike ? rows_of_reals(array_, items, *stored)
                                                : convert_to_points(position, type));
    return table;
  }

  std::int64_t known_rows() const override { return array_->rows; }

  bool can_stream(const ColumnRequest& request) override { return array_->is_shared && holds_numbers(request); }

  std::vector<Array> stream(const std::vector<ColumnRequest>& requests, std::int64_t first,
                            std::int64_t count) override {
    std::vector<Array> columns;
    for (const ColumnRequest& request : requests) {
      if (!array_->is_mapped()) break;
      const Place& place = places_[request.column];
      const Values values = array_->values(place.field, first, count);
      const auto size = static_cast<std::int64_t>(size_of(request.type));
      const auto* start = reinterpret_cast<const std::uint8_t*>(values.at(0, place.item));
      if (place.element.kind != Element::Kind::real || place.element.size != size || place.element.swapped ||
          values.row_step != size || reinterpret_cast<std::uintptr_t>(start) % size != 0) {
        break;
      }
      columns.push_back(reinterpret(Array::borrow(start, count * size), request.type));
      check_values(request, values, columns.back(), first);
    }
    return columns.size() == requests.size() ? columns : convert(requests, first, count);
  }

 private:
  using As = ColumnRequest::As;

  struct Place {
    int field = 0;
    std::int64_t item = 0;
    Element element;
    bool is_rounded = false;
  };

  template <class Action>
  void for_each_block(std::int64_t first, std::int64_t count, Action action) {
    const std::int64_t block = array_->block_rows();
    for (std::int64_t done = 0; done < count; done += block) action(first + done, std::min(block, count - done));
  }

  template <class Action>
  void for_each_text(int column, Action action) {
    const Place& place = places_[column];
    if (place.element.kind == Element::Kind::other) {
      refuse("{}: column {} holds neither real numbers nor text", file, shown(names[column]));
    }
    for_each_block(0, array_->rows, [&](std::int64_t first, std::int64_t count) {
      const Values values = array_->values(place.field, first, count);
      for (std::int64_t row = 0; row < count; ++row) action(first + row, values.text(row, place.item));
    });
  }

  bool holds_numbers(const ColumnRequest& request) {
    const Place& place = places_[request.column];
    if (request.as == As::group || !place.element.is_number()) return false;
    if (request.as != As::anything || !place.element.is_integer() || place.element.size < 4) return true;
    // A key that is only passed on must not be rounded.
    const double exact_below = exact_integers_below(request.type);
    bool is_exact = true;
    for_each_block(0, array_->rows, [&](std::int64_t first, std::int64_t count) {
      const Values values = array_->values(place.field, first, count);
      for (std::int64_t row = 0; row < count; ++row) is_exact &= std::abs(values.number(row, place.item)) < exact_below;
    });
    return is_exact;
  }

  Array read_as_text(const ColumnRequest& request, TableRead& read) {
    if (request.as == As::group) {
      GrowingArray codes(read.spill_bytes);
      for_each_text(request.column, [&](std::int64_t row, const std::string& cell) {
        const std::optional<std::int64_t> code = read.groups.code(cell);
        if (!code) refuse("{}, row {}: column {} is empty or NaN", file, row, shown(names[request.column]));
        codes.push_back(*code);
      });
      return codes.finish(Type::i64);
    }
    if (request.as != As::anything)
      refuse("{}: column {} does not hold real numbers", file, shown(names[request.column]));
    MixedColumn mixed(request.type, read.spill_bytes);
    for_each_text(request.column, [&](std::int64_t, const std::string& cell) { mixed.push_back(cell, std::nullopt); });
    return mixed.finish(read.words[request.column]);
  }

  std::vector<Array> convert(const std::vector<ColumnRequest>& requests, std::int64_t first, std::int64_t count) {
    std::vector<Array> columns;
    columns.reserve(requests.size());
    for (const ColumnRequest& request : requests) columns.emplace_back(request.type, count);
    if (requests.empty()) return columns;
    const auto convert_block = [&](std::int64_t start, std::int64_t rows) {
      for (std::size_t n = 0; n < requests.size(); ++n) {
        const Place& place = places_[requests[n].column];
        const Values values = array_->values(place.field, start, rows);
        const Array part = columns[n].slice(start - first, rows);
        values.convert(place.item, part);
        check_values(requests[n], values, part, start);
        check_rounding(requests[n], values, part, start);
      }
    };
    const auto convert_run = [&](std::int64_t begin, std::int64_t end) {
      for_each_block(first + begin, end - begin, convert_block);
    };
    // Of integers, the first that is rounded draws a warning.
    const auto is_integer = [&](const ColumnRequest& request) { return places_[request.column].element.is_integer(); };
    const bool in_any_order = array_->is_mapped() && std::ranges::none_of(requests, is_integer);
    in_any_order ? for_row_runs(count, convert_run) : convert_run(0, count);
    return columns;
  }

  Array convert_to_points(const std::vector<int>& position, Type type) {
    const std::int64_t width = std::ssize(position);
    Array points = allocate_points(type, array_->rows, width, file);
    std::vector<ColumnRequest> requests;
    requests.reserve(width);
    for (const int column : position) requests.push_back({.column = column, .type = type});
    const std::int64_t block = std::max<std::int64_t>(array_->block_rows(), 64);
    for (std::int64_t first = 0; first < array_->rows; first += block) {
      const std::int64_t count = std::min(block, array_->rows - first);
      interleave(convert(requests, first, count), points.slice(first * width, count * width));
    }
    return points;
  }

  void check_values(const ColumnRequest& request, const Values& values, const Array& part, std::int64_t first) const {
    const bool is_narrowed = request.as != As::anything && request.type == Type::f32 && values.element.size > 4;
    if (request.as != As::number && !is_narrowed) return;
    for (std::int64_t row = 0;; ++row) {
      row = part.type() == Type::f32 ? find_nonfinite(part.as<float>(), row) : find_nonfinite(part.as<double>(), row);
      if (row == part.size()) return;
      const double stored = values.number(row, places_[request.column].item);
      if (std::isinf(stored) || (std::isnan(stored) && request.as != As::number)) continue;
      refuse("{}, row {}: column {} holds {}", file, first + row, shown(names[request.column]),
             std::isnan(stored) ? "NaN" : fmt::format("{}, which is too large for single precision", stored));
    }
  }

  void check_rounding(const ColumnRequest& request, const Values& values, const Array& part, std::int64_t first) {
    Place& place = places_[request.column];
    const bool may_round = place.element.is_integer() && place.element.size >= std::int64_t(size_of(part.type()));
    if (!may_round || place.is_rounded) return;
    const double limit = exact_integers_below(part.type());
    if (!(part.type() == Type::f32 ? any_reaches(part.as<float>(), limit) : any_reaches(part.as<double>(), limit)))
      return;
    for (std::int64_t row = 0; row < part.size() && !place.is_rounded; ++row) {
      const std::uint64_t bits = values.integer(row, place.item);
      const bool is_negative = place.element.kind == Element::Kind::signed_integer && bits >> 63 != 0;
      place.is_rounded = loses_digits(is_negative ? -bits : bits, part.type());
      if (!place.is_rounded) continue;
      warn_(rounding_warning(fmt::format("{}, row {}", file, first + row), names[request.column],
                             values.text(row, place.item), part.type()));
    }
  }

  std::shared_ptr<ArrayFile> array_;
  Warn warn_;
  std::vector<Place> places_;
};

}  // namespace

std::unique_ptr<TableReader> open_array_table(std::shared_ptr<ArrayFile> array, const TableOptions& options) {
  return std::make_unique<ArrayTable>(std::move(array), options);
}

}  // namespace everypair::detail
