// A formula as a functor's source, together with the terms that the host computes for it once.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "everypair/formula/formula.hpp"
#include "everypair/formula/passes.hpp"
#include "everypair/kernels/sum/kernel.hpp"

namespace everypair::detail {

inline constexpr int kMostOperations = 5000;  // for each pair or row, derivatives included
inline constexpr std::size_t kMostDimensions = 65536;
inline constexpr int kMostUnrolled = 256;  // axes, or weights, that a functor spells out
inline constexpr std::string_view kCudaHeader = "everypair/kernels/nvrtc/entry_points.hpp";

// The loops that a functor is compiled into. On a CPU those of `strips` serve both `eval` and `top`.
enum class KernelKind : std::uint8_t { sum, other_reductions, strips, eval, top };

// Nothing in it comes from the text of a formula, which only chooses among generated names and numbers.
struct KernelSource {
  std::string functor;  // defines `Functor`
  KernelKind kind = KernelKind::sum;
  bool reads_grid = false;       // and not columns; only NVRTC compiles for one alone
  std::string scaled_functor{};  // defines `scaled::Functor`, or is empty
  PairLoops loops = PairLoops::grid;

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
  bool operator==(const Arithmetic&) const = default;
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
  NodeIds inputs;  // leaves, in a formula of one row; r2 and dot, in one of products

  NodeIds results;         // what it gives; of a pair, to row i and row j for each channel, or kNoNode
  bool rows_only = false;  // row j receives nothing
  int looped_axes = 0;     // that its kernel's loops give r2 and dot from
  NodeId kept = kNoNode;   // whether a pair is within the cutoff
  std::vector<Requirement> required;
};

// What a free name stands for: a leaf, Op::sqrt for r, or kDot over `index` axes.
struct Meaning {
  static constexpr Op kDot = Op::multiply;

  Op op = Op::parameter;
  int index = 0;

  bool operator==(const Meaning&) const = default;
};

// What a derivative is by: a parameter or an input. The rest is for pair formulas.
struct Variable {
  Meaning meaning;
  bool of_i = true;
  bool of_j = true;
  bool is_shared = false;  // all rows have one value, so its derivative is a total
  bool negated = false;

  bool operator==(const Variable&) const = default;
};

// A step of reverse-mode differentiation. It replaces a program's results by the gradient of their weighted sum.
struct Pullback {
  std::vector<std::optional<int>> weights;          // for each result, the input that holds each row's weight
  std::vector<std::optional<int>> total_weights{};  // for each result of a sum, the parameter that weighs its total
  std::vector<Variable> variables{};

  bool operator==(const Pullback&) const = default;
};

struct RowRequest {
  std::vector<Meaning> meanings;  // of each free name
  std::vector<Meaning> gradient;  // by these
  Arithmetic arithmetic;
  std::vector<int> first_inputs;  // the functor reads these first, so that it can stand in for another
  KernelKind kind = KernelKind::strips;
  bool reads_grid = false;
  std::vector<Pullback> pullbacks{};
};

FormulaProgram row_program(const Formula& formula, const RowRequest& request);

// What the functor gives row j.
enum class ToColumn : std::uint8_t { swapped, same, nothing };

// The parameters that --cutoff and --box add come first.
inline constexpr int kCutoffParameter = 0;                      // the least r2 that is left out; NaN for none
constexpr int box_parameter(int axis) { return 1 + 2 * axis; }  // the length and then its reciprocal; both 0 for none
constexpr int first_named_parameter(int dimensions) { return box_parameter(dimensions); }

// The inputs of a functor for products.
inline constexpr int kSquareInput = 0;
inline constexpr int kDotInput = 1;

// How the nearest image is found in a skewed cell: by rounding, which serves within a cutoff, or by then trying the
// neighbouring images too.
enum class Skew : std::uint8_t { none, rounded, searched };

// Makes a program give the derivatives of a sum's results in place of those results.
struct Backward {
  Reduce reduce = Reduce::sum;   // of that sum
  bool negates_columns = false;  // its row j receives -f(i, j)
  std::vector<int> results{};    // under other reductions than the sum, the input that holds each output's result
  bool counts_ties = false;      // under min and max, gives how many pairs attain each result, and takes no steps
  std::vector<Pullback> steps{};
  bool transposed = false;  // the last step is by the rows j of two sets, which the program takes as its rows i

  bool operator==(const Backward&) const = default;
};

// The channels are the outputs, the virial, the derivatives by parameters, the forces, and those by inputs.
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

  Skew skew = Skew::none;  // in place of the box
  int cell_parameter = 0;  // the first of `cell_parameters`
  bool virial = false;
  std::vector<int> parameter_gradient{};
  std::optional<Backward> backward{};

  // Products. A functor may spell out the axes and the weights, or leave either to the loops of its kernel.
  std::vector<int> weights{};  // the one output becomes that times each of these inputs of the other row
  bool loops_over_axes = false;
  bool loops_over_weights = false;
  bool on_tensor_cores = false;  // whose kernel may also have neither loop

  bool operator==(const PairRequest&) const = default;
};

FormulaProgram pair_program(const Formula& formula, const PairRequest& request);

// The nodes of the formula's outputs, in a graph that starts as a copy of its own.
NodeIds bound_outputs(Graph& graph, const Formula& formula, const std::vector<Meaning>& meanings);

}  // namespace everypair::detail
