// Reads an HDF5 dataset, or a group of datasets, some rows at a time.
#include <algorithm>
#include <array>
#include <cstring>

#include "everypair/core/fail.hpp"
#include "everypair/core/growing_array.hpp"
#include "everypair/io/hdf5.hpp"
#include "everypair/io/input_limits.hpp"
#include "everypair/io/input_watch.hpp"
#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/input_memory.hpp"

namespace everypair::detail {
namespace {

// A dataset, or one member of a compound dataset.
class StoredField {
 public:
  StoredField(hid_t dataset, hid_t stored_type, const std::string& member, ArrayField& field) : dataset_(dataset) {
    hdf5::Handle type(H5Tcopy(stored_type));
    std::vector<hsize_t> shape;
    if (H5Tget_class(type) == H5T_ARRAY) {
      shape.resize(hdf5::check(H5Tget_array_ndims(type)));
      hdf5::check(H5Tget_array_dims2(type, shape.data()));
      for (const hsize_t extent : shape) field.items *= static_cast<std::int64_t>(extent);
      type = hdf5::Handle(H5Tget_super(type));
    }
    choose_memory_type(type);
    field.element = element_;
    items_ = field.items;
    if (element_.kind == Element::Kind::other) return;
    if (!shape.empty()) memory_type_ = hdf5::Handle(H5Tarray_create2(memory_type_, shape.size(), shape.data()));
    if (!member.empty()) {
      hdf5::Handle record(H5Tcreate(H5T_COMPOUND, H5Tget_size(memory_type_)));
      hdf5::check(H5Tinsert(record, member.c_str(), 0, memory_type_));
      memory_type_ = std::move(record);
    }
  }

  Values read(std::int64_t first, std::int64_t count) {
    if (first == first_ && count == count_) return values_;
    count_ = -1;
    const hdf5::Handle space(H5Dget_space(dataset_));
    hsize_t extents[2] = {};
    const int dimensions = hdf5::check(H5Sget_simple_extent_dims(space, extents, nullptr));
    const hsize_t start[2] = {static_cast<hsize_t>(first), 0};
    extents[0] = count;
    hdf5::check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start, nullptr, extents, nullptr));
    const hdf5::Handle memory(H5Screate_simple(dimensions, extents, nullptr));
    buffer_.resize(count * items_ * element_.size);
    hdf5::check(H5Dread(dataset_, memory_type_, memory, space, H5P_DEFAULT, buffer_.data()));
    if (has_pointers_) adopt_strings(memory);
    values_ = {element_, buffer_.data(), element_.size * items_, element_.size, has_pointers_};
    first_ = first;
    count_ = count;
    return values_;
  }

  // Whether the file holds the values one after another, just as `read` gives them.
  bool lies_as_read() const {
    return element_.is_number() && H5Tequal(hdf5::Handle(H5Dget_type(dataset_)), memory_type_) > 0 &&
           H5Dget_offset(dataset_) != HADDR_UNDEF;
  }

  // The name of a filter of the dataset that this HDF5 library lacks; else empty.
  std::string missing_filter() const {
    const hdf5::Handle creation(H5Dget_create_plist(dataset_));
    for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
      std::array<char, 32> name{};
      const H5Z_filter_t filter =
          H5Pget_filter2(creation, index, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
      if (filter < 0 || H5Zfilter_avail(filter) > 0) continue;
      constexpr H5Z_filter_t kLzf = 32000;
      return filter == kLzf ? "LZF" : fmt::format("filter {}, {}", filter, shown(name.data()));
    }
    return {};
  }

