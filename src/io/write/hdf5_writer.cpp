// HDF5 results: a dataset for each column, the labels, and the totals.
#include "everypair/io/write/hdf5_writer.hpp"

#include <algorithm>

namespace everypair::detail {
namespace {

// Writes label_at(0), label_at(1) … as elements `first` onwards.
template <class LabelAt>
void write_strings(hid_t dataset, hid_t type, std::int64_t first, std::int64_t count, LabelAt label_at) {
  const std::size_t width = H5Tget_size(type);
  const auto piece = static_cast<std::int64_t>((1 << 20) / width + 1);
  std::string padded;
  for (std::int64_t done = 0; done < count; done += piece) {
    const std::int64_t size = std::min(piece, count - done);
    padded.assign(size * width, '\0');
    for (std::int64_t k = 0; k < size; ++k) label_at(done + k).copy(&padded[k * width], width);
    hdf5::write_elements(dataset, type, first + done, size, padded.data());
  }
}

std::vector<Hdf5Container::Dataset> result_datasets(const Shape& shape, const Presentation& presentation) {
  std::vector<std::string> names;
  for (const Field& field : shape.fields) {
    names.push_back(field.name);
    std::replace(names.back().begin(), names.back().end(), '/', '_');
  }
  names = distinct_names(std::move(names), {".", "ids", "query_ids", "provenance"});
  std::vector<Hdf5Container::Dataset> datasets;
  for (std::size_t k = 0; k < names.size(); ++k) {
    const Field& field = shape.fields[k];
    datasets.push_back({names[k], field.type, field.role == Role::value ? presentation.labels_of(field) : nullptr});
  }
  return datasets;
}

std::vector<std::int64_t> result_extents(const Shape& shape) {
  if (shape.layout != Layout::matrix && shape.layout != Layout::neighbours) return {shape.records};
  return {shape.width == 0 ? 0 : shape.records / shape.width, shape.width};
}

class Hdf5Result final : public Hdf5Container {
 public:
  Hdf5Result(const Shape& shape, const Presentation& presentation, Array totals)
      : Hdf5Container(result_datasets(shape, presentation), result_extents(shape)), totals_(std::move(totals)) {
    if (presentation.totals_only) return;
    if (!presentation.ids.empty()) labels_["ids"] = &presentation.ids;
    if (!presentation.query_ids.empty()) labels_["query_ids"] = &presentation.query_ids;
  }

 private:
  double other_bytes() const override {
    double bytes = 0;
    for (const auto& [name, labels] : labels_) bytes += static_cast<double>(labels->size() * longest_label(*labels));
    return bytes;
  }

  void add_at_start(hid_t file) const override {
    if (totals_.size() > 0) hdf5::write_attribute(file, "total", totals_);
    for (const auto& named : labels_) {
      const Labels& labels = *named.second;
      const hdf5::Handle type = hdf5::string_type(longest_label(labels));
      hdf5::Handle dataset = hdf5::create_dataset(file, named.first, type, {labels.size()});
      write_strings(dataset, type, 0, labels.size(), [&](std::int64_t row) { return labels[row]; });
      dataset.close();
    }
  }

  Array totals_;
  std::map<std::string, const Labels*> labels_;
};

}  // namespace

Hdf5Container::Hdf5Container(std::vector<Dataset> datasets, std::vector<std::int64_t> extents)
    : datasets_(std::move(datasets)), extents_(std::move(extents)) {
  for (const Dataset& dataset : datasets_) {
    types_.push_back(dataset.words ? hdf5::string_type(longest_label(*dataset.words))
                                   : hdf5::Handle(H5Tcopy(hdf5::native_type(dataset.type))));
  }
}

double Hdf5Container::bytes() const {
  double records = 1;
  for (const std::int64_t extent : extents_) records *= static_cast<double>(extent);
  double bytes = hdf5::kFileOverhead + other_bytes();
  for (const hdf5::Handle& type : types_) {
    bytes += hdf5::kItemOverhead + records * static_cast<double>(H5Tget_size(type));
  }
  return bytes;
}

std::vector<ByteRange> Hdf5Container::frame(const std::string& path, const File& /*file*/) {
  hdf5::Handle file = hdf5::create_file(path);
  std::vector<ByteRange> ranges;
  for (std::size_t k = 0; k < datasets_.size(); ++k) {
    const hdf5::Handle dataset = hdf5::create_dataset(file, datasets_[k].name, types_[k], extents_);
    const auto bytes = static_cast<std::int64_t>(H5Dget_storage_size(dataset));
    if (bytes > 0) ranges.push_back({static_cast<std::int64_t>(H5Dget_offset(dataset)), bytes});
  }
  add_at_start(file);
  file.close();
  return ranges;
}

void Hdf5Container::open(const std::string& path, Ranks& ranks) {
  file_ = hdf5::open_to_write(path, ranks);
  for (const Dataset& dataset : datasets_) {
    open_datasets_.emplace_back(H5Dopen2(file_, dataset.name.c_str(), H5P_DEFAULT));
  }
}

void Hdf5Container::write(const Block& block, const File& /*file*/, const Witness& witness) {
  for (std::size_t k = 0; k < datasets_.size(); ++k) {
    const Array& column = block.columns[k];
    if (const Labels* words = datasets_[k].words) {
      const auto codes = column.as<std::int64_t>();
      write_strings(open_datasets_[k], types_[k], block.first, column.size(),
                    [&](std::int64_t record) { return (*words)[codes[record]]; });
    } else {
      const auto offset = H5Dget_offset(open_datasets_[k]) + block.first * size_of(column.type());
      witness(static_cast<std::int64_t>(offset), column.bytes(), [&] {
        hdf5::write_elements(open_datasets_[k], types_[k], block.first, column.size(), column.bytes().data());
      });
    }
  }
}

void Hdf5Container::flush() { hdf5::check(H5Fflush(file_, H5F_SCOPE_LOCAL)); }

void Hdf5Container::close() {
  open_datasets_.clear();
  file_.close();
}

void Hdf5Container::finish(const std::string& path, const Provenance& provenance) {
  hdf5::Handle file = hdf5::open_to_write(path, Ranks());
  add_at_end(file);
  hdf5::write_provenance(file, provenance);
  file.close();
}

std::unique_ptr<Container> make_hdf5_container(const Shape& shape, const Presentation& presentation,
                                               const Array& totals) {
  return std::make_unique<Hdf5Result>(shape, presentation, totals);
}

}  // namespace everypair::detail
