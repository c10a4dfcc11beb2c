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

// Plain sums have functors of their own. One general functor, in accurate math, serves all the rest: its box and cutoff
// are parameters that may mean none. Checkpoints name the functor, so this choice must stay.
PairRequest as_builtin(PairRequest request) {
  if (request.to_column == ToColumn::nothing) request.to_column = ToColumn::same;
  if (request.box || request.cutoff || request.kind != KernelKind::sum) {
    request.box = request.cutoff = true;
    request.arithmetic.fast = false;
  }
  return request;
}

// Each takes a second or two to build, so these are only the plain sums that most users start with: of gravity and its
// forces, and of the Gaussian, whose forces are there for one set in accurate math.
std::vector<KernelSource> prebuilt_sources() {
  std::vector<KernelSource> sources;
  for (const std::string_view name : {"gravity", "gaussian"}) {
    const Formula formula = parse_formula({find_builtin(name)->formula, std::string(name)});
    const PairNames names = sort_pair_names(formula, {"x", "y", "z"});
    constexpr unsigned kChoices = 4;
    for (unsigned choices = 0; choices < 1U << kChoices; ++choices) {
      const auto chosen = [&](unsigned bit) { return (choices >> bit & 1U) != 0; };
      const PairRequest request{.meanings = names.meanings,
                                .dimensions = kBuiltinDimensions,
                                .to_column = chosen(0) ? ToColumn::same : ToColumn::swapped,
                                .forces = chosen(1),
                                .arithmetic = {.single = chosen(2), .fast = chosen(3)}};
      if (name == "gaussian" && request.forces && (chosen(0) || chosen(3))) continue;
      KernelSource source = pair_program(formula, request).source;
      if (std::ranges::find(sources, source) == sources.end()) sources.push_back(std::move(source));
    }
  }
  return sources;
}

}  // namespace everypair::detail
