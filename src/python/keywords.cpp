// NumPy's scalars serve as Python's own, and text is never taken for a number or a truth value.
#include "everypair/python/keywords.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "everypair/api/row_input.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/python/device_arrays.hpp"

namespace everypair::detail {
namespace {

// The parts of a range or a list of names are few, so each is read into a list.
using Items = std::vector<nb::object>;

[[noreturn]] void refuse_value(std::string_view name, std::string_view wanted, nb::handle value) {
  constexpr std::size_t kLongest = 60;
  PyErr_Clear();
  const nb::str shown = nb::repr(value);
  const std::string_view text = shown.c_str();
  if (text.size() <= kLongest && text.find('\n') == text.npos) refuse("`{}` must be {}, not {}", name, wanted, text);
  refuse("`{}` must be {}, not this {}", name, wanted, Py_TYPE(value.ptr())->tp_name);
}

bool is_text(nb::handle value) { return PyUnicode_Check(value.ptr()) || PyBytes_Check(value.ptr()); }

std::string as_text(std::string_view name, nb::handle value) {
  if (!is_text(value)) refuse_value(name, "a string", value);
  const nb::object encoded =
      PyBytes_Check(value.ptr()) ? nb::borrow(value) : nb::steal(PyUnicode_EncodeFSDefault(value.ptr()));
  if (!encoded.is_valid()) refuse_value(name, "valid text", value);
  std::string text(PyBytes_AS_STRING(encoded.ptr()), PyBytes_GET_SIZE(encoded.ptr()));
  if (text.find('\0') != text.npos) refuse_value(name, "text with no zero byte", value);
  return text;
}

std::optional<std::int64_t> as_integer(nb::handle value) {
  if (PyBool_Check(value.ptr()) || !PyIndex_Check(value.ptr())) return std::nullopt;
  const std::int64_t integer = PyLong_AsLongLong(value.ptr());
  if (integer != -1 || PyErr_Occurred() == nullptr) return integer;
  PyErr_Clear();
  return std::nullopt;
}

double as_number(std::string_view name, nb::handle value) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (std::isnan(number) || (number == -1 && PyErr_Occurred() != nullptr)) refuse_value(name, "a number", value);
  return number;
}

// None where the value is no sequence.
std::optional<Items> as_items(nb::handle value) {
  if (is_text(value) || PyDict_Check(value.ptr()) || PyAnySet_Check(value.ptr())) return std::nullopt;
  const nb::object list = nb::steal(PySequence_List(value.ptr()));
  PyErr_Clear();
  if (!list.is_valid()) return std::nullopt;
  Items items;
  for (const nb::handle item : list) items.push_back(nb::borrow(item));
  return items;
}

Range as_range(const std::string& name, nb::handle value) {
  const std::string called = fmt::format("grid[\"{}\"]", name);
  const bool has_ends = PyRange_Check(value.ptr());
  Items parts = has_ends ? Items{value.attr("start"), value.attr("stop"), value.attr("step")} : Items{};
  if (PyTuple_Check(value.ptr())) parts = as_items(value).value_or(Items{});
  if (parts.size() == 2) parts.emplace_back(nb::int_(1));
  if (parts.size() != 3) refuse_value(called, "a range, or a tuple (start, stop) or (start, stop, step)", value);
  const auto start = as_integer(parts[0]);
  const auto stop = as_integer(parts[1]);
  const auto step = as_integer(parts[2]);
  if (start && stop && step) return Range::integers(name, *start, *stop, *step);
  return range_of({name, as_number(called, parts[0]), as_number(called, parts[1]), as_number(called, parts[2])});
}

// From a DeviceArray of _gpu.py.
MemoryField on_device(MemoryField memory, nb::handle array) {
  const auto shape = nb::cast<nb::tuple>(array.attr("shape"));
  const auto strides = nb::cast<nb::tuple>(array.attr("strides"));
  memory.place = Place::device;
  memory.data = static_cast<const std::byte*>(PyLong_AsVoidPtr(nb::object(array.attr("address")).ptr()));
  memory.row_step = nb::cast<std::int64_t>(strides[0]);
  memory.items = shape.size() == 2 ? nb::cast<std::int64_t>(shape[1]) : 1;
  memory.item_step = memory.items == 1 ? memory.element.size : nb::cast<std::int64_t>(strides[1]);
  return memory;
}

MemoryField as_field(nb::handle field, std::int64_t rows) {
  MemoryField memory{as_text("a column's name", field[0]), element_of_code(as_text("", field[1])).value_or(Element{})};
  const nb::object array = field[2];
  if (PyObject_CheckBuffer(array.ptr()) == 0) return on_device(std::move(memory), array);
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0) nb::raise_python_error();
  const bool fits = (buffer.ndim == 1 || buffer.ndim == 2) && buffer.shape[0] == rows;
  if (fits) {
    memory.data = static_cast<const std::byte*>(buffer.buf);
    memory.row_step = buffer.strides[0];
    memory.items = buffer.ndim == 2 ? buffer.shape[1] : 1;
    memory.item_step = memory.items == 1 ? buffer.itemsize : buffer.strides[buffer.ndim - 1];
  }
  PyBuffer_Release(&buffer);
  if (!fits) refuse("an array changed its shape during the call");
  return memory;
}

}  // namespace

