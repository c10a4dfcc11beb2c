// XYZ and LAMMPS dumps, with each choice of a frame.
#include "readers.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace everypair::detail;
  const std::string bytes(data, data + size);
  TableOptions options{.counts_frames = size % 7 == 0};
  if (size % 11 != 0) options.frame = static_cast<std::int64_t>(size % 3) - 1;
  fuzz::read_as_table(fuzz::as_file(bytes), size, options);
  return 0;
}
