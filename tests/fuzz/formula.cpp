// Any text is refused, or passes through the whole compiler short of C++.
#include "everypair/core/error.hpp"
#include "everypair/formula/describe.hpp"
#include "everypair/formula/pair_names.hpp"
#include "everypair/formula/terms.hpp"

namespace everypair::detail {
namespace {

void compile_as_pair(const Formula& formula, std::uint8_t choices) {
  const PairNames names = sort_pair_names(formula, {"x", "y"});
  const bool single_output = formula.outputs.size() == 1;
  const FormulaProgram program =
      pair_program(formula, {.meanings = names.meanings,
                             .dimensions = names.dimensions,
                             .to_column = static_cast<ToColumn>(choices % 3),
                             .box = (choices & 4U) != 0,
                             .cutoff = (choices & 8U) != 0,
                             .forces = single_output,
                             .gradient = std::vector<int>(single_output && (choices & 16U) != 0 ? 1 : 0,
                                                          static_cast<int>(names.inputs.size()) - 1),
                             .arithmetic = {.fast = (choices & 32U) != 0}});

  const std::size_t parameters = first_named_parameter(names.dimensions) + names.parameters.size();
  const std::vector<Array> inputs(names.inputs.size(), Array(std::vector<double>{-1, 0, 2}));
  const LeafValues values{std::vector<double>(parameters, 0.5), inputs, inputs};
  functor_of(program, values, Type::f64);
  meets_requirements(program, values);
  for (const NodeId term : program.terms_i) evaluate_term(program.graph, term, values, Type::f64);
  describe_program(program, names.inputs, std::vector<std::string>(parameters, "p"));
}

void compile_as_row(const Formula& formula, std::uint8_t choices) {
  RowRequest request{.arithmetic = {.fast = (choices & 32U) != 0}};
  for (int n = 0; n < std::ssize(formula.names); ++n)
    request.meanings.push_back({n % 3 == 2 ? Op::parameter : Op::input, n});
  request.gradient = request.meanings;
  row_program(formula, request);
}

}  // namespace
}  // namespace everypair::detail

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace everypair::detail;
  const std::string text(data, data + size);
  const auto choices = static_cast<std::uint8_t>(size);
  try {
    const Formula formula = parse_formula({text, "fuzz"});
    for (const FreeName& name : formula.names) suggestion(name.text, formula.defined);
    compile_as_pair(formula, choices);
    compile_as_row(formula, choices);
  } catch (const everypair::Error& error) {
    if (error.cause() != everypair::Error::Cause::bad_input) throw;
  }
  return 0;
}