 private:
  void choose_memory_type(hid_t stored) {
    using Kind = Element::Kind;
    const H5T_class_t type_class = H5Tget_class(stored);
    if (type_class == H5T_INTEGER || type_class == H5T_ENUM) {  // h5py stores bool as an enumeration
      memory_type_ = hdf5::Handle(H5Tget_native_type(stored, H5T_DIR_ASCEND));
      element_.kind = H5Tget_sign(memory_type_) == H5T_SGN_NONE ? Kind::unsigned_integer : Kind::signed_integer;
      element_.is_truth = type_class == H5T_ENUM && H5Tget_nmembers(stored) == 2;
    } else if (type_class == H5T_FLOAT && H5Tget_size(stored) == 2 && H5Tget_ebias(stored) == 15) {
      // IEEE halves, which HDF5 would convert a bit at a time.
      memory_type_ = hdf5::Handle(H5Tcopy(stored));
      element_.kind = Kind::real;
      element_.swapped = H5Tget_order(stored) != H5Tget_order(H5T_NATIVE_FLOAT);
    } else if (type_class == H5T_FLOAT) {
      memory_type_ = hdf5::Handle(H5Tcopy(H5Tget_size(stored) <= 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE));
      element_.kind = Kind::real;
    } else if (type_class == H5T_STRING) {
      memory_type_ = hdf5::Handle(H5Tcopy(stored));
      has_pointers_ = hdf5::check(H5Tis_variable_str(stored)) > 0;
      if (!has_pointers_) hdf5::check(H5Tset_strpad(memory_type_, H5T_STR_NULLPAD));
      element_.kind = Kind::bytes;
    } else {
      return;
    }
    element_.size = static_cast<std::int64_t>(H5Tget_size(memory_type_));
  }

  // Points the buffer to copies of the strings that HDF5 allocated.
  void adopt_strings(hid_t memory) {
    std::vector<const char*> pointers(buffer_.size() / sizeof(char*));
    std::memcpy(pointers.data(), buffer_.data(), buffer_.size());
    strings_.resize(pointers.size());
    for (std::size_t n = 0; n < pointers.size(); ++n) {
      strings_[n] = pointers[n] == nullptr ? "" : pointers[n];
      pointers[n] = strings_[n].c_str();
    }
    hdf5::check(H5Dvlen_reclaim(memory_type_, memory, H5P_DEFAULT, buffer_.data()));
    std::memcpy(buffer_.data(), pointers.data(), buffer_.size());
  }

  hid_t dataset_;
  hdf5::Handle memory_type_;
  Element element_;
  std::int64_t items_ = 1;
  bool has_pointers_ = false;
  std::vector<std::byte> buffer_;
  std::vector<std::string> strings_;
  Values values_;
  std::int64_t first_ = 0;
  std::int64_t count_ = -1;
};

class Hdf5File : public ArrayFile {
 public:
  Hdf5File(const std::string& path, const std::string& inner_path, bool wants_field)
      : watch_(path), file_(hdf5::open_file(path)) {
    name = inner_path.empty() ? path : path + ':' + inner_path;
    is_shared = true;
    const std::string start = inner_path.starts_with('/') ? inner_path : '/' + inner_path;
    const hid_t found = H5Oopen(file_, start.c_str(), H5P_DEFAULT);
    if (found < 0) refuse("{}: there is no {} in it; its root holds {}", path, start, shown(hdf5::members(file_)));
    const hdf5::Handle object(found);
    if (H5Iget_type(object) == H5I_DATASET) {
      add_dataset(start, "");
    } else {
      add_group(start.ends_with('/') ? start : start + '/', !inner_path.empty(), wants_field);
    }
    if (fields.empty()) rows = 0;
  }

  Values values(int field, std::int64_t first, std::int64_t count) override {
    if (is_mapped()) {
      const auto& [column, element, items] = fields.front();
      return {element, mapped_.bytes().data() + first * items * element.size, items * element.size, element.size};
    }
    try {
      return stored_[field].read(first, count);
    } catch (const hdf5::Failure& failure) {
      if (const std::string filter = stored_[field].missing_filter(); !filter.empty()) {
        refuse(
            "{}: it is compressed by {}, which this HDF5 library lacks; save it with gzip or as .npy, as by: python -c "
            "\"import h5py, numpy; numpy.save('out.npy', h5py.File('FILE')['NAME'])\"",
            name, filter);
      }
      refuse("{}: cannot read the rows from {} on: {}", name, first, failure.what());
    }
  }

  bool is_mapped() const override { return mapped_.size() > 0; }

