// Bit vectors in text, with the last line as --query.
#include "readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace everypair::detail;
  const std::string bytes(data, data + size);
  BitOptions options;
  if (size % 3 == 0) options.format = static_cast<BitFormat>(size / 3 % 4);
  if (size % 5 == 0) options.query = bytes.substr(bytes.rfind('\n') + 1);
  if (size % 7 == 0) options.width = 1 + size % 70;
  if (bytes.find("fp") != std::string::npos) options.column = "fp";
  if (bytes.find("id") != std::string::npos) options.id = "id";
  fuzz::read_as_bits(fuzz::as_file(bytes), options);
  return 0;
}
