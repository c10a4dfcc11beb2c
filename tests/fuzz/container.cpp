// Compressed files and .npz, as tables and as bits.
#include "readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace everypair::detail;
  const std::string bytes(data, data + size);
  const std::string path = fuzz::as_file(bytes, true);
  fuzz::read_as_table(size % 3 == 0 ? path + ":x" : path, size);
  fuzz::read_as_bits(path, {.column = size % 2 == 0 ? "x" : ""});
  return 0;
}
