// Each page of a shared file has one writer, which is what makes it safe on NFS.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "everypair/io/write/shared_file.hpp"
#include "everypair/mpi/communicator.hpp"
#include "io/write/written.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

namespace everypair::detail {

TEST_CASE("ranks but the root write only whole pages, and a sync brings the rest", "[mpi]") {
  const auto ranks = make_ranks(test_communicator(), 64);
  const SharedFolder folder(*ranks);
  const std::string path = folder / "shared";
  const std::int64_t page = ::sysconf(_SC_PAGESIZE);
  const std::int64_t size = 100 * page + 17;
  ranks->agree([&] {
    if (ranks->is_root()) File(path, O_WRONLY | O_CREAT, path).allocate(size);
  });

  std::mt19937 random(5);
  std::string whole(size, 0);
  for (char& byte : whole) byte = static_cast<char>(1 + random() % 255);
  SharedFile file(path, path, *ranks);
  std::vector<std::pair<std::int64_t, std::int64_t>> own;
  for (std::int64_t first = 0, count = 0; first < size; first += count) {
    count = std::min<std::int64_t>(size - first, 1 + random() % (random() % 2 == 0 ? 50 : 3 * page));
    if (static_cast<int>(random() % ranks->size()) == ranks->rank()) own.emplace_back(first, count);
  }
  const auto write_own = [&] {
    for (const auto& [first, count] : own) file.write_at(first, std::as_bytes(std::span(whole).subspan(first, count)));
  };

  ranks->agree([&] {
    if (!ranks->is_root()) write_own();
  });
  const std::string so_far = bytes_of(path);
  std::int64_t whole_pages = 0;
  for (std::int64_t first = 0; first < size; first += page) {
    const std::string one = so_far.substr(first, page);
    const bool is_written = one == whole.substr(first, page);
    CHECK((is_written || std::ranges::count(one, 0) == std::ssize(one)));
    whole_pages += is_written ? 1 : 0;
  }
  CHECK((whole_pages > 0) == (ranks->size() > 1));
  ranks->gather(0);

  if (ranks->is_root()) write_own();
  file.sync();
  CHECK(bytes_of(path) == whole);
}

}  // namespace everypair::detail
