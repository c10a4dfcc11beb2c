// File formats in which every record has a place that is known beforehand, so that any rank can write any of them.
#pragma once
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "everypair/files/file.hpp"
#include "everypair/io/output.hpp"

namespace everypair::detail {

struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
};

// Lays bytes in one of the ranges that `frame` gave, at an offset from its start.
using Put = std::function<void(std::size_t range, std::int64_t offset, std::span<const std::byte> bytes)>;

class Container {
 public:
  virtual ~Container() = default;

  // The file's size, or a little more.
  virtual double bytes() const = 0;

  // On the root. Writes all that surrounds the records into an empty file, and returns where they will lie.
  virtual std::vector<ByteRange> frame(const std::string& path, const File& file) = 0;

  virtual void write(const Block& block, const Put& put) = 0;

  // On the root, once the file holds every rank's records.
  virtual void finish(const std::string& /*path*/, const Provenance& /*provenance*/) {}
};

// For a result whose number of records may be known only at the end.
using ContainerMaker = std::function<std::unique_ptr<Container>(std::int64_t records)>;

// `header`, then `size` bytes, which come as records of one u8 field.
std::unique_ptr<Container> make_text_container(std::string header, std::int64_t size);

// A plain array of the only field, or else a structured array.
std::unique_ptr<Container> make_npy_container(const Shape& shape, const Presentation& presentation, bool plain);

std::unique_ptr<Container> make_hdf5_container(const Shape& shape, const Presentation& presentation,
                                               const Array& totals);

// The names, with `_` added until each differs from the others and from those `taken`.
std::vector<std::string> distinct_names(std::vector<std::string> names, std::set<std::string> taken);

std::vector<Type> field_types(const Shape& shape);

// In bytes; at least 1.
std::size_t longest_label(const Labels& labels);

// Calls `action` with consecutive pieces of the block, of at most `records` each.
void for_each_piece(const Block& block, std::int64_t records, const std::function<void(const Block&)>& action);

}  // namespace everypair::detail
