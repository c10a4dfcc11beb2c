// Lists of row numbers in text.
#include "readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace everypair::detail;
  const std::string bytes(data, data + size);
  fuzz::read_as_list(fuzz::as_file(bytes), size);
  return 0;
}
