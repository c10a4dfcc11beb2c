// Gives a library user's functor, which need not know its table's type, the form that the kernels take.
#pragma once
#include "everypair/kernels/sum/receiver.hpp"

namespace everypair::detail {

// The fuller form, which takes a receiver. The simple form returns f(i, j).
template <class User>
concept GivesShares = requires {
  User::kChannels;
};

template <class User>
concept Symmetric = User::kSymmetric;

// What the simple form gives to row j.
enum class ColumnShare : std::uint8_t { none, same, swapped };

template <class User>
constexpr int channels_of() {
  if constexpr (GivesShares<User>) return User::kChannels;
  return 1;
}

template <class User>
constexpr int outputs_of() {
  if constexpr (requires { User::kOutputs; }) return User::kOutputs;
  return channels_of<User>();
}

template <class User, class Number, int kRowColumns, int kInputColumns, ColumnShare kShare>
struct UserFunctor {
  using Real = Number;
  static constexpr int kRowTerms = kRowColumns;
  static constexpr int kColumnTerms = kInputColumns;
  static constexpr int kChannels = channels_of<User>();
  static constexpr int kOutputs = outputs_of<User>();
  static constexpr bool kRowsOnly = kShare == ColumnShare::none;

  User user;

  template <class T, class Out>
  EVERYPAIR_FUNCTION void operator()(const T* i, const T* j, Out out) const {
    if constexpr (GivesShares<User>) {
      user(i, j, out);
    } else {
      const T value = user(i, j);
      out.row(0, value);
      if constexpr (kShare == ColumnShare::same) out.column(0, value);
      if constexpr (kShare == ColumnShare::swapped) out.column(0, user(j, i));
    }
  }
};

}  // namespace everypair::detail
