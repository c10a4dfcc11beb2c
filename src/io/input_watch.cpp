// Compares a file's size and time of change with those at the start, and catches SIGBUS in its mapping.
#include "everypair/io/input_watch.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>
#include <vector>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

std::vector<InputWatch*> watches;
std::string changed_path;  // of a watch that has ended
bool read_a_pipe = false;
struct sigaction earlier_bus_action;

}  // namespace

InputWatch::InputWatch(std::string path)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), O_PATH | O_CLOEXEC)), first_(stamp()) {
  watches.push_back(this);
  read_a_pipe |= first_ == Stamp();
}

InputWatch::~InputWatch() {
  if (has_changed()) changed_path = std::move(path_);
  std::erase(watches, this);
  if (descriptor_ >= 0) ::close(descriptor_);
}

// An NFS client would else answer from its cache, for up to a minute. Pipes change as they are read, and get no stamp.
InputWatch::Stamp InputWatch::stamp() const {
  struct statx status {};
  const bool known = ::statx(descriptor_, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status) == 0;
  if (!known || !S_ISREG(status.stx_mode)) return {};
  return {status.stx_size, status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec};
}

bool InputWatch::has_changed() const { return lost_a_page_ || stamp() != first_; }

void InputWatch::check_all() {
  std::string path = std::exchange(changed_path, {});
  for (const InputWatch* const watch : watches) {
    if (watch->has_changed()) path = watch->path_;
  }
  if (!path.empty()) fail("{} changed while it was read; run again once it is complete, or on a copy", path);
}

bool InputWatch::has_read_a_pipe() { return read_a_pipe; }

InputWatch* InputWatch::guard_of(const void* address) {
  const auto found = std::ranges::find_if(watches, [&](const InputWatch* watch) {
    return address >= watch->mapping_.data() && address < watch->mapping_.data() + watch->mapping_.size();
  });
  return found == watches.end() ? nullptr : *found;
}

bool InputWatch::is_mapped(const Array& array) { return guard_of(array.data()) != nullptr; }

bool InputWatch::replace_with_zeros(const void* address) {
  InputWatch* const watch = guard_of(address);
  if (watch == nullptr) return false;
  watch->lost_a_page_ = true;
  return ::mmap(const_cast<std::byte*>(watch->mapping_.data()), watch->mapping_.size(), PROT_READ,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}

void InputWatch::guard(std::span<const std::byte> mapping) {
  mapping_ = mapping;
  [[maybe_unused]] static const int installed = [] {
    struct sigaction action {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int signal, siginfo_t* fault, void* /*context*/) {
      if (fault->si_code > 0 && replace_with_zeros(fault->si_addr)) return;
      ::sigaction(signal, &earlier_bus_action, nullptr);
      std::raise(signal);
    };
    return ::sigaction(SIGBUS, &action, &earlier_bus_action);
  }();
}

}  // namespace everypair::detail
