// A flat array, on the host or the device, whose element type is known at run time.
#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace everypair::detail {

enum class Type : std::uint8_t { u8, u16, u32, u64, i32, i64, f32, f64 };

template <class T>
constexpr Type type_of() {
  using U = std::remove_const_t<T>;
  static_assert(std::is_arithmetic_v<U> && (std::is_unsigned_v<U> || sizeof(U) >= 4) && sizeof(U) <= 8);
  if (std::is_floating_point_v<U>) return sizeof(U) == 4 ? Type::f32 : Type::f64;
  if (std::is_signed_v<U>) return sizeof(U) == 4 ? Type::i32 : Type::i64;
  if (sizeof(U) <= 2) return sizeof(U) == 1 ? Type::u8 : Type::u16;
  return sizeof(U) == 4 ? Type::u32 : Type::u64;
}

// Calls `action` with a zero of the C++ type that `type` stands for.
template <class Action>
decltype(auto) with_type(Type type, Action&& action) {
  switch (type) {
    case Type::u8: return action(std::uint8_t{});
    case Type::u16: return action(std::uint16_t{});
    case Type::u32: return action(std::uint32_t{});
    case Type::u64: return action(std::uint64_t{});
    case Type::i32: return action(std::int32_t{});
    case Type::i64: return action(std::int64_t{});
    case Type::f32: return action(float{});
    default: return action(double{});
  }
}

std::size_t size_of(Type type);

// Asks for huge pages behind a large block that is yet to be touched: small ones fault more slowly than text is parsed.
void advise_huge_pages(const void* start, std::size_t bytes);

// A CPU build tells the two apart as well, so that its tests find code that would read a GPU's memory from the host.
enum class Place : std::uint8_t { host, device };

// Copies share their elements, as Views do.
class Array {
 public:
  Array() = default;

  // On the host. The elements start with no particular value, aligned to 64 bytes.
  Array(Type type, std::int64_t size);

  Array(Type type, std::int64_t size, std::shared_ptr<void> data, Place place)
      : type_(type), place_(place), size_(size), data_(std::move(data)) {}

  template <class T>
  explicit Array(std::vector<T> values) : type_(type_of<T>()), size_(static_cast<std::int64_t>(values.size())) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(values));
    data_ = std::shared_ptr<void>(owner, owner->data());
  }

  // Refers to memory that `owner` keeps alive; with no owner, the caller does.
  template <class T>
  static Array borrow(const T* data, std::int64_t size, const std::shared_ptr<void>& owner = {},
                      Place place = Place::host) {
    return {type_of<T>(), size, std::shared_ptr<void>(owner, const_cast<T*>(data)), place};
  }

  template <class T>
  static Array scalar(T value) {
    return Array(std::vector<T>{value});
  }

  static Array text(std::string_view text) { return Array(std::vector<std::uint8_t>(text.begin(), text.end())); }

  Type type() const { return type_; }
  std::int64_t size() const { return size_; }
  Place place() const { return place_; }
  Array slice(std::int64_t first, std::int64_t count) const;

  // For memory that serves as either.
  Array taken_as(Place place) const { return {type_, size_, data_, place}; }

  // For kernels and copies. `data_if` is null where the elements have another type.
  void* data() const { return data_.get(); }
  template <class T>
  T* data_if() const {
    return type_ == type_of<T>() ? static_cast<T*>(data()) : nullptr;
  }

  // The rest is for arrays on the host.
  std::span<std::byte> bytes() const;

  // Throws Error where T is not the element type, as may happen with a damaged file.
  template <class T>
  std::span<T> as() const {
    expect(type_of<T>());
    return {static_cast<T*>(data_.get()), static_cast<std::size_t>(size_)};
  }

  std::string_view as_text() const;

 private:
  void expect(Type type) const;

  Type type_ = Type::u8;
  Place place_ = Place::host;
  std::int64_t size_ = 0;
  std::shared_ptr<void> data_;
};

}  // namespace everypair::detail
