// NumPy's .npy: a plain array, or a structured one with labels as fixed-width Unicode.
#include <algorithm>
#include <bit>
#include <cstring>
#include <locale>

#include "everypair/core/fail.hpp"
#include "everypair/io/write/container.hpp"

namespace everypair::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

// A byte that is not UTF-8 becomes a lone surrogate, as with Python's `surrogateescape`, so nothing is lost.
void to_code_points(std::string_view text, std::u32string& points) {
  static const auto& utf8 = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  points.resize(text.size());
  const auto* from = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* const end = from + text.size();
  char32_t* to = points.data();
  while (from != end) {
    std::mbstate_t state{};
    utf8.in(state, from, end, from, to, points.data() + points.size(), to);
    if (from != end) *to++ = 0xdc00 + *from++;
  }
  points.resize(to - points.data());
}

std::string python_string(std::string_view text) {
  std::u32string points;
  to_code_points(text, points);
  std::string literal = "'";
  for (const char32_t point : points) {
    if (point >= ' ' && point <= '~' && point != '\'' && point != '\\') {
      literal += static_cast<char>(point);
    } else {
      literal += fmt::format("\\U{:08x}", static_cast<std::uint32_t>(point));
    }
  }
  return literal + '\'';
}

class NpyContainer final : public Container {
 public:
  NpyContainer(const Shape& shape, const Presentation& presentation, bool plain)
      : records_(shape.records), plain_(plain) {
    std::vector<std::string> names;
    for (const Field& field : shape.fields) {
      const Labels* labels = plain ? nullptr : presentation.labels_of(field);
      members_.push_back({labels, record_bytes_, labels ? 4 * longest_label(*labels) : size_of(field.type)});
      record_bytes_ += members_.back().bytes;
      names.push_back(field.name);
    }
    names = distinct_names(std::move(names), {});
    std::string form;
    for (std::size_t k = 0; k < names.size(); ++k) {
      const std::string code = type_code(members_[k], shape.fields[k].type);
      form += plain ? code : fmt::format("({}, {}), ", python_string(names[k]), code);
    }
    const std::string extents = shape.layout == Layout::matrix
                                    ? fmt::format("{}, {}", records_ / shape.width, shape.width)
                                    : fmt::format("{},", records_);
    set_header(fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}), }}",
                           plain ? form : fmt::format("[{}]", form), extents));
  }

  double bytes() const override {
    return static_cast<double>(header_.size()) + static_cast<double>(records_) * static_cast<double>(record_bytes_);
  }

  std::vector<ByteRange> frame(const std::string& /*path*/, const File& file) override {
    file.write_at(0, std::as_bytes(std::span(header_)));
    return {{std::ssize(header_), place_of(records_)}};
  }

  void write(const Block& block, const Put& put) override {
    if (plain_) return put(0, place_of(block.first), block.columns.front().bytes());
    for_each_piece(block, static_cast<std::int64_t>((1 << 19) / record_bytes_), [&](const Block& piece) {
      buffer_.resize(piece.count() * record_bytes_);
      for (std::size_t k = 0; k < members_.size(); ++k) interleave(members_[k], piece.columns[k]);
      put(0, place_of(piece.first), buffer_);
    });
  }

 private:
  struct Member {
    const Labels* labels;
    std::size_t offset;
    std::size_t bytes;
  };

  static std::string type_code(const Member& member, Type type) {
    if (member.labels != nullptr) return fmt::format("'<U{}'", member.bytes / 4);
    const char kind = with_type(type, []<class T>(T) {
      return std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
    });
    return fmt::format("'{}{}{}'", member.bytes == 1 ? '|' : '<', kind, member.bytes);
  }

  // Version 1 gives the header's length in two bytes, version 2 in four. The data starts at a multiple of 64.
  void set_header(std::string dictionary) {
    const std::size_t length_bytes = dictionary.size() < 65000 ? 2 : 4;
    dictionary.append(63 - (8 + length_bytes + dictionary.size()) % 64, ' ').push_back('\n');
    header_ = "\x93NUMPY";
    header_ += {static_cast<char>(length_bytes / 2), '\0'};
    for (std::size_t k = 0; k < length_bytes; ++k) header_ += static_cast<char>(dictionary.size() >> 8 * k);
    header_ += dictionary;
  }

  std::int64_t place_of(std::int64_t record) const { return record * static_cast<std::int64_t>(record_bytes_); }

  void interleave(const Member& member, const Array& column) {
    std::size_t at = member.offset;
    if (member.labels == nullptr) {
      return with_type(column.type(), [&]<class T>(T) {
        for (const T value : column.as<T>()) {
          std::memcpy(&buffer_[at], &value, sizeof value);
          at += record_bytes_;
        }
      });
    }
    std::u32string points;
    for (const std::int64_t row : column.as<std::int64_t>()) {
      to_code_points((*member.labels)[row], points);
      points.resize(member.bytes / 4);
      std::memcpy(&buffer_[at], points.data(), member.bytes);
      at += record_bytes_;
    }
  }

  std::int64_t records_;
  bool plain_;
  std::vector<Member> members_;
  std::size_t record_bytes_ = 0;
  std::string header_;
  std::vector<std::byte> buffer_;
};

}  // namespace

std::unique_ptr<Container> make_npy_container(const Shape& shape, const Presentation& presentation, bool plain) {
  return std::make_unique<NpyContainer>(shape, presentation, plain);
}

}  // namespace everypair::detail
