// HDF5's C interface with checked calls and handles that close themselves. HDF5 prints no errors of its own.
#pragma once
#include <hdf5.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "everypair/core/array.hpp"
#include "everypair/core/error.hpp"

namespace everypair::detail::hdf5 {

// What a failed call throws. It gives HDF5's reason but names no file, so catch it where the file is known.
struct Failure : Error {
  explicit Failure(const std::string& reason) : Error(reason, Cause::failure) {}
};

[[noreturn]] void throw_failure();

// Passes on what an HDF5 call returned, unless that is negative.
template <class Status>
Status check(Status status) {
  if (status < 0) throw_failure();
  return status;
}

// Owns an identifier of any kind, which it checks: `const Handle space(H5Dget_space(dataset));`
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

  // For what was written to, since closing may fail.
  void close() {
    if (id_ >= 0) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)));
  }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

// Without file locks, which many cluster file systems lack.
Handle file_access();

// Read-only, on this rank alone.
Handle open_file(const std::string& path);

hid_t native_type(Type type);

// Of a dataset; empty for a scalar.
std::vector<std::int64_t> extents(hid_t dataset);

// The names of a group's members, sorted.
std::vector<std::string> members(hid_t group);

}  // namespace everypair::detail::hdf5
