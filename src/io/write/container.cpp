// What the formats share.
#include "everypair/io/write/container.hpp"

#include <algorithm>

namespace everypair::detail {

std::vector<std::string> distinct_names(std::vector<std::string> names, std::set<std::string> taken) {
  for (std::string& name : names) {
    while (name.empty() || !taken.insert(name).second) name += '_';
  }
  return names;
}

std::vector<Type> field_types(const Shape& shape) {
  std::vector<Type> types(shape.fields.size());
  std::ranges::transform(shape.fields, types.begin(), &Field::type);
  return types;
}

std::size_t longest_label(const Labels& labels) {
  std::size_t longest = 1;
  for (std::int64_t row = 0; row < labels.size(); ++row) longest = std::max(longest, labels[row].size());
  return longest;
}

void for_each_piece(const Block& block, std::int64_t records, const std::function<void(const Block&)>& action) {
  records = std::max<std::int64_t>(records, 1);
  for (std::int64_t done = 0; done < block.count(); done += records) {
    Block piece{.first = block.first + done};
    for (const Array& column : block.columns) {
      piece.columns.push_back(column.slice(done, std::min(records, block.count() - done)));
    }
    action(piece);
  }
}

}  // namespace everypair::detail
