// Tells where a caller's array can serve as points just as it lies.
#include "everypair/front/point_input.hpp"
#include "everypair/io/read/point_rows.hpp"

namespace everypair::detail {

std::optional<PointSet> points_in_place(const Input& input) {
  if (input.fields.size() != 1) return std::nullopt;
  const MemoryField& field = input.fields.front();
  const std::optional<Type> type = point_type(field.element);
  const std::int64_t size = field.element.size;
  if (!type || !field.name.empty() || field.element.swapped || input.rows * field.items == 0 ||
      field.item_step != size || (field.row_step != field.items * size && input.rows > 1) ||
      reinterpret_cast<std::uintptr_t>(field.data) % size != 0) {
    return std::nullopt;
  }
  const std::shared_ptr<void> borrowed(std::shared_ptr<void>(), const_cast<std::byte*>(field.data));
  return PointSet{input.rows, field.items, Array(*type, input.rows * field.items, borrowed, field.place)};
}

bool reads_whole_rows(const SearchRequest& request) {
  const PointReading& points = request.points;
  const std::vector<std::string>& axes = points.sky.empty() ? points.position : points.sky;
  const bool takes_all = axes.empty() || axes == std::vector<std::string>{"all"};
  return takes_all && !points.distance && !points.weight && !points.box_is_from_file &&
         points.option_of_tables() == nullptr && request.reading.id.empty() && request.reading.skip_same.empty() &&
         request.reading.prefer.empty();
}

}  // namespace everypair::detail
