// Compiled formulas, kept as shared libraries or as NVRTC's images in a folder that is private to the user. Any number
// of processes may share it: an entry appears whole and ends with a checksum, so one that is damaged counts as missing.
#pragma once
#include <filesystem>
#include <optional>

#include "everypair/formula/toolchain.hpp"

namespace everypair::detail {

class KernelCache {
 public:
  // In EVERYPAIR_CACHE, else the XDG cache. Refuses a folder that others own or can write, for its files are run.
  // `include` is a folder in which to look for the headers first.
  explicit KernelCache(const Prebuilt& built, std::filesystem::path include = {});

  // Whether the environment names a folder, and whether that is there.
  static bool is_named();
  static bool exists();

  const std::filesystem::path& folder() const { return folder_; }
  bool holds(const KernelSource& source) const { return read(source).has_value(); }
  std::optional<std::string> read(const KernelSource& source) const;

  // Removes what runs that were killed while compiling have left. Needs no locks.
  void remove_leftovers() const;

  // Compiles the kernel, unless another process does so first.
  void add(const KernelSource& source) const;

  // Of a shared library, which stays loaded until the process ends.
  KernelMaker load(const KernelSource& source) const;

 private:
  std::filesystem::path entry_of(const KernelSource& source) const;

  Prebuilt built_;
  std::filesystem::path include_;
  std::filesystem::path folder_;
};

}  // namespace everypair::detail
