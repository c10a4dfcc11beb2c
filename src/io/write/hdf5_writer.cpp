// HDF5 results: a dataset for each column, the labels, and the totals.
#include "everypair/io/write/hdf5_writer.hpp"

#include <algorithm>
#include <functional>

namespace everypair::detail {
namespace {

// How a dataset stores labels: padded to one length, unless a few long ones would make that many times larger.
class StoredLabels {
 public:
  explicit StoredLabels(const Labels& labels) : labels_(labels), width_(longest_label(labels)) {
    for (std::int64_t row = 0; row < labels.size(); ++row) unpadded_ += kHeapOverhead + labels[row].size();
    is_padded_ = width_ * labels.size() <= 4 * unpadded_;
  }

  hdf5::Handle type() const { return hdf5::string_type(is_padded_ ? width_ : H5T_VARIABLE); }

  // Exact for padded labels, and else for each label stored once.
  double bytes(std::int64_t count) const {
    return static_cast<double>(is_padded_ ? width_ * count : unpadded_ + kHeapOverhead * count);
  }

  // Element k of the dataset becomes the label of row_at(k).
  template <class RowAt>
  void write(hid_t dataset, std::int64_t count, RowAt row_at) const {
    const auto piece = static_cast<std::int64_t>((1 << 20) / width_ + 1);
    const std::size_t step = is_padded_ ? width_ : width_ + 1;
    std::string texts;
    std::vector<const char*> starts;
    for (std::int64_t done = 0; done < count; done += piece) {
      starts.resize(std::min(piece, count - done));
      texts.assign(starts.size() * step, '\0');
      for (std::size_t k = 0; k < starts.size(); ++k) {
        starts[k] = &texts[k * step];
        labels_[row_at(done + k)].copy(&texts[k * step], width_);
      }
      const void* const data = is_padded_ ? static_cast<const void*>(texts.data()) : starts.data();
      hdf5::write_elements(dataset, type(), done, std::ssize(starts), data);
    }
  }

 private:
  static constexpr std::size_t kHeapOverhead = 40;  // of a string of variable length

  const Labels& labels_;
  std::size_t width_;
  std::size_t unpadded_ = 0;
  bool is_padded_;
};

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
    for (std::size_t k = 0; k < shape.totals.size(); ++k) {
      const bool is_bare = std::ranges::count(shape.fields, shape.totals[k], &Field::name) == 0;
      if (is_bare) bare_totals_[shape.totals[k]] = totals_.slice(static_cast<std::int64_t>(k), 1);
    }
    totals_ = totals_.slice(0, totals_.size() - std::ssize(bare_totals_));
    if (!presentation.ids.empty()) labels_["ids"] = &presentation.ids;
    if (!presentation.query_ids.empty()) labels_["query_ids"] = &presentation.query_ids;
  }

 private:
  double other_bytes() const override {
    double bytes = 0;
    for (const auto& [name, labels] : labels_) bytes += StoredLabels(*labels).bytes(labels->size());
    return bytes;
  }

  void add_at_start(hid_t file) const override {
    if (totals_.size() > 0) hdf5::write_attribute(file, "total", totals_);
    for (const auto& [name, total] : bare_totals_) hdf5::write_attribute(file, name, total);
    for (const auto& [name, labels] : labels_) {
      const StoredLabels stored(*labels);
      hdf5::Handle dataset = hdf5::create_dataset(file, name, stored.type(), {labels->size()});
      stored.write(dataset, labels->size(), std::identity());
      dataset.close();
    }
  }

  Array totals_;  // of the first fields
  std::map<std::string, Array> bare_totals_;
  std::map<std::string, const Labels*> labels_;
};

}  // namespace

Hdf5Container::Hdf5Container(std::vector<Dataset> datasets, std::vector<std::int64_t> extents)
    : datasets_(std::move(datasets)), extents_(std::move(extents)) {}

double Hdf5Container::bytes() const {
  double records = 1;
  for (const std::int64_t extent : extents_) records *= static_cast<double>(extent);
  double bytes = hdf5::kFileOverhead + other_bytes();
  for (const Dataset& dataset : datasets_) {
    bytes += hdf5::kItemOverhead + (dataset.words ? StoredLabels(*dataset.words).bytes(extents_.front())
                                                  : records * static_cast<double>(size_of(dataset.type)));
  }
  return bytes;
}

std::vector<ByteRange> Hdf5Container::frame(const std::string& path, const File& /*file*/) {
  hdf5::Handle file = hdf5::create_file(path);
  std::vector<ByteRange> ranges;
  for (const auto& [name, type, words] : datasets_) {
    const hdf5::Handle stored = words ? StoredLabels(*words).type() : hdf5::Handle(H5Tcopy(hdf5::native_type(type)));
    const hdf5::Handle dataset = hdf5::create_dataset(file, name, stored, extents_);
    const auto bytes = static_cast<std::int64_t>(H5Dget_storage_size(dataset));
    ranges.push_back({bytes > 0 ? static_cast<std::int64_t>(H5Dget_offset(dataset)) : 0, bytes});
  }
  add_at_start(file);
  file.close();
  return ranges;
}

void Hdf5Container::write(const Block& block, const Put& put) {
  for (std::size_t k = 0; k < datasets_.size(); ++k) {
    const Array& column = block.columns[k];
    if (datasets_[k].words == nullptr) {
      put(k, block.first * static_cast<std::int64_t>(size_of(column.type())), column.bytes());
    } else {
      std::vector<std::int64_t>& numbers = word_numbers_[k];
      numbers.resize(extents_.front());
      std::ranges::copy(column.as<std::int64_t>(), numbers.begin() + block.first);
    }
  }
}

void Hdf5Container::finish(const std::string& path, const Provenance& provenance) {
  hdf5::Handle file = hdf5::open_to_write(path);
  for (const auto& numbered : word_numbers_) {
    const Dataset& dataset = datasets_[numbered.first];
    hdf5::Handle stored(H5Dopen2(file, dataset.name.c_str(), H5P_DEFAULT));
    StoredLabels(*dataset.words).write(stored, extents_.front(), [&](std::int64_t k) { return numbered.second[k]; });
    stored.close();
  }
  add_at_end(file);
  hdf5::write_provenance(file, provenance);
  file.close();
}

std::unique_ptr<Container> make_hdf5_container(const Shape& shape, const Presentation& presentation,
                                               const Array& totals) {
  return std::make_unique<Hdf5Result>(shape, presentation, totals);
}

}  // namespace everypair::detail
