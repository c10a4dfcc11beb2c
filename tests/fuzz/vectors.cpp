// Bit vectors in text, with the last line as --query or the second half as --queries.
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
  if (bytes.find("#2") != std::string::npos) options.column = "#2";
  if (bytes.find("#1") != std::string::npos) options.id = "#1";
  if (bytes.find("batch") != std::string::npos) options.skip_same = "batch";
  if (bytes.find("#3") != std::string::npos) options.skip_same = "#3";
  if (size % 13 == 0) options.groups = fuzz::as_file<2>(bytes);
  if (size % 11 < 2) options.text.has_header = size % 11 == 0;
  if (size % 4 == 1 && !options.query) options.queries = fuzz::as_file<1>(bytes.substr(size / 2));
  fuzz::read_as_bits(fuzz::as_file(bytes), options);
  return 0;
}
