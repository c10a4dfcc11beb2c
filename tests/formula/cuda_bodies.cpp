// NVRTC compiles every kind of kernel, which needs no GPU. scripts/cross-compile runs this.
#include <fmt/format.h>

#include "everypair/formula/pair_names.hpp"
#include "everypair/formula/toolchain.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

std::string ptx_of(const KernelSource& source) {
  const char* const library = std::getenv("EVERYPAIR_TEST_NVRTC");
  REQUIRE(library != nullptr);
  const std::string image = compile_for_cuda(source, read_cuda_headers(kToolchain.build_headers), library, "90");
  const std::size_t end = image.find('\0');
  CHECK(image.substr(end + 1, 4) == "\177ELF");
  return image.substr(0, end);
}

bool holds(const std::string& ptx, const char* text) { return ptx.find(text) != std::string::npos; }

TEST_CASE("NVRTC compiles the tiles of a sum", "[.nvrtc]") {
  const Formula formula = parse_formula({"q_j*exp(-r2/h)/r", "test"});
  for (const bool single : {false, true}) {
    const PairRequest request{.meanings = sort_pair_names(formula, {"x", "y"}).meanings,
                              .dimensions = 2,
                              .box = !single,
                              .cutoff = !single,
                              .arithmetic = {.single = single, .fast = single},
                              .kind = single ? KernelKind::sum : KernelKind::other_reductions};
    const std::string ptx = ptx_of(pair_program(formula, request).source);
    CHECK(holds(ptx, ".entry run("));
    CHECK(holds(ptx, ".entry list("));
    CHECK(holds(ptx, ".entry near(") == request.cutoff);
    CHECK(holds(ptx, single ? "ex2.approx.ftz.f32" : "rsqrt.approx.ftz.f64"));
  }
}

TEST_CASE("NVRTC compiles the loops of a product", "[.nvrtc]") {
  const Formula formula = parse_formula({"q_j*exp(-r2) + dot", "test"});
  const PairRequest request{
      .meanings = sort_pair_names(formula, {"x", "y"}).meanings, .dimensions = 2, .loops_over_axes = true};
  const std::string ptx = ptx_of(pair_program(formula, request).source);
  CHECK(holds(ptx, ".entry run("));
  CHECK(holds(ptx, ".entry list("));
}

TEST_CASE("NVRTC compiles both products for tensor cores", "[.nvrtc]") {
  const Formula formula = parse_formula({"q_j*exp(-r2)", "test"});
  for (const bool single : {false, true}) {
    const PairRequest request{.meanings = sort_pair_names(formula, {"x", "y"}).meanings,
                              .dimensions = 2,
                              .to_column = ToColumn::nothing,
                              .arithmetic = {.single = single},
                              .weights = {2},
                              .loops_over_axes = true,
                              .loops_over_weights = true,
                              .on_tensor_cores = true};
    const std::string ptx = ptx_of(pair_program(formula, request).source);
    CHECK(holds(ptx, single ? ".f32.f16.f16.f32" : ".f64.f64.f64.f64"));
    CHECK(holds(ptx, ".f32.tf32.tf32.f32") == single);
  }
}

TEST_CASE("NVRTC compiles every function, for eval and top", "[.nvrtc]") {
  std::string text = "hypot(x, 2) + pow(x, 0.3) + atan2(x, 2) + min(x, 2) + max(x, 2) + mod(x, 2) + where(x < 1, x, 2)";
  for (const char* name : {"exp",  "expm1", "log",  "log1p",  "log2", "log10", "sqrt", "rsqrt", "cbrt", "sin",
                           "cos",  "tan",   "asin", "acos",   "atan", "sinh",  "cosh", "tanh",  "sinc", "erf",
                           "erfc", "abs",   "ceil", "lgamma", "sign", "floor", "step", "round"}) {
    text += fmt::format(" + {}(x)", name);
  }
  const auto ptx_for = [](const std::string& typed, bool single, KernelKind kind, bool reads_grid) {
    const RowRequest request{
        .meanings = {{Op::input, 0}}, .arithmetic = {.single = single}, .kind = kind, .reads_grid = reads_grid};
    return ptx_of(row_program(parse_formula({typed, "test"}), request).source);
  };
  CHECK(holds(ptx_for(text, false, KernelKind::eval, false), "st.global.f64"));
  CHECK(holds(ptx_for(text, true, KernelKind::eval, true), "st.global.f32"));
  CHECK(holds(ptx_for("x*x", true, KernelKind::top, false), "atom.global.add.u64"));
  CHECK(holds(ptx_for("x*x", false, KernelKind::top, true), "atom.global.add.u64"));
}

}  // namespace
}  // namespace everypair::detail
