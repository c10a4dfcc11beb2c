// A pair functor compiled into the loops that run it, with its type erased. make_kernel.hpp makes one.
#pragma once
#include <cstdint>

#include "everypair/kernels/portability.hpp"

namespace everypair {

// How a row combines what it receives.
enum class Reduce : std::uint8_t { sum, min, max, logsumexp };

namespace detail {

struct TileWork;
struct ListWork;
struct NearWork;
struct SplitWork;

// Which tile loops to compile: that for sums, that for the other reductions, or both.
enum class Loops : std::uint8_t { sum, others, all };

// What a formula's functor is compiled into: the grid's loops, those and the loop over near pairs, or those of
// products, without tensor cores or with them.
enum class PairLoops : std::uint8_t { grid, cutoff, products, tensor_products };

// Rows are stored in blocks. A block holds each row's first packet of terms, then each row's second, and so on.
struct TermLayout {
  int block = 1;   // rows
  int packet = 1;  // terms

  EVERYPAIR_FUNCTION constexpr int padded(int terms) const { return (terms + packet - 1) / packet * packet; }
  EVERYPAIR_FUNCTION constexpr std::uint64_t place(std::uint64_t row, int term, int terms) const {
    return (row / block * padded(terms) + term / packet * packet) * block + row % block * packet + term % packet;
  }
};

// Plain data, so that it can cross from a plugin. The functor itself comes with the work, as bytes.
struct SumKernel {
  // Does the items from `first` to `end`: tiles of a batch, listed pairs, or segments of near pairs.
  template <class Work>
  using Loop = void (*)(const Work& work, std::int64_t first, std::int64_t end);

  const char* name = "";
  int real_bytes = 0;
  int functor_bytes = 0;
  int row_terms = 0;
  int column_terms = 0;
  int channels = 0;
  bool gives_columns = true;

  bool launches = false;  // the loops start Kokkos kernels; if not, the caller spreads the items over threads
  TermLayout layout;

  Loop<TileWork> sum_tiles = nullptr;
  Loop<TileWork> other_tiles = nullptr;
  Loop<ListWork> list = nullptr;
  Loop<NearWork> near = nullptr;  // only where the functor has a cutoff
  const void* code = nullptr;     // for loops that serve any functor: the compiled one

  void (*split)(const SplitWork& work) = nullptr;  // only for tensor cores: makes their operands
};

}  // namespace detail
}  // namespace everypair
