// Reads bit vectors from .npy or HDF5: a bit a value, or packed into integers.
#include <algorithm>
#include <cstring>
#include <utility>

#include "everypair/core/growing_array.hpp"
#include "everypair/io/input_limits.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/character_words.hpp"
#include "everypair/io/read/input_memory.hpp"
#include "everypair/io/read/packed_check.hpp"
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
    if (!options.skip_same.empty()) {
      if (names.front().empty()) refuse_group_column(array.name, options, "its columns have no names");
      group_ = find_column(names, options.skip_same, array.name);
      if (group_ < 0) refuse_group_column(array.name, options, "it holds " + shown(names));
    }
    if (names.front().empty() && !(options.column.empty() && options.id.empty())) {
      refuse("{}: --column and --id do not apply to an array whose columns have no names", array.name);
    }
    if (!options.id.empty()) id_ = require_column(names, options.id, array.name);
    if (!options.prefer.empty()) {
      if (names.front().empty()) refuse("--prefer: the columns of {} have no names", array.name);
      preference_ = require_column(names, options.prefer, array.name);
    }
    std::vector<int> others;
    for (int field = 0; field < std::ssize(names); ++field) {
      if (field != id_ && field != group_ && field != preference_) others.push_back(field);
    }
    if (options.column.empty() && others.size() != 1) {
      refuse("{}: it holds {}; name the vectors with --column", array.name, shown(names));
    }
    field_ = options.column.empty() ? others.front() : require_column(names, options.column, array.name);
    element_ = array.fields[field_].element;
    items_ = array.fields[field_].items;
    if (!element_.is_number()) refuse("{}: bit vectors in an array must be numbers; write strings as text", array.name);
  }

  std::int64_t items() const { return items_; }
  const Element& element() const { return element_; }

  // The first value that is neither 1 nor `zero`, in words; else empty.
  std::string find_stray(double zero) {
    std::string found;
    for_each_row([&](const Values& values, std::int64_t row, std::int64_t number) {
      if (element_.size == 1 && values.item_step == 1 && zero == 0) {
        std::uint64_t seen = 0;
        std::int64_t item = 0;
        for (; item + 8 <= items_; item += 8) seen |= eight_characters(values.at(row, item));
        for (; item < items_; ++item) seen |= std::to_integer<std::uint64_t>(*values.at(row, item));
        if ((seen & ~kEachByte) == 0) return true;
      }
      for (std::int64_t item = 0; item < items_ && found.empty(); ++item) {
        const double value = values.number(row, item);
        if (value == zero || value == 1) continue;
        found = fmt::format("row {}: {}", number, values.text(row, item));
      }
      return found.empty();
    });
    return found;
  }

  bool holds_a_one() {
    bool found = false;
    for_each_row([&](const Values& values, std::int64_t row, std::int64_t) {
      for (std::int64_t item = 0; item < items_ && !found; ++item) found = values.number(row, item) == 1;
      return !found;
    });
    return found;
  }

  // By the first values alone, since a file that is searched in place is not read as a whole.
  bool looks_like_numbers() {
    constexpr std::int64_t kValues = std::int64_t{1} << 15;
    const std::int64_t items = std::min(items_, kValues / 8);
    const std::int64_t rows = std::min({array_.rows, array_.block_rows(), kValues / items});
    return items > 1 && favours_low_bits(array_.values(field_, 0, rows), rows, items);
  }

  // Every value must be 0 or 1, or with `are_signs`, -1 or 1.
  BitRows read_bits(bool are_signs) {
    return read_blocks(items_, [&](const Values& values, std::span<std::uint64_t> block, std::int64_t step) {
      std::ranges::fill(block, 0);
      const std::int64_t octets = element_.size == 1 && values.item_step == 1 && !are_signs ? items_ / 8 : 0;
      for (std::int64_t row = 0; row * step < std::ssize(block); ++row) {
        std::uint64_t* const words = &block[row * step];
        const std::byte* const first = values.at(row, 0);
        for (std::int64_t octet = 0; octet < octets; ++octet) {
          reinterpret_cast<std::uint8_t*>(words)[octet] = pack_eight_bits(eight_characters(first + 8 * octet));
        }
        for (std::int64_t item = 8 * octets; item < items_; ++item) {
          const bool is_set = element_.size == 1 ? *values.at(row, item) == std::byte{1} : values.number(row, item) > 0;
          words[item / 64] |= static_cast<std::uint64_t>(is_set) << (item % 64);
        }
      }
    });
  }

  BitRows read_packed() {
    const std::int64_t width = 8 * element_.size * items_;
    return read_blocks(width, [&](const Values& values, std::span<std::uint64_t> block, std::int64_t step) {
      if (lies_as_words(values)) return mirror_words(values.data, block);
      std::ranges::fill(block, 0);
      for (std::int64_t row = 0; row * step < std::ssize(block); ++row) copy_row(values, row, &block[row * step]);
      mirror_words(block.data(), block);
    });
  }

  std::optional<BitRows> borrow_packed(const std::shared_ptr<void>& owner) {
    BitRows bits{array_.rows, 8 * element_.size * items_};
    if (!array_.is_mapped() || bits.width > kMaxInputWidth) return std::nullopt;
    const Values values = array_.values(field_, 0, bits.rows);
    if (!lies_as_words(values) || reinterpret_cast<std::uintptr_t>(values.data) % alignof(std::max_align_t) != 0) {
      return std::nullopt;
    }
    bits.words =
        Array::borrow(reinterpret_cast<const std::uint64_t*>(values.data), bits.rows * bits.words_per_row(), owner);
    return bits;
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

  void read_groups(RowGroups& groups) {
    if (group_ >= 0) groups.add_field(array_, group_);
    if (preference_ >= 0) groups.add_preferences(array_, preference_);
  }

 private:
  bool lies_as_words(const Values& values) const {
    const std::int64_t bytes = element_.size * items_;
    return bytes % 8 == 0 && values.row_step == bytes && lies_in_order(values);
  }

  bool lies_in_order(const Values& values) const { return values.item_step == element_.size && !element_.swapped; }

  void copy_row(const Values& values, std::int64_t row, void* to) const {
    const std::int64_t size = element_.size;
    if (lies_in_order(values)) {
      std::memcpy(to, values.at(row, 0), size * items_);
      return;
    }
    for (std::int64_t item = 0; item < items_; ++item) {
      const std::uint64_t value = values.integer(row, item);
      std::memcpy(static_cast<std::byte*>(to) + item * size, &value, size);
    }
  }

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
  BitRows read_blocks(std::int64_t width, Fill fill) {
    if (width > kMaxInputWidth) {
      refuse("{}: a width of {} bits is past the limit of {}", array_.name, width, kMaxInputWidth);
    }
    BitRows bits{array_.rows, width};
    const std::int64_t step = bits.words_per_row();
    check_memory(8.0 * static_cast<double>(step) * static_cast<double>(bits.rows), array_.name);
    bits.words = Array(Type::u64, step * bits.rows);
    const std::int64_t block = array_.block_rows();
    for (std::int64_t first = 0; first < bits.rows; first += block) {
      const std::int64_t count = std::min(block, bits.rows - first);
      fill(array_.values(field_, first, count), bits.words.as<std::uint64_t>().subspan(first * step, count * step),
           step);
    }
    return bits;
  }

  ArrayFile& array_;
  int field_ = 0;
  int id_ = -1;
  int group_ = -1;
  int preference_ = -1;
  Element element_;
  std::int64_t items_ = 0;
};

}  // namespace

