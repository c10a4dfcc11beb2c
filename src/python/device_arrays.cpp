// The kernels here read elements of any type, since memory bounds them and one of each is quick to build.
#include "everypair/python/device_arrays.hpp"

#include <algorithm>
#include <limits>

#include "everypair/front/point_input.hpp"
#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/vector_file.hpp"
#include "everypair/jobs/context.hpp"

namespace everypair::detail {
namespace {

// A field, as a kernel can hold it.
struct Elements {
  explicit Elements(const MemoryField& field)
      : data(reinterpret_cast<const std::uint8_t*>(field.data)),
        row_step(field.row_step),
        item_step(field.item_step),
        items(field.items),
        size(static_cast<int>(field.element.size)),
        kind(field.element.kind) {}

  KOKKOS_FUNCTION const std::uint8_t* at(std::int64_t row, std::int64_t item) const {
    return data + row * row_step + item * item_step;
  }

  KOKKOS_FUNCTION std::uint64_t bits(std::int64_t row, std::int64_t item) const {
    const void* const place = at(row, item);
    if (size == 8) return *static_cast<const std::uint64_t*>(place);
    if (size == 4) return *static_cast<const std::uint32_t*>(place);
    return size == 2 ? *static_cast<const std::uint16_t*>(place) : *static_cast<const std::uint8_t*>(place);
  }

  KOKKOS_FUNCTION double number(std::int64_t row, std::int64_t item) const {
    const std::uint64_t stored = bits(row, item);
    const int unused = 64 - 8 * size;
    if (kind == Element::Kind::unsigned_integer) return static_cast<double>(stored);
    if (kind != Element::Kind::real) return static_cast<double>(static_cast<std::int64_t>(stored << unused) >> unused);
    if (size == 8) return __builtin_bit_cast(double, stored);
    if (size == 4) return __builtin_bit_cast(float, static_cast<std::uint32_t>(stored));
    // A half's bits, in the places of a double's. Its greatest exponent stays the greatest.
    const std::uint64_t top = (stored & 0x7C00) == 0x7C00 ? std::uint64_t{0x7FF} << 52 : 0;
    return __builtin_bit_cast(double, stored >> 15 << 63 | top | (stored & 0x7FFF) << 42) * 0x1p1008;
  }

  const std::uint8_t* data;
  std::int64_t row_step;
  std::int64_t item_step;
  std::int64_t items;
  int size;
  Element::Kind kind;
};

// One thread for each byte.
struct CopyElements {
  Elements from;
  const std::int64_t* rows;  // null for all
  std::uint8_t* to;

  KOKKOS_FUNCTION void operator()(std::int64_t byte) const {
    const std::int64_t row = byte / from.size / from.items;
    to[byte] = from.at(rows != nullptr ? rows[row] : row, byte / from.size % from.items)[byte % from.size];
  }
};

// Writes a field column by column. Counts the integers that may be rounded, and the numbers that overflow.
template <class Real>
struct ConvertElements {
  static constexpr double kExactBelow = sizeof(Real) == 4 ? 0x1p24 : 0x1p53;
  static constexpr std::int64_t kRun = 32;  // rows, whose items then come from the cache

  Elements from;
  std::int64_t rows;
  Real* to;

  std::int64_t threads() const { return (rows + kRun - 1) / kRun * kRun * from.items; }

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& doubts) const {
    const std::int64_t run = from.items == 1 ? n / kRun : n / kRun / from.items;
    const std::int64_t item = n / kRun - run * from.items;
    const std::int64_t row = run * kRun + n % kRun;
    if (row >= rows) return;
    const double number = from.number(row, item);
    const Real value = to[item * rows + row] = static_cast<Real>(number);
    const bool is_large = number >= kExactBelow || number <= -kExactBelow;
    doubts += is_large && (from.kind != Element::Kind::real || (number * 0 == 0 && value * 0 != 0)) ? 1 : 0;
  }
};

// One thread for each word of the full width. Counts the values that are neither 0 nor 1, and the bits past `width`.
struct PackBits {
  Elements from;
  bool is_packed;
  std::int64_t width;
  std::int64_t full_words;
  std::uint64_t* words;

