// Records as lines of TSV or CSV, and a matrix in PHYLIP's format.
#pragma once
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "everypair/files/staged_file.hpp"
#include "everypair/io/output.hpp"
#include "everypair/io/write/gzip_encoder.hpp"

namespace everypair::detail {

// Whether a cell of CSV needs a leading apostrophe to stay text.
bool spreadsheet_would_run(std::string_view text);

// With `_` for each blank.
std::string phylip_name(std::string_view id);

// For the layouts `records` and `matrix`.
class TextFormat {
 public:
  TextFormat(OutputFormat format, Shape shape, const Presentation& presentation);

  std::string header() const;

  // Hands over the text as one u8 array, about a megabyte at a time.
  void format(const Block& block, const std::function<void(const Array&)>& take);

 private:
  std::string cell(std::string_view text) const;
  const Labels* cells_of(const Labels* labels);
  char* put_lines(const Block& block, char* out) const;
  char* put_matrix(const Block& block, char* out) const;
  char* put_row_name(std::int64_t row, char* out) const;

  bool is_phylip_;
  char separator_;
  Shape shape_;
  std::map<const Labels*, Labels> quoted_;
  std::vector<const Labels*> field_cells_;  // null: numbers
  const Labels* row_cells_ = nullptr;
  const Labels* column_cells_ = nullptr;
  std::size_t longest_record_ = 0;
  Array buffer_;
};

// Text that one rank writes from start to end.
class TextFileWriter {
 public:
  // No path is standard output. One that ends in .gz is compressed.
  explicit TextFileWriter(const std::string& path);
  void append(std::span<const std::byte> text);
  void commit();

 private:
  void store(std::span<const std::byte> bytes);

  std::optional<StagedFile> staged_;
  File standard_output_;
  std::optional<GzipEncoder> gzip_;
};

}  // namespace everypair::detail
