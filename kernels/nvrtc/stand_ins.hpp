// Stands in under NVRTC for every header in angle brackets, with the few names that the kernels take from them. The
// real <type_traits> alone would double the time to compile.
#pragma once

#ifndef __UINT64_TYPE__
#define __UINT32_TYPE__ unsigned
#define __UINT64_TYPE__ unsigned long
#endif

namespace std {

using uint8_t = unsigned char;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using int64_t = long;

using ::fmin;
using ::sqrt;
int bit_width(uint64_t number);  // only the host calls it

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class A>
inline constexpr bool is_same_v<A, A> = true;

// Of floating-point numbers.
template <class... Numbers>
using common_type_t = decltype((Numbers{} + ...));

}  // namespace std

namespace Kokkos {

inline std::uint64_t atomic_fetch_add(std::uint64_t* sum, std::uint64_t term) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(sum), term);
}
inline void atomic_add(std::uint64_t* sum, std::uint64_t term) { atomic_fetch_add(sum, term); }

}  // namespace Kokkos
