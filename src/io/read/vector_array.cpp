// Reads bit vectors from .npy or HDF5: a bit a value, or packed into integers.
#include <algorithm>
#include <cstring>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/growing_array.hpp"
#include "everypair/io/read/vector_file.hpp"
#include "everypair/io/read/vector_text.hpp"

namespace everypair::detail {
namespace {

class VectorArray {
 public:
  VectorArray(ArrayFile& array, const BitOptions& options) : array_(array) {
    if (array.rows == 0) refuse("{}: the input is empty: it holds no vectors", array.name);
    std::vector<std::string> names;
    for (const ArrayField& field : array.fields) names.push_back(field.name);
    if (names.front().empty() && !(options.column.empty() && options.id.empty())) {
      refuse("{}: --column and --id do not apply to an array whose columns have no names", array.name);
    }
    if (!options.id.empty()) id_ = require_column(names, options.id, array.name);
    if (options.column.empty() && std::ssize(names) != (id_ < 0 ? 1 : 2)) {
      refuse("{}: it holds {}; name the vectors with --column", array.name, shown(names));
    }
    field_ = options.column.empty() ? (id_ == 0 ? 1 : 0) : require_column(names, options.column, array.name);
    element_ = array.fields[field_].element;
    items_ = array.fields[field_].items;
    if (!element_.is_number()) refuse("{}: bit vectors in an array must be numbers; write strings as text", array.name);
  }

  std::int64_t items() const { return items_; }
  const Element& element() const { return element_; }

  // The first value outside [least, most] or with a fraction, in words; else empty.
  std::string find_outside(double least, double most) {
    std::string found;
    for_each_row([&](const Values& values, std::int64_t row, std::int64_t number) {
      if (element_.size == 1 && values.item_step == 1 && least == 0 && most == 1) {
        std::byte seen{};
        for (const std::byte value : std::span(values.at(row, 0), items_)) seen |= value;
        if (seen <= std::byte{1}) return true;
      }
      for (std::int64_t item = 0; item < items_ && found.empty(); ++item) {
        const double value = values.number(row, item);
        if (value >= least && value <= most && value == static_cast<int>(value)) continue;
        found = fmt::format("row {}: {}", number, values.text(row, item));
      }
      return found.empty();
    });
    return found;
  }

  BitRows read_bits() {
    return read_rows(items_, [&](const Values& values, std::int64_t row, std::uint64_t* words) {
      for (std::int64_t item = 0; item < items_; ++item) {
        const bool is_set = element_.size == 1 ? *values.at(row, item) != std::byte{} : values.number(row, item) != 0;
        words[item / 64] |= static_cast<std::uint64_t>(is_set) << (item % 64);
      }
    });
  }

  BitRows read_packed() {
    const std::int64_t size = element_.size;
    return read_rows(8 * size * items_, [&](const Values& values, std::int64_t row, std::uint64_t* words) {
      auto* const bytes = reinterpret_cast<std::byte*>(words);
      if (values.item_step == size && !element_.swapped) {
        std::memcpy(bytes, values.at(row, 0), size * items_);
      } else {
        for (std::int64_t item = 0; item < items_; ++item) {
          const std::uint64_t value = values.integer(row, item);
          std::memcpy(bytes + item * size, &value, size);
        }
      }
      std::transform(words, words + (size * items_ + 7) / 8, words, [](auto word) { return mirror_each_byte(word); });
    });
  }

  Labels read_ids() {
    Labels ids;
    if (id_ < 0) return ids;
    const ArrayField& field = array_.fields[id_];
    if (field.items != 1 || field.element.kind == Element::Kind::other) {
      refuse("{}: {} does not hold one id a row", array_.name, shown(field.name));
    }
    field_ = id_;
    for_each_row([&](const Values& values, std::int64_t row, std::int64_t) {
      ids.push_back(values.text(row, 0));
      return true;
    });
    return ids;
  }

 private:
  // Until `action` returns false.
  template <class Action>
  void for_each_row(Action action) {
    const std::int64_t block = array_.block_rows();
    for (std::int64_t first = 0; first < array_.rows; first += block) {
      const std::int64_t count = std::min(block, array_.rows - first);
      const Values values = array_.values(field_, first, count);
      for (std::int64_t row = 0; row < count; ++row) {
        if (!action(values, row, first + row)) return;
      }
    }
  }

  template <class Fill>
  BitRows read_rows(std::int64_t width, Fill fill) {
    if (width > kMaxInputWidth) {
      refuse("{}: a width of {} bits is past the limit of {}", array_.name, width, kMaxInputWidth);
    }
    BitRows bits{array_.rows, width};
    const std::int64_t step = bits.words_per_row();
    check_memory(8.0 * static_cast<double>(step) * static_cast<double>(bits.rows), array_.name);
    bits.words = Array(Type::u64, step * bits.rows);
    std::uint64_t* const words = bits.words.as<std::uint64_t>().data();
    for_each_row([&](const Values& values, std::int64_t row, std::int64_t number) {
      std::fill_n(words + number * step, step, 0);
      fill(values, row, words + number * step);
      return true;
    });
    return bits;
  }

  ArrayFile& array_;
  int field_ = 0;
  int id_ = -1;
  Element element_;
  std::int64_t items_ = 0;
};

}  // namespace

VectorFile read_vector_array(ArrayFile& array, const BitOptions& options, const Warn& warn) {
  if (options.format && options.format != BitFormat::bits && options.format != BitFormat::packed) {
    refuse("{}: an array is read as `bits` or `packed`; the other formats are text", array.name);
  }
  VectorArray vectors(array, options);
  const Element element = vectors.element();
  const bool must_be_packed = options.format ? options.format == BitFormat::packed : options.width > vectors.items();
  const std::string stray = must_be_packed ? "" : vectors.find_outside(0, 1);

  VectorFile file{array.name, must_be_packed || !stray.empty() ? BitFormat::packed : BitFormat::bits};
  if (!stray.empty() && (options.format || !element.is_integer())) {
    refuse("{}, {} is neither 0 nor 1", array.name, stray);
  }
  if (file.format == BitFormat::bits) {
    file.set.bits = vectors.read_bits();
  } else {
    if (!element.is_integer()) refuse("{}: packed bits must be integers", array.name);
    if (!options.format && vectors.items() > 1 && vectors.find_outside(-1, element.size == 1 ? 2 : 255).empty()) {
      warn(fmt::format("{}: the values are small, yet each is read as {} packed bits, since not all are 0 or 1 ({})",
                       array.name, 8 * element.size, stray.empty() ? "--bits says so" : stray));
    }
    file.set.bits = vectors.read_packed();
    file.integer_bytes = element.size;
  }
  file.set.ids = vectors.read_ids();
  file.is_flat = vectors.items() == 1;
  return file;
}

}  // namespace everypair::detail