Keywords::Keywords(const nb::dict& given) {
  constexpr std::size_t kMostAsked = 48;
  asked_.reserve(kMostAsked);
  given_.reserve(given.size());
  for (const auto [name, value] : given) given_.emplace_back(nb::borrow<nb::str>(name).c_str(), value);
}

nb::handle Keywords::take(const char* name) {
  asked_.push_back(name);
  const auto found = std::ranges::find(given_, std::string_view(name), &decltype(given_)::value_type::first);
  if (found == given_.end()) return {};
  const nb::handle value = found->second;
  given_.erase(found);
  return value.is_none() ? nb::handle() : value;
}

std::optional<bool> Keywords::truth(const char* name) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return std::nullopt;
  const double number = PyFloat_AsDouble(value.ptr());
  if (number != 0 && number != 1) refuse_value(name, "True or False", value);
  return number == 1;
}

std::optional<std::int64_t> Keywords::integer(const char* name, std::int64_t least, std::int64_t most) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return std::nullopt;
  std::optional<std::int64_t> integer = as_integer(value);
  // As 1e6.
  if (const double real = PyFloat_Check(value.ptr()) ? PyFloat_AS_DOUBLE(value.ptr()) : NAN; std::abs(real) < 0x1p63) {
    if (real == std::floor(real)) integer = static_cast<std::int64_t>(real);
  }
  if (integer && *integer >= least && *integer <= most) return integer;
  const bool has_end = most < std::numeric_limits<std::int64_t>::max();
  refuse_value(name, fmt::format("an integer from {} {}", least, has_end ? fmt::format("to {}", most) : "up"), value);
}

std::optional<double> Keywords::number(const char* name) {
  const nb::handle value = take(name);
  return value.is_valid() ? std::optional(as_number(name, value)) : std::nullopt;
}

std::optional<std::string> Keywords::text(const char* name) {
  const nb::handle value = take(name);
  return value.is_valid() ? std::optional(as_text(name, value)) : std::nullopt;
}

std::optional<int> Keywords::choice(const char* name, const std::vector<std::string>& choices) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return std::nullopt;
  const auto found = std::ranges::find(choices, is_text(value) ? as_text(name, value) : "");
  if (found == choices.end()) refuse_value(name, fmt::format("one of \"{}\"", fmt::join(choices, "\", \"")), value);
  return static_cast<int>(found - choices.begin());
}

std::optional<std::string> Keywords::decimal(const char* name) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return std::nullopt;
  if (!is_text(value)) as_number(name, value);
  return as_text(name, nb::str(value));
}

