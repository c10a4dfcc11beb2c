// A formula as a functor's source, together with the terms that the host computes for it once.
#pragma once
#include <string>
#include <vector>

#include "everypair/formula/formula.hpp"
#include "everypair/formula/passes.hpp"
#include "everypair/kernels/sum/kernel.hpp"

namespace everypair::detail {

inline constexpr int kMostOperations = 5000;  // for each pair or row, derivatives included
inline constexpr std::size_t kMostDimensions = 256;
inline constexpr std::string_view kCudaHeader = "everypair/kernels/nvrtc/entry_points.hpp";

// The loops that a functor is compiled into. On a CPU those of `strips` serve both `eval` and `top`.
enum class KernelKind : std::uint8_t { sum, other_reductions, strips, eval, top };

// Nothing in it comes from the text of a formula, which only chooses among generated names and numbers.
struct KernelSource {
  std::string functor;  // defines `Functor`
  KernelKind kind = KernelKind::sum;
  bool reads_grid = false;       // and not columns; only NVRTC compiles for one alone
  std::string scaled_functor{};  // defines `scaled::Functor`, or is empty

  std::string_view header() const;

  // Defines `Functor` and `function(void* kernel)`, for a place inside everypair::detail.
  std::string definitions(const std::string& function) const;

  // For a C++ compiler, and for NVRTC.
  std::string text() const;
  std::string cuda_text() const;

  bool operator==(const KernelSource&) const = default;
};

// What a compiled KernelSource::definitions gives: it fills a SumKernel or a RowKernel.
using KernelMaker = void (*)(void* kernel);

struct Arithmetic {
  bool single = false;
  bool fast = false;
  bool as_typed = false;  // for data that regrouping would underflow or overflow: each operation as it stands

  Arithmetic typed() const { return {.single = single, .as_typed = true}; }
};

struct FormulaProgram {
  Arithmetic arithmetic;
  Graph graph;
  KernelSource source;
  int operations = 0;  // in its functor

  // What the functor reads, in its order. None of the first three is empty in a pair formula.
  NodeIds parameters;
  NodeIds terms_i;
  NodeIds terms_j;
  NodeIds inputs;  // leaves, in a formula of one row

  NodeIds results;         // what it gives; of a pair, to row i and row j for each channel, or kNoNode
  bool rows_only = false;  // row j receives nothing
  NodeId kept = kNoNode;   // whether a pair is within the cutoff
  std::vector<Requirement> required;
};

// What a free name stands for: a leaf, or Op::sqrt for r.
struct Meaning {
  Op op = Op::parameter;
  int index = 0;
};

struct RowRequest {
  std::vector<Meaning> meanings;  // of each free name
  std::vector<Meaning> gradient;  // by these
  Arithmetic arithmetic;
  std::vector<int> first_inputs;  // the functor reads these first, so that it can stand in for another
  KernelKind kind = KernelKind::strips;
  bool reads_grid = false;
};

FormulaProgram row_program(const Formula& formula, const RowRequest& request);

// What the functor gives row j.
enum class ToColumn : std::uint8_t { swapped, same, nothing };

// The parameters that --cutoff and --box add come first.
inline constexpr int kCutoffParameter = 0;                      // the least r2 that is left out; NaN for none
constexpr int box_parameter(int axis) { return 1 + 2 * axis; }  // the length and then its reciprocal; both 0 for none
constexpr int first_named_parameter(int dimensions) { return box_parameter(dimensions); }

struct PairRequest {
  std::vector<Meaning> meanings;
  int dimensions = 0;  // the first inputs are the position
  ToColumn to_column = ToColumn::swapped;
  bool box = false;
  bool cutoff = false;
  bool forces = false;
  std::vector<int> gradient;  // by these inputs
  Arithmetic arithmetic;
  KernelKind kind = KernelKind::sum;
  bool factor = true;  // may rely on the range of the data, and says how in FormulaProgram::required
};

FormulaProgram pair_program(const Formula& formula, const PairRequest& request);

// The nodes of the formula's outputs, in a graph that starts as a copy of its own.
NodeIds bound_outputs(Graph& graph, const Formula& formula, const std::vector<Meaning>& meanings);

}  // namespace everypair::detail
