// What the writers' tests share: a folder that all ranks see, and a result of each layout.
#pragma once
#include <filesystem>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "everypair/files/file.hpp"
#include "everypair/io/output.hpp"

namespace everypair::detail {

// Collective, at both ends of its life.
class SharedFolder {
 public:
  explicit SharedFolder(Ranks& ranks)
      : ranks_(ranks),
        path_(std::filesystem::temp_directory_path() /
              ("everypair-test-" + std::to_string(ranks.gather(random_token()).front()))) {
    ranks_.agree([&] { std::filesystem::create_directory(path_); });
  }

  ~SharedFolder() {
    ranks_.gather(0);
    std::error_code ignored;
    if (ranks_.is_root()) std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ / name; }

  std::set<std::string> names() const {
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(path_)) found.insert(entry.path().filename());
    return found;
  }

 private:
  Ranks& ranks_;
  std::filesystem::path path_;
};

inline std::string bytes_of(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

inline void put_bytes(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

inline Labels labels_from(const std::vector<std::string>& texts) {
  Labels labels;
  for (const std::string& one : texts) labels.push_back(one);
  return labels;
}

inline constexpr std::int64_t kSampleRows = 23;

inline Presentation sample_presentation() {
  Presentation presentation;
  for (std::int64_t row = 0; row < kSampleRows; ++row) presentation.ids.push_back("id " + std::to_string(row * row));
  return presentation;
}

inline Result sample_result(Layout layout) {
  std::mt19937_64 random(7);
  Result result{.shape = {.layout = layout, .records = kSampleRows}};
  Shape& shape = result.shape;
  shape.fields = {{"j", Type::i64, Role::input_row}, {"value", Type::f32}};
  if (layout == Layout::neighbours) shape.records *= shape.width = 3;
  if (layout == Layout::matrix || layout == Layout::condensed) {
    shape.fields = {{"distance", Type::u16}};
    shape.width = kSampleRows;
    shape.records = layout == Layout::matrix ? kSampleRows * kSampleRows : kSampleRows * (kSampleRows - 1) / 2;
  }
  for (const Field& field : shape.fields) {
    with_type(field.type, [&]<class T>(T) {
      std::vector<T> values(shape.records);
      for (T& value : values) {
        value = static_cast<T>(random() % (field.role == Role::value ? 2000 : kSampleRows));
        if (layout == Layout::neighbours && random() % 3 == 0) value = static_cast<T>(-1);
      }
      result.columns.emplace_back(std::move(values));
    });
  }
  return result;
}

}  // namespace everypair::detail
