// Alignments, also as their own queries.
#include "readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace everypair::detail;
  const std::string bytes(data, data + size);
  const std::string path = fuzz::as_file(bytes);
  BitOptions options{.format = BitFormat::fasta, .all_sites = size % 2 == 0, .count_sites = size % 3 != 0};
  if (size % 5 == 0) options.queries = path;
  if (size % 5 == 1) options.query = "ACGTN";
  fuzz::read_as_bits(path, options);
  return 0;
}