  KOKKOS_FUNCTION void operator()(std::int64_t n, std::int64_t& strays) const {
    const std::int64_t row = n / full_words;
    const std::int64_t first = n % full_words * 64;
    std::uint64_t word = 0;
    if (is_packed) {
      const int step = 8 * from.size;
      for (int bit = 0; bit < 64 && (first + bit) / step < from.items; bit += step) {
        word |= from.bits(row, (first + bit) / step) << bit;
      }
      // Each byte has its first bit highest.
      word = (word >> 1 & 0x5555555555555555) | (word & 0x5555555555555555) << 1;
      word = (word >> 2 & 0x3333333333333333) | (word & 0x3333333333333333) << 2;
      word = (word >> 4 & 0x0F0F0F0F0F0F0F0F) | (word & 0x0F0F0F0F0F0F0F0F) << 4;
    }
    for (int bit = 0; !is_packed && bit < 64 && first + bit < from.items; ++bit) {
      const double value = from.number(row, first + bit);
      word |= std::uint64_t{value == 1} << bit;
      strays += value == 0 || value == 1 ? 0 : 1;
    }
    if (width - first < 64) strays += (first < width ? word >> (width - first) : word) != 0 ? 1 : 0;
    if (first < width) words[row * ((width + 63) / 64) + first / 64] = word;
  }
};

const Context& context_of(Session& session) { return session.context(0); }

// Empty where a reader would tell of a loss.
Array converted(const Device& device, const MemoryField& field, std::int64_t rows, Type real) {
  const Array columns = device.allocate("column", real, rows * field.items);
  const auto doubts = [&]<class Real>(Real* to) {
    const ConvertElements<Real> convert{Elements(field), rows, to};
    return device.add_up("convert_elements", convert.threads(), convert);
  };
  return (real == Type::f32 ? doubts(columns.data_if<float>()) : doubts(columns.data_if<double>())) > 0 ? Array()
                                                                                                        : columns;
}

// A field for each column.
std::vector<MemoryField> single_columns(const Input& table) {
  std::vector<MemoryField> columns;
  for (const MemoryField& field : table.fields) {
    for (std::int64_t item = 0; item < field.items; ++item) {
      MemoryField& column = columns.emplace_back(field);
      column.data += item * field.item_step;
      column.items = 1;
    }
  }
  return columns;
}

// Fields whose bytes overlap, as the columns of one array do.
struct Extent {
  const std::byte* first;
  const std::byte* end;
  std::int64_t used;
  std::vector<MemoryField*> fields;
};

std::vector<Extent> extents_of(Input& input) {
  std::vector<Extent> apart;
  for (MemoryField& field : input.fields) {
    if (field.place != Place::device || input.rows * field.items == 0) continue;
    Extent extent{field.data, field.data + field.element.size, input.rows * field.items * field.element.size, {&field}};
    for (const std::int64_t reach : {(input.rows - 1) * field.row_step, (field.items - 1) * field.item_step}) {
      (reach < 0 ? extent.first : extent.end) += reach;
    }
    apart.push_back(std::move(extent));
  }
  std::ranges::sort(apart, {}, &Extent::first);
  std::vector<Extent> joined;
  for (const Extent& extent : apart) {
    if (joined.empty() || extent.first >= joined.back().end) joined.push_back({extent.first, extent.end, 0, {}});
    joined.back().end = std::max(joined.back().end, extent.end);
    joined.back().used += extent.used;
    joined.back().fields.push_back(extent.fields.front());
  }
  return joined;
}

const std::byte* download(Session& session, const Device& device, const void* from, std::int64_t bytes) {
  constexpr std::int64_t kMostPinned = std::int64_t{64} << 20;
  const Array& copy =
      session.keep(bytes <= kMostPinned ? device.allocate_pinned("input", Type::u8, bytes) : Array(Type::u8, bytes));
  device.copy(copy, Array::borrow(static_cast<const std::uint8_t*>(from), bytes, {}, Place::device));
  return copy.bytes().data();
}

void copy_to_host(Session& session, const Device& device, Input& input) {
  constexpr std::int64_t kFreeBytes = 1 << 16;  // take less time than a launch
  if (input.vectors) {
    const auto copy = std::make_shared<VectorFile>(*input.vectors);
    copy->set.bits.words = device.download(copy->set.bits.words);
    input.vectors = copy;
  }
  for (const Extent& extent : extents_of(input)) {
    const bool is_dense = extent.end - extent.first <= 2 * extent.used + kFreeBytes;
    const std::byte* const whole =
        is_dense ? download(session, device, extent.first, extent.end - extent.first) : nullptr;
    for (MemoryField* field : extent.fields) {
      if (is_dense) {
        field->data = whole + (field->data - extent.first);
        continue;
      }
      const std::int64_t row_bytes = field->items * field->element.size;
      const auto bytes = device.allocate<std::uint8_t>("input", input.rows * row_bytes);
      device.for_each("copy_elements", bytes.size(), CopyElements{Elements(*field), nullptr, bytes.data()});
      field->data = download(session, device, bytes.data(), bytes.size());
      field->row_step = row_bytes;
      field->item_step = field->element.size;
    }
  }
  for (MemoryField& field : input.fields) field.place = Place::host;
}

// Null where the readers must decide.
std::shared_ptr<const VectorFile> pack_bits(Session& session, const Input& input, const BitOptions& options) {
  if (input.fields.size() != 1 || !options.column.empty() || !options.id.empty() || !options.skip_same.empty())
    return {};
  const MemoryField& field = input.fields.front();
  const bool is_packed = options.format == BitFormat::packed && field.element.is_integer();
  const bool is_bits = options.format ? options.format == BitFormat::bits : field.element.is_truth;
  const std::int64_t full_width = field.items * (is_packed ? 8 * field.element.size : 1);
  BitRows bits{input.rows, options.width.value_or(full_width)};
  const bool fits = is_packed ? bits.width <= full_width : is_bits && bits.width == full_width;
  if (!fits || input.rows * field.items == 0 || full_width > kMaxInputWidth) return {};

  const Device device = device_of(context_of(session));
  bits.words = session.allocate(Type::u64, bits.rows * bits.words_per_row());
  const PackBits pack{Elements(field), is_packed, bits.width, (full_width + 63) / 64,
                      bits.words.data_if<std::uint64_t>()};
  if (device.add_up("pack_bits", bits.rows * pack.full_words, pack) > 0) return {};
  const auto file = std::make_shared<VectorFile>();
  file->format = is_packed ? BitFormat::packed : BitFormat::bits;
  file->set.bits = bits;
  file->integer_bytes = is_packed ? field.element.size : 0;
  file->is_signed = is_packed && field.element.kind == Element::Kind::signed_integer;
  file->is_flat = field.items == 1;
  file->is_kept = true;
  return file;
}

void place_vectors(Session& session, Input& input, const BitOptions& options, bool may_stay) {
  if (may_stay && lies_on_device(input) && !input.vectors) input.vectors = pack_bits(session, input, options);
  if (may_stay && input.vectors) return input.fields.clear();
  bring_to_host(session, input);
}

}  // namespace

