// Defines the built-ins, and which of their kernels are compiled ahead.
#include "everypair/formula/builtins.hpp"

#include <algorithm>

#include "everypair/formula/pair_names.hpp"

namespace everypair::detail {

const std::vector<Builtin>& builtins() {
  static const std::vector<Builtin> all{
      {"product", "x_i*x_j", {}},
      {"gravity", "-G*m_i*m_j/sqrt(r2 + eps^2)", {{"G", 1}, {"eps", 0}, {"m", 1}}},
      {"coulomb", "k*q_i*q_j/r", {{"k", 1}, {"q", 1}}},
      {"yukawa", "k*q_i*q_j*exp(-r/length)/r", {{"k", 1}, {"q", 1}, {"length", 1}}},
      {"lennard-jones",
       "s = (sigma_i + sigma_j)/2; 4*sqrt(epsilon_i*epsilon_j)*((s/r)^12 - (s/r)^6)",
       {{"sigma", 1}, {"epsilon", 1}}},
      {"gaussian", "w_j*exp(-r2/(2*h^2))", {{"h", 1}, {"w", 1}}},
  };
  return all;
}

const Builtin* find_builtin(std::string_view name) {
  const auto found = std::ranges::find(builtins(), name, &Builtin::name);
  return found == builtins().end() ? nullptr : &*found;
}

// Plain sums have kernels of their own. One general kernel, in accurate math, serves all the rest: its box and cutoff
// are parameters that may mean none. The formula as typed is so rarely needed that one kernel serves it all, with
// forces that may be discarded.
PairRequest as_prebuilt(PairRequest request) {
  if (request.to_column == ToColumn::nothing) request.to_column = ToColumn::same;
  if (request.arithmetic.as_typed) {
    request.box = request.cutoff = request.forces = true;
    request.loops = Loops::all;
  } else if (request.box || request.cutoff || request.loops != Loops::sum) {
    request.box = request.cutoff = true;
    request.arithmetic.fast = false;
    request.loops = request.forces ? Loops::sum : Loops::all;
  }
  return request;
}

std::vector<KernelSource> prebuilt_sources() {
  std::vector<KernelSource> sources;
  for (const Builtin& builtin : builtins()) {
    const Formula formula = parse_formula({builtin.formula, builtin.name});
    const PairNames names = sort_pair_names(formula, {"x", "y", "z"});
    constexpr unsigned kChoices = 6;
    for (unsigned choices = 0; choices < 1U << kChoices; ++choices) {
      const auto chosen = [&](unsigned bit) { return (choices >> bit & 1U) != 0; };
      const PairRequest request{
          .meanings = names.meanings,
          .dimensions = kBuiltinDimensions,
          .to_column = chosen(0) ? ToColumn::same : ToColumn::swapped,
          .cutoff = chosen(1),
          .forces = chosen(2),
          .arithmetic = {.single = chosen(3), .fast = chosen(4) && !chosen(5), .as_typed = chosen(5)}};
      KernelSource source = pair_program(formula, as_prebuilt(request)).source;
      if (std::ranges::find(sources, source) == sources.end()) sources.push_back(std::move(source));
    }
  }
  return sources;
}

}  // namespace everypair::detail
