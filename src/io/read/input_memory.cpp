// A mapping keeps its watch alive.
#include "everypair/io/read/input_memory.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>

#include "everypair/core/fail.hpp"
#include "everypair/io/input_watch.hpp"

namespace everypair::detail {

Array map_file(const std::string& path) {
  struct Mapped {
    Array bytes;
    std::optional<InputWatch> watch;
  };
  const auto mapped = std::make_shared<Mapped>();
  InputWatch& watch = mapped->watch.emplace(path);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) refuse("{}: cannot read it: {}", path, std::strerror(errno));
  if (status.st_size == 0) return {};
  mapped->bytes = map_descriptor(fileno(file.get()), status.st_size, PROT_READ);
  watch.guard(mapped->bytes.bytes());
  return Array::borrow(mapped->bytes.as<const std::uint8_t>().data(), status.st_size, mapped);
}

void check_memory(double bytes, const std::string& file) {
  constexpr double kGiB = 1 << 30;
  static const double memory =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (bytes > memory) {
    refuse("{}: reading it takes {:.1f} GiB of memory, and this machine has {:.1f}", file, bytes / kGiB, memory / kGiB);
  }
}

}  // namespace everypair::detail
