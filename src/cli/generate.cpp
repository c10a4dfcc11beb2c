// `generate`: random inputs.
#include "everypair/cli/run.hpp"
#include "everypair/cli/units.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/io/random_input.hpp"

namespace everypair::detail {
namespace {

void run_generate(Run& run) {
  constexpr std::int64_t kMostGeneratedRows = 100'000'000'000;
  constexpr std::int64_t kMostGeneratedBits = 1 << 24;
  const Arguments& arguments = run.arguments();
  const std::string& kind = arguments.required("KIND");
  if (kind != "bits" && kind != "points") refuse("generate makes `bits` or `points`, not '{}'", kind);
  if (kind == "points" && arguments.has("--bits")) refuse("--bits does not apply to points");
  arguments.required("-n");
  const std::int64_t width = arguments.integer("--bits", 1, kMostGeneratedBits).value_or(128);
  const RandomInput input{.path = arguments.text("-o").value_or(""),
                          .rows = arguments.integer("-n", 1, kMostGeneratedRows).value_or(0),
                          .seed = static_cast<std::uint64_t>(arguments.integer("--seed", 0).value_or(0)),
                          .provenance = run.provenance()};
  run.ranks().agree([&] {
    if (run.ranks().is_root()) kind == "bits" ? write_random_bits(input, width) : write_random_points(input);
  });
  run.note(kind == "bits" ? fmt::format("wrote {} of {}", counted(input.rows, "vector"), counted(width, "bit"))
                          : "wrote " + counted(input.rows, "point"));
}

}  // namespace

Command generate_command() {
  return {
      .name = "generate",
      .summary = "Write random bit vectors or points, the same on every platform.",
      .example = "everypair generate bits -n 100000 --bits 128 -o codes.txt",
      .options = {{"KIND", "", "bits, or points: uniform x, y, z and w in [0, 1), m in [0.5, 1.5) and q in [-1, 1)."},
                  {"-n", "N", "The number of rows."},
                  {"--bits", "B", "The width of the vectors (default 128)."},
                  {"--seed", "S", "Another seed gives other rows (default 0)."},
                  {"-o", "FILE", "Write .txt, .tsv, .csv, .npy or .h5; without it, text goes to standard output."}},
      .run = run_generate};
}

}  // namespace everypair::detail
