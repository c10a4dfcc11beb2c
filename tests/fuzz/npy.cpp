// Arrays as every kind of input. The first line becomes the header, so that its length is mostly right.
#include "readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace everypair::detail;
  const std::string bytes(data, data + size);
  const std::size_t length = std::min(bytes.find('\n'), size);
  std::string file = "\x93NUMPY";
  if (!bytes.starts_with('!')) file += {1, 0, static_cast<char>(length % 256), static_cast<char>(length / 256)};
  const std::string path = fuzz::as_file(file + bytes.substr(bytes.starts_with('!') ? 1 : 0));
  for (std::size_t choices = size; choices < size + 4; ++choices) fuzz::read_as_table(path, 3 * choices);
  fuzz::read_as_list(path, size);
  fuzz::read_as_bits(path, {});
  fuzz::read_as_bits(path,
                     {.width = 1 + size % 70, .column = size % 2 == 0 ? "a" : "", .id = size % 4 == 0 ? "x" : ""});
  return 0;
}