  bool map() override {
    if (stored_.size() != 1 || !stored_.front().lies_as_read()) return false;
    // A link may have led to another file.
    std::string path(hdf5::check(H5Fget_name(datasets_.front(), nullptr, 0)), '\0');
    H5Fget_name(datasets_.front(), path.data(), path.size() + 1);
    const Array file = map_file(path);
    const auto offset = static_cast<std::int64_t>(H5Dget_offset(datasets_.front()));
    const std::int64_t bytes = rows * fields.front().items * fields.front().element.size;
    if (offset >= 0 && bytes <= file.size() - offset) mapped_ = file.slice(offset, bytes);
    return is_mapped();
  }

 private:
  struct Members {
    std::vector<std::string> groups;
    std::vector<std::string> datasets;  // scalars left out
    int matrices = 0;
  };

  Members list(const std::string& group) const {
    Members members;
    for (const std::string& member : hdf5::members(hdf5::Handle(H5Gopen2(file_, group.c_str(), H5P_DEFAULT)))) {
      const hdf5::Handle object(H5Oopen(file_, (group + member).c_str(), H5P_DEFAULT));
      if (H5Iget_type(object) == H5I_GROUP) members.groups.push_back(member);
      if (H5Iget_type(object) != H5I_DATASET || hdf5::extents(object).empty()) continue;
      members.datasets.push_back(member);
      if (hdf5::extents(object).size() > 1) ++members.matrices;
    }
    return members;
  }

  void add_group(std::string group, bool was_named, bool wants_field) {
    constexpr std::size_t kLongestPath = 1000;  // links may form a loop
    const bool is_result = group == "/" && H5Aexists(file_, "format_version") > 0;
    Members members = list(group);
    if (is_result) std::erase(members.groups, "provenance");
    while (members.datasets.empty() && members.groups.size() == 1 && group.size() < kLongestPath) {
      group += members.groups.front() + '/';
      members = list(group);
    }
    if (members.datasets.empty() && members.groups.empty()) refuse("{}: there is no dataset in {}", name, group);
    const bool is_one_table = members.datasets.size() == 1 || members.matrices == 0 || is_result || wants_field;
    if (members.datasets.empty() || (!was_named && (!members.groups.empty() || !is_one_table))) {
      members.datasets.insert(members.datasets.end(), members.groups.begin(), members.groups.end());
      refuse("{}: {} holds {}; name the one to read, as in {}:{}{}", name, group, shown(members.datasets),
             name.substr(0, name.find(':')), group, members.datasets.front());
    }
    std::vector<std::string> labels;
    for (const char* dataset : {"ids", "query_ids"}) {
      if (is_result && std::erase(members.datasets, dataset) > 0) labels.emplace_back(dataset);
    }
    const bool is_lone_matrix = members.datasets.size() == 1 && members.matrices == 1 && !wants_field;
    for (const std::string& dataset : members.datasets) add_dataset(group + dataset, is_lone_matrix ? "" : dataset);
    if (!labels.empty() && counts_rows("i")) add_dataset(group + labels.back(), labels.back());
  }

  // A result's labels are in the order of its input, which is the order of its records only where `i` says so.
  bool counts_rows(const std::string& column) {
    const auto field = std::find_if(fields.begin(), fields.end(), [&](const auto& one) { return one.name == column; });
    if (field == fields.end() || !field->element.is_integer()) return false;
    for (std::int64_t first = 0; first < rows; first += block_rows()) {
      const std::int64_t count = std::min(block_rows(), rows - first);
      const Values numbers = values(static_cast<int>(field - fields.begin()), first, count);
      for (std::int64_t row = 0; row < count; ++row) {
        if (static_cast<std::int64_t>(numbers.integer(row, 0)) != first + row) return false;
      }
    }
    const char* labels = H5Lexists(file_, "query_ids", H5P_DEFAULT) > 0 ? "query_ids" : "ids";
    return hdf5::extents(hdf5::Handle(H5Dopen2(file_, labels, H5P_DEFAULT))).front() == rows;
  }

  // A few bytes can declare any number of rows that were never written.
  void check_storage(hid_t dataset, double bytes, const std::string& path) const {
    constexpr double kSmall = 1 << 26;
    constexpr double kBestCompression = 1 << 14;
    const hdf5::Handle creation(H5Dget_create_plist(dataset));
    const auto stored = static_cast<double>(H5Dget_storage_size(dataset));
    if (bytes > kSmall && bytes > stored * kBestCompression && H5Pget_layout(creation) != H5D_VIRTUAL) {
      refuse("{}: {} claims {:.0f} bytes, but {:.0f} were written", name, path, bytes, stored);
    }
  }