bool lies_on_device(const Input& input) {
  if (input.vectors) return input.vectors->set.bits.words.place() == Place::device;
  return std::ranges::count(input.fields, Place::device, &MemoryField::place) > 0;
}

void bring_to_host(Session& session, Input& input) {
  if (std::ranges::max(session.ranks().gather<int>(lies_on_device(input))) == 0) return;
  const Device device = device_of(context_of(session));
  session.ranks().agree([&] {
    if (lies_on_device(input)) copy_to_host(session, device, input);
  });
}

void bring_to_host(Session& session, std::initializer_list<std::optional<Input>*> inputs) {
  for (std::optional<Input>* input : inputs) {
    if (*input) bring_to_host(session, **input);
  }
}

std::unique_ptr<DeviceRows> rows_on_device(Session& session, const Input& table, const std::vector<int>& columns,
                                           Type real) {
  const std::vector<MemoryField> all = single_columns(table);
  const auto size = static_cast<std::int64_t>(size_of(real));
  const std::int64_t step = columns.empty() ? size : all[columns.front()].row_step;
  const auto serves = [&](int column, std::int64_t wanted_step) {
    const MemoryField& field = all[column];
    return field.element.kind == Element::Kind::real && field.element.size == size && field.row_step == wanted_step;
  };
  if (std::ranges::any_of(columns, [&](int column) { return all[column].place != Place::device; })) return {};
  const bool in_place = step > 0 && std::ranges::all_of(columns, [&](int column) { return serves(column, step); });
  const std::int64_t stride = in_place ? step / size : 1;

  const Context& context = context_of(session);
  const Device device = device_of(context);
  std::vector<Array> arrays;
  for (const int column : columns) {
    if (serves(column, stride * size)) {
      const std::shared_ptr<void> borrowed(std::shared_ptr<void>(), const_cast<std::byte*>(all[column].data));
      arrays.emplace_back(real, (table.rows - 1) * stride + 1, borrowed, Place::device);
      continue;
    }
    if (arrays.emplace_back(converted(device, all[column], table.rows, real)).size() < table.rows) return {};
  }
  return std::make_unique<DeviceRows>(context, table.rows, std::move(arrays), stride);
}

