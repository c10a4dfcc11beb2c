// Records in an HDF5 file, one dataset a field: what results and parts share.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "everypair/io/write/container.hpp"
#include "everypair/io/write/hdf5_items.hpp"

namespace everypair::detail {

// The root alone makes the file's structure. The datasets are contiguous and have their places from the start, so ranks
// write numbers into them as plain bytes. MPI-IO would need file locks on NFS, which not every mount offers.
class Hdf5Container : public Container {
 public:
  struct Dataset {
    std::string name;
    Type type = Type::f64;
    const Labels* words = nullptr;  // stored in place of the numbers, by `finish`; for a result that one rank holds
  };

  // Every dataset has these `extents`.
  Hdf5Container(std::vector<Dataset> datasets, std::vector<std::int64_t> extents);

  double bytes() const override;
  std::vector<ByteRange> frame(const std::string& path, const File& file) override;
  void write(const Block& block, const Put& put) override;
  void finish(const std::string& path, const Provenance& provenance) override;

 private:
  // What else the file holds: from the start, and once the records are there.
  virtual double other_bytes() const = 0;
  virtual void add_at_start(hid_t /*file*/) const {}
  virtual void add_at_end(hid_t /*file*/) const {}

  std::vector<Dataset> datasets_;
  std::vector<std::int64_t> extents_;
  std::map<std::size_t, std::vector<std::int64_t>> word_numbers_;  // by dataset
};

}  // namespace everypair::detail
