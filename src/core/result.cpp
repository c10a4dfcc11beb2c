// A result's shape to and from its saved form.
#include "everypair/core/result.hpp"

#include "everypair/core/error.hpp"

namespace everypair::detail {
namespace {

template <class Enum>
Enum saved_enum(std::uint8_t value, Enum last) {
  if (value > static_cast<std::uint8_t>(last)) throw Error("the saved shape of the result is damaged");
  return static_cast<Enum>(value);
}

}  // namespace

State Shape::save() const {
  std::vector<std::string> names;
  std::vector<std::uint8_t> types;
  std::vector<std::uint8_t> roles;
  for (const Field& field : fields) {
    names.push_back(field.name);
    types.push_back(static_cast<std::uint8_t>(field.type));
    roles.push_back(static_cast<std::uint8_t>(field.role));
  }
  return {{"layout", Array::scalar(static_cast<std::uint8_t>(layout))},
          {"names", pack_texts(names)},
          {"types", Array(types)},
          {"roles", Array(roles)},
          {"records", Array::scalar(records)},
          {"width", Array::scalar(width)}};
}

Shape Shape::restore(const State& saved) {
  Shape shape;
  shape.layout = saved_enum(scalar<std::uint8_t>(saved, "layout"), Layout::condensed);
  shape.records = scalar<std::int64_t>(saved, "records");
  shape.width = scalar<std::int64_t>(saved, "width");
  const std::vector<std::string> names = unpack_texts(entry(saved, "names"));
  const auto types = entry(saved, "types", std::ssize(names)).as<std::uint8_t>();
  const auto roles = entry(saved, "roles", std::ssize(names)).as<std::uint8_t>();
  for (std::size_t k = 0; k < names.size(); ++k) {
    shape.fields.push_back({names[k], saved_enum(types[k], Type::f64), saved_enum(roles[k], Role::input_row)});
  }
  return shape;
}

}  // namespace everypair::detail