void place_table(Session& session, Input& table) {
  for (const MemoryField& field : table.fields) {
    const Type real = field.element.kind == Element::Kind::real && field.element.size <= 4 ? Type::f32 : Type::f64;
    // A column `i` of weights labels them.
    const bool may_stay = field.place == Place::device && field.element.is_number() && field.name != "i";
    const Array columns = may_stay ? converted(device_of(context_of(session)), field, table.rows, real) : Array();
    if (columns.size() == 0) {
      table.columns.clear();
      return bring_to_host(session, table);
    }
    for (std::int64_t item = 0; item < field.items; ++item) {
      table.columns.push_back(columns.slice(item * table.rows, table.rows));
    }
  }
}

std::map<int, Array> take_rows(Session& session, const Input& table, const std::vector<std::string>& header,
                               const Array& rows) {
  const Device device = device_of(context_of(session));
  const std::vector<MemoryField> all = single_columns(table);
  std::map<int, Array> taken;
  for (int column = 0; column < std::ssize(header); ++column) {
    if (header[column].empty() || all[column].place != Place::device) continue;
    const Array& bytes = taken[column] = session.allocate(Type::u8, rows.size() * all[column].element.size);
    device.for_each("copy_elements", bytes.size(),
                    CopyElements{Elements(all[column]), rows.data_if<std::int64_t>(), bytes.data_if<std::uint8_t>()});
  }
  device.fence();
  return taken;
}

// Ranks share what the root has read through the host. The readers may change queries that are flat, or that meet an
// input which they have yet to pack.
void place_inputs(Session& session, SearchRequest& request) {
  BitOptions& reading = request.reading;
  const bool are_slots = serves_slots(metric_named(request.metric.value_or("")).value_or(Metric::hamming));
  const bool alone = session.ranks().size() == 1 && !are_slots;
  if (request.points.is_certain) {
    const auto place = [&](Input& input) {
      if (!alone || !reads_whole_rows(request) || !points_in_place(input)) bring_to_host(session, input);
    };
    place(request.input);
    if (reading.queries) place(*reading.queries);
    return bring_to_host(session, {&request.skip, &reading.groups, &reading.query_groups});
  }
  place_vectors(session, request.input, reading, alone);
  if (std::optional<Input>& queries = reading.queries) {
    const bool is_flat =
        queries->vectors ? queries->vectors->is_flat : !queries->is_file() && queries->fields.front().items == 1;
    place_vectors(session, *queries, reading, alone && request.input.vectors && !is_flat);
  }
  bring_to_host(session, {&request.skip, &reading.groups, &reading.query_groups});
}

}  // namespace everypair::detail
