// Reads NumPy's .npz, a zip archive of .npy files, as if it were an HDF5 group of datasets.
#include <zip.h>

#include <algorithm>
#include <utility>

#include "everypair/core/fail.hpp"
#include "everypair/io/read/array_file.hpp"
#include "everypair/io/read/cells.hpp"

namespace everypair::detail {
namespace {

constexpr std::string_view kNpyEnding = ".npy";

class ZipArchive {
 public:
  ZipArchive(Array bytes, std::string file) : bytes_(std::move(bytes)), file_(std::move(file)) {
    zip_source_t* const source = zip_source_buffer_create(bytes_.bytes().data(), bytes_.bytes().size(), 0, nullptr);
    if (source == nullptr) throw std::bad_alloc();
    archive_.reset(zip_open_from_source(source, ZIP_RDONLY | ZIP_CHECKCONS, nullptr));
    if (!archive_) {
      zip_source_free(source);
      refuse("{}: the zip archive is damaged or cut short; copy or make the file again", file_);
    }
  }

  std::vector<std::string> members() const {
    std::vector<std::string> names(zip_get_num_entries(archive_.get(), 0));
    for (std::size_t index = 0; index < names.size(); ++index) {
      const char* const name = zip_get_name(archive_.get(), index, 0);
      if (name == nullptr) refuse("{}: the zip archive is damaged: {}", file_, zip_strerror(archive_.get()));
      names[index] = name;
    }
    return names;
  }

  // libzip compares the checksum when a member has been read to its end.
  Array extract(const std::string& member) const {
    const auto refuse_member = [&](const char* cause) {
      refuse("{}: {} in the zip archive is damaged or cannot be unpacked: {}", file_, shown(member), cause);
    };
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen(archive_.get(), member.c_str(), 0),
                                                                 zip_fclose);
    if (!file) refuse_member(zip_strerror(archive_.get()));
    const auto read = [&](char* to, std::size_t size) {
      const zip_int64_t count = zip_fread(file.get(), to, size);
      if (count < 0) refuse_member(zip_file_strerror(file.get()));
      return static_cast<std::size_t>(count);
    };
    return ByteStream(file_, read).read_all();
  }

 private:
  Array bytes_;
  std::string file_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> archive_{nullptr, zip_discard};
};

// Equally long arrays, side by side.
class JoinedArrays : public ArrayFile {
 public:
  explicit JoinedArrays(const std::string& file) { name = file; }

  void add(std::unique_ptr<ArrayFile> array, const std::string& column) {
    if (!arrays_.empty() && array->rows != rows) {
      refuse("{0} has {1}, but {2} has {3}; name one array, as in {0}", array->name, counted(array->rows, "row"),
             arrays_.front()->name, rows);
    }
    rows = array->rows;
    for (int field = 0; field < std::ssize(array->fields); ++field) {
      fields.push_back(array->fields[field]);
      if (fields.back().name.empty()) fields.back().name = column;
      places_.emplace_back(array.get(), field);
    }
    arrays_.push_back(std::move(array));
  }

  Values values(int field, std::int64_t first, std::int64_t count) override {
    return places_[field].first->values(places_[field].second, first, count);
  }

  bool is_mapped() const override { return true; }

 private:
  std::vector<std::unique_ptr<ArrayFile>> arrays_;
  std::vector<std::pair<ArrayFile*, int>> places_;
};

// The names by which numpy.load knows the arrays.
std::vector<std::string> array_names(const std::vector<std::string>& members, const std::string& file) {
  std::vector<std::string> names;
  for (const std::string& member : members) {
    if (member.ends_with(kNpyEnding)) names.push_back(member.substr(0, member.size() - kNpyEnding.size()));
  }
  if (names.empty()) refuse("{}: this is a zip archive with no .npy in it", file);
  return names;
}

}  // namespace

std::unique_ptr<ArrayFile> open_npz(const Array& bytes, const std::string& file, const std::string& inner_path,
                                    bool wants_field) {
  const ZipArchive archive(bytes, file);
  const std::vector<std::string> names = array_names(archive.members(), file);
  const auto extract = [&](const std::string& name) { return archive.extract(name + std::string(kNpyEnding)); };
  if (!inner_path.empty() && inner_path != "/") {
    const auto found = std::ranges::find_if(names, [&](const std::string& name) {
      return inner_path == name || inner_path == '/' + name || inner_path == name + std::string(kNpyEnding);
    });
    if (found == names.end()) refuse("{}: there is no {} in it; it holds {}", file, shown(inner_path), shown(names));
    return open_npy(extract(*found), file + ':' + inner_path);
  }

  std::vector<std::pair<std::string, Array>> arrays;  // scalars left out
  bool has_matrix = false;
  for (const std::string& name : names) {
    Array array = extract(name);
    const std::size_t dimensions = parse_npy_header(array.as_text(), fmt::format("{}:{}", file, name)).shape.size();
    if (dimensions > 0) arrays.emplace_back(name, std::move(array));
    has_matrix = has_matrix || dimensions > 1;
  }
  if (arrays.empty()) refuse("{}: it holds nothing but single values: {}", file, shown(names));
  // arr_0 is what NumPy calls an array that was given no name.
  if (arrays.size() == 1 && !wants_field && (has_matrix || arrays.front().first == "arr_0")) {
    return open_npy(arrays.front().second, file);
  }
  if (has_matrix && !wants_field && inner_path.empty()) {
    refuse("{0}: it holds {1}; name the one to read, as in {0}:{2}", file, shown(names), arrays.front().first);
  }
  auto joined = std::make_unique<JoinedArrays>(file);
  for (const auto& [name, array] : arrays) joined->add(open_npy(array, fmt::format("{}:{}", file, name)), name);
  return joined;
}

}  // namespace everypair::detail