std::vector<std::string> Keywords::texts(const char* name) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return {};
  const bool is_joined = PyUnicode_Check(value.ptr());
  const std::optional<Items> items = is_joined ? as_items(value.attr("split")(",")) : as_items(value);
  if (!items) refuse_value(name, "a name or a list of names", value);
  std::vector<std::string> texts;
  for (const nb::object& item : *items) {
    if (!is_text(item)) refuse_value(name, "a name or a list of names", value);
    texts.push_back(as_text(name, item));
  }
  return texts;
}

std::vector<std::vector<std::string>> Keywords::lists_of_texts(const char* name) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return {};
  std::vector<std::vector<std::string>> lists;
  for (const nb::handle list : value) {
    lists.emplace_back();
    for (const nb::handle item : list) lists.back().push_back(as_text(name, item));
  }
  return lists;
}

std::vector<double> Keywords::numbers(const char* name) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return {};
  std::vector<double> numbers;
  for (const nb::object& item : as_items(value).value_or(Items{nb::borrow(value)})) {
    if (as_items(item)) refuse_value(name, "a number or a flat list of numbers", value);
    numbers.push_back(as_number(name, item));
  }
  if (numbers.empty()) refuse_value(name, "a number or a flat list of numbers", value);
  return numbers;
}

std::map<std::string, double> Keywords::settings(const char* name) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return {};
  if (!PyDict_Check(value.ptr())) refuse_value(name, "a dict of numbers", value);
  std::map<std::string, double> settings;
  for (const auto [key, number] : nb::borrow<nb::dict>(value)) {
    if (!is_text(key)) refuse_value(name, "a dict whose keys are names", value);
    const std::string setting = as_text(name, key);
    settings[setting] = as_number(name + ("[\"" + setting + "\"]"), number);
  }
  return settings;
}

std::vector<Range> Keywords::ranges(const char* name) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return {};
  if (!PyDict_Check(value.ptr()) || nb::len(value) == 0) refuse_value(name, "a dict of ranges", value);
  std::vector<Range> ranges;
  for (const auto [key, range] : nb::borrow<nb::dict>(value)) {
    if (!is_text(key)) refuse_value(name, "a dict whose keys are names", value);
    ranges.push_back(as_range(as_text(name, key), range));
  }
  return ranges;
}

std::optional<Input> Keywords::input(const char* name, HeldBits* held) {
  const nb::handle value = take(name);
  if (!value.is_valid()) return std::nullopt;
  if (!PyTuple_Check(value.ptr())) return Input(as_text(name, value));
  Input input(as_text(name, value[0]));
  const nb::object content = value[1];
  if (PyCapsule_IsValid(content.ptr(), kHeldBitsName) != 0) {
    const auto& bits = *static_cast<const HeldBits*>(PyCapsule_GetPointer(content.ptr(), kHeldBitsName));
    input.vectors = bits.vectors;
    if (held != nullptr) *held = bits;
    on_device_ |= lies_on_device(input);
    return input;
  }
  input.rows = nb::cast<std::int64_t>(content);
  const nb::object fields = value[2];
  for (const nb::handle field : fields) input.fields.push_back(as_field(field, input.rows));
  if (input.fields.empty()) refuse("{} has no columns", input.name);
  const nb::object bit_names = value[3];
  for (const nb::handle bit : bit_names) input.bit_names.push_back(as_text(name, bit));
  on_device_ |= lies_on_device(input);
  return input;
}

TextOptions Keywords::text_options() {
  static const std::vector<std::string> marks{"point", "comma"};
  TextOptions options{.has_header = truth("header")};
  if (const std::optional<int> mark = choice("decimal", marks)) options.decimal_mark = ".,"[*mark];
  return options;
}

TableOptions Keywords::table_options() {
  return {.columns = texts("columns"),
          .id = text("id").value_or(""),
          .frame = integer("frame", -1),
          .text = text_options()};
}

void Keywords::refuse_rest(const std::string& function) const {
  if (given_.empty()) return;
  const std::string_view name = given_.front().first;
  const std::string hint = suggestion(name, {asked_.begin(), asked_.end()});
  throw nb::type_error(fmt::format("{}() got an unexpected keyword argument '{}'{}", function, name, hint).c_str());
}

}  // namespace everypair::detail
