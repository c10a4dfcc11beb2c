// Run by the build: writes the kernels of the built-ins into shards that compile side by side, and their index, which
// also holds the headers for NVRTC.
//   generate_builtins INCLUDE_FOLDER OUTPUT_FOLDER SHARDS
#include <fmt/format.h>

#include "everypair/formula/builtins.hpp"
#include "everypair/formula/toolchain.hpp"

namespace everypair::detail {
namespace {

// An untouched file is not compiled again.
void write_if_changed(const std::filesystem::path& path, const std::string& body) {
  const std::string content = "// Generated from src/formula/builtins.cpp.\n" + body;
  if (file_content(path) != content) write_content(path, content);
}

void generate_builtins(const std::filesystem::path& include, const std::filesystem::path& output, int shard_count) {
  const std::vector<KernelSource> sources = prebuilt_sources();
  std::vector<std::string> shards(shard_count, fmt::format("#include \"{}\"\n", sources.front().header()));
  std::string declarations;
  std::string entries;
  for (std::size_t n = 0; n < sources.size(); ++n) {
    shards[n % shards.size()] +=
        fmt::format("\nnamespace everypair::detail::builtin_{} {{\n{}}}\n", n, sources[n].definitions("void make"));
    declarations += fmt::format("namespace builtin_{} {{ void make(void*); }}\n", n);
    entries += fmt::format("      {{{:#018x}U, &builtin_{}::make}},\n", text_checksum(sources[n].text()), n);
  }
  for (int n = 0; n < shard_count; ++n) write_if_changed(output / fmt::format("builtins_{}.cpp", n + 1), shards[n]);
  std::string headers;
  for (const auto& [name, text] : kToolchain.uses_nvrtc ? read_cuda_headers(include) : std::vector<HeaderText>{}) {
    headers += fmt::format("{{{:?}, {:?}}},\n", name, text);
  }
  write_if_changed(output / "builtins_index.cpp",
                   fmt::format("#include \"everypair/formula/toolchain.hpp\"\n\nnamespace everypair::detail {{\n\n{}\n"
                               "static std::vector<HeaderText> cuda_headers() {{ return {{\n{}}}; }}\n\n"
                               "Prebuilt prebuilt() {{\n  static const PrebuiltKernel kernels[] = {{\n{}  }};\n"
                               "  return {{{:#018x}U, kernels, &cuda_headers}};\n}}\n\n}}\n",
                               declarations, headers, entries, headers_checksum(include)));
}

}  // namespace
}  // namespace everypair::detail

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: generate_builtins INCLUDE_FOLDER OUTPUT_FOLDER SHARDS");
  everypair::detail::generate_builtins(argv[1], argv[2], std::stoi(argv[3]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
