// Text whose format is guessed: PHYLIP, and what the signatures name.
#include "everypair/io/read/bridging.hpp"
#include "everypair/io/read/signatures.hpp"
#include "readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace everypair::detail;
  const std::string bytes(data, data + size);
  const std::string path = fuzz::as_file(bytes);
  BitOptions options{.all_sites = size % 4 == 0};
  if (size % 5 == 0) options.queries = path;
  fuzz::read_as_bits(path, options);
  fuzz::unless_refused([&](Ranks& alone) { find_bridge(read_bits(path, {}, alone).input, 1); });
  explain_foreign_format(path);
  return 0;
}