void mirror_words(const void* from, std::span<std::uint64_t> to) {
  const auto* const bytes = static_cast<const std::byte*>(from);
  std::size_t word = 0;
  for (; word + 2 <= to.size(); word += 2) {
    const TwoWords mirrored = mirror_each_byte(std::bit_cast<TwoWords>(sixteen_characters(bytes + 8 * word)));
    std::memcpy(&to[word], &mirrored, sizeof mirrored);
  }
  if (word < to.size()) to[word] = mirror_each_byte(eight_characters(bytes + 8 * word));
}

void copy_out(VectorFile& file) {
  Array& words = file.set.bits.words;
  if ((!file.is_in_place && !file.is_kept) || words.place() == Place::device) return;
  check_memory(static_cast<double>(words.bytes().size()), file.name);
  const Array stored = std::exchange(words, Array(Type::u64, words.size()));
  if (file.is_in_place) mirror_words(stored.bytes().data(), words.as<std::uint64_t>());
  if (file.is_kept) std::ranges::copy(stored.bytes(), words.bytes().begin());
  file.is_in_place = file.is_kept = false;
}

VectorFile read_vector_array(const std::shared_ptr<ArrayFile>& source, const BitOptions& options,
                             const VectorFile* input, RowGroups& groups, const Warn& warn) {
  ArrayFile& array = *source;
  if (options.format && options.format != BitFormat::bits && options.format != BitFormat::packed) {
    refuse("{}: an array is read as `bits` or `packed`; the other formats are text", array.name);
  }
  VectorArray vectors(array, options);
  const Element element = vectors.element();
  if (options.integers_need_format && !options.format && input == nullptr && element.is_integer() &&
      !element.is_truth) {
    refuse(
        "{}: with this metric an array of integers could be points or bits; pass --format packed, or --format bits for "
        "a bit a value; for points, pass --position all",
        array.name);
  }
  // A word a row at least, before all are looked at.
  if (options.format == BitFormat::bits) check_memory(8.0 * static_cast<double>(array.rows), array.name);
  const bool is_packed_as_input = input != nullptr && element.is_integer() && input->integer_bytes == element.size &&
                                  input->set.bits.width == 8 * element.size * vectors.items();
  const bool must_be_packed =
      options.format ? options.format == BitFormat::packed : options.width > vectors.items() || is_packed_as_input;
  std::string stray = must_be_packed ? "" : vectors.find_stray(0);
  // Nothing but -1 may be packed ones.
  const bool are_signs =
      !stray.empty() && vectors.find_stray(-1).empty() &&
      (options.format || !element.is_integer() ||
       (input != nullptr && input->format == BitFormat::bits && input->set.bits.width == vectors.items()) ||
       vectors.holds_a_one());
  if (are_signs) stray.clear();

  VectorFile file{array.name, must_be_packed || !stray.empty() ? BitFormat::packed : BitFormat::bits};
  if (!stray.empty() && (options.format || !element.is_integer())) {
    refuse("{}, {} is neither 0 nor 1", array.name, stray);
  }
  if (file.format == BitFormat::bits) {
    file.set.bits = vectors.read_bits(are_signs);
  } else {
    if (!element.is_integer()) refuse("{}: packed bits must be integers", array.name);
    if (!options.format && !is_packed_as_input && vectors.looks_like_numbers()) {
      warn(fmt::format(
          "{}: the values are small, as counts, alleles or MinHash values are, yet each is read as {} "
          "packed bits, since not all are 0 or 1 ({}); if they are packed, pass --format packed, and else "
          "--metric minmax for counts, --metric alleles, --metric minhash, or for points --metric euclidean",
          array.name, 8 * element.size, stray.empty() ? "--bits says so" : stray));
    }
    const std::optional<BitRows> in_place = vectors.borrow_packed(source);
    file.set.bits = in_place ? *in_place : vectors.read_packed();
    file.is_in_place = in_place.has_value();
    file.integer_bytes = element.size;
    file.is_signed = element.kind == Element::Kind::signed_integer;
  }
  file.set.ids = vectors.read_ids();
  vectors.read_groups(groups);
  file.is_flat = vectors.items() == 1;
  return file;
}

}  // namespace everypair::detail