  // A chunk that reaches past a block of rows must stay unpacked for the next, so the cache holds two rows of chunks.
  hdf5::Handle access_for(const std::string& path) const {
    constexpr std::size_t kCacheSlots = 10007;
    constexpr double kMostCacheBytes = 1 << 28;
    hdf5::Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    const hdf5::Handle dataset(H5Dopen2(file_, path.c_str(), H5P_DEFAULT));
    const hdf5::Handle creation(H5Dget_create_plist(dataset));
    if (H5Pget_layout(creation) != H5D_CHUNKED) return access;
    hsize_t chunk_rows = 0;
    hdf5::check(H5Pget_chunk(creation, 1, &chunk_rows));
    const std::vector<std::int64_t> extents = hdf5::extents(dataset);
    const double bytes = 2.0 * static_cast<double>(chunk_rows) *
                         static_cast<double>(extents.size() == 2 ? extents[1] : 1) *
                         static_cast<double>(H5Tget_size(hdf5::Handle(H5Dget_type(dataset))));
    hdf5::check(
        H5Pset_chunk_cache(access, kCacheSlots, static_cast<std::size_t>(std::clamp(bytes, 0.0, kMostCacheBytes)), 1));
    return access;
  }

  void add_dataset(const std::string& path, const std::string& column) {
    const hid_t dataset = datasets_.emplace_back(H5Dopen2(file_, path.c_str(), access_for(path)));
    const hdf5::Handle type(H5Dget_type(dataset));
    const bool is_compound = H5Tget_class(type) == H5T_COMPOUND;

    const std::vector<std::int64_t> extents = hdf5::extents(dataset);
    if (extents.empty() || extents.size() > (is_compound ? 1 : 2)) {
      refuse("{}: {} has {} dimensions; it needs {}", name, path, extents.size(), is_compound ? "one" : "one or two");
    }
    const std::int64_t items = extents.size() == 2 ? extents.back() : 1;
    if (extents.front() < 0 || extents.front() > kMaxInputRows || items < 0 || items > kMaxInputWidth) {
      refuse("{}: {} is past the limits of {} rows and {} values a row", name, path, kMaxInputRows, kMaxInputWidth);
    }
    if (datasets_.size() > 1 && extents.front() != rows) {
      refuse("{}: {} has {}, but {} has {}; name one dataset, as in FILE:{}", name, path,
             counted(extents.front(), "row"), first_path_, rows, path);
    }
    if (datasets_.size() == 1) first_path_ = path;
    rows = extents.front();
    const double row_bytes = static_cast<double>(items) * static_cast<double>(H5Tget_size(type));
    check_memory(row_bytes, name);
    check_storage(dataset, row_bytes * static_cast<double>(rows), path);
    if (items == 0) return;

    if (!is_compound) stored_.emplace_back(dataset, type, "", fields.emplace_back(ArrayField{column, {}, items}));
    for (int member = 0; is_compound && member < H5Tget_nmembers(type); ++member) {
      const std::unique_ptr<char, herr_t (*)(void*)> text(H5Tget_member_name(type, member), H5free_memory);
      if (!text) hdf5::throw_failure();
      stored_.emplace_back(dataset, hdf5::Handle(H5Tget_member_type(type, member)), text.get(),
                           fields.emplace_back(ArrayField{text.get()}));
    }
  }

  InputWatch watch_;
  hdf5::Handle file_;
  std::vector<hdf5::Handle> datasets_;
  std::vector<StoredField> stored_;
  std::string first_path_;
  Array mapped_;  // the bytes of the only field
};

}  // namespace

std::unique_ptr<ArrayFile> open_hdf5(const std::string& file, const std::string& inner_path, bool wants_field) {
  try {
    return std::make_unique<Hdf5File>(file, inner_path, wants_field);
  } catch (const hdf5::Failure& failure) {
    refuse("{}: cannot read it as HDF5: {}", file, failure.what());
  }
}

}  // namespace everypair::detail
