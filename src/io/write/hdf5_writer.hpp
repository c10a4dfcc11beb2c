// Records in an HDF5 file, one dataset a field: what results and parts share.
#pragma once
#include <string>
#include <vector>

#include "everypair/io/write/container.hpp"
#include "everypair/io/write/hdf5_items.hpp"

namespace everypair::detail {

// The root alone makes the file's structure. Ranks then only write into datasets that have their places, each on its
// own and without gaps.
class Hdf5Container : public Container {
 public:
  struct Dataset {
    std::string name;
    Type type = Type::f64;
    const Labels* words = nullptr;  // where set, these are stored in place of the numbers
  };

  // Every dataset has these `extents`.
  Hdf5Container(std::vector<Dataset> datasets, std::vector<std::int64_t> extents);

  double bytes() const override;
  std::vector<ByteRange> frame(const std::string& path, const File& file) override;
  void open(const std::string& path, Ranks& ranks) override;
  void write(const Block& block, const File& file, const Witness& witness) override;
  void flush() override;
  void close() override;
  void finish(const std::string& path, const Provenance& provenance) override;

 private:
  // What else the file holds: from the start, and once the records are there.
  virtual double other_bytes() const = 0;
  virtual void add_at_start(hid_t /*file*/) const {}
  virtual void add_at_end(hid_t /*file*/) const {}

  std::vector<Dataset> datasets_;
  std::vector<std::int64_t> extents_;
  std::vector<hdf5::Handle> types_;
  hdf5::Handle file_;
  std::vector<hdf5::Handle> open_datasets_;
};

}  // namespace everypair::detail
