// Chooses how a result reaches its file, by format, layout, ranks and checkpoint.
#include "everypair/io/output.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "everypair/core/fail.hpp"
#include "everypair/io/write/newick.hpp"
#include "everypair/io/write/placed_output.hpp"
#include "everypair/io/write/segments.hpp"
#include "everypair/io/write/square.hpp"
#include "everypair/io/write/text_writer.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kListedAtOnce = 1 << 17;

std::string lower_case_ending(const std::filesystem::path& path) {
  std::string ending = path.extension().string();
  for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return ending;
}

// The layouts `rows` and `neighbours` as plain records: with `i`, and without absent neighbours.
Shape listed_shape(Shape shape) {
  if (shape.layout == Layout::neighbours) shape.records = Shape::kUnknown;
  shape.layout = Layout::records;
  shape.fields.insert(shape.fields.begin(), {"i", Type::i64, Role::query_row});
  return shape;
}

// The fields of a result by rows, side by side. Their totals stay those of that one field.
Shape stacked_shape(const Shape& shape) {
  const auto width = std::ssize(shape.fields);
  Shape stacked{Layout::matrix, {{"value", shape.fields.front().type}}, shape.records * width, width, shape.totals};
  std::fill_n(stacked.totals.begin(), std::min(width, std::ssize(stacked.totals)), "value");
  return stacked;
}

Block stacked_block(const Block& block) {
  const auto width = std::ssize(block.columns);
  const Array stacked(block.columns.front().type(), block.count() * width);
  with_type(stacked.type(), [&]<class T>(T) {
    const std::span<T> to = stacked.as<T>();
    for (std::int64_t k = 0; k < width; ++k) {
      const std::span<const T> column = block.columns[k].as<const T>();
      for (std::int64_t row = 0; row < block.count(); ++row) to[row * width + k] = column[row];
    }
  });
  return {block.first * width, {stacked}};
}

Block listed_block(const Shape& shape, Block block) {
  std::vector<std::int64_t> rows(block.count());
  std::iota(rows.begin(), rows.end(), block.first);
  if (shape.layout == Layout::neighbours) {
    const auto neighbours = block.columns.front().as<std::int64_t>();
    std::erase_if(rows, [&](std::int64_t place) { return neighbours[place - block.first] < 0; });
    for (Array& column : block.columns) {
      column = with_type(column.type(), [&]<class T>(T) {
        const auto values = column.as<T>();
        std::vector<T> present(rows.size());
        for (std::size_t k = 0; k < rows.size(); ++k) present[k] = values[rows[k] - block.first];
        return Array(std::move(present));
      });
    }
    for (std::int64_t& place : rows) place /= shape.width;
  }
  block.columns.insert(block.columns.begin(), Array(std::move(rows)));
  return block;
}

// Text from a rank on its own, which comes in order.
class DirectText final : public Output {
 public:
  DirectText(std::string path, std::string header) : path_(std::move(path)), header_(std::move(header)) {}

  void write(const Block& block) override { file().append(block.columns.front().bytes()); }
  void commit(const Provenance& /*provenance*/) override { file().commit(); }

 private:
  // Opened late, so that a run that is refused in its first batch prints nothing.
  TextFileWriter& file() {
    if (!file_) {
      file_ = std::make_unique<TextFileWriter>(path_);
      file_->append(std::as_bytes(std::span(header_)));
    }
    return *file_;
  }

  std::string path_;
  std::string header_;
  std::unique_ptr<TextFileWriter> file_;
};

// Text that only the root can write, in order: to standard output, or through gzip.
class RelayedText final : public Output {
 public:
  RelayedText(const OutputOptions& options, std::string header, Ranks& ranks)
      : ranks_(ranks), segments_(options, {Type::u8}, ranks), text_(options.path, std::move(header)) {}

  void open(const State& saved) override { segments_.open(saved); }
  void begin(Tiles batch) override { segments_.begin(batch); }
  void write(const Block& block) override { segments_.write(block); }
  State sync() override { return segments_.sync(); }

  void commit(const Provenance& provenance) override {
    segments_.settle();
    segments_.replay_on_root([&](const Block& block) { text_.write(block); });
    ranks_.agree([&] {
      if (ranks_.is_root()) text_.commit(provenance);
    });
  }

 private:
  Ranks& ranks_;
  Segments segments_;
  DirectText text_;
};

// Turns a job's blocks into what the format stores, and passes them on.
class FormattedOutput final : public Output {
 public:
  FormattedOutput(const OutputOptions& options, const Shape& shape, const Presentation& presentation,
                  const Array& totals, Ranks& ranks, Error::Cause no_room)
      : options_(options),
        format_(options.format ? *options.format : output_format(options.path)),
        shape_(shape),
        ranks_(ranks),
        no_room_(no_room) {
    stacks_ =
        !is_text(format_) && shape.layout == Layout::rows && std::ssize(shape.fields) == presentation.stacked_fields;
    Shape stored = stacks_ ? stacked_shape(shape) : shape;
    const bool plain_npy = format_ == OutputFormat::npy && stored.fields.size() == 1 &&
                           stored.layout != Layout::neighbours && !presentation.words.contains(stored.fields[0].name);
    lists_ = stored.layout == Layout::neighbours ? format_ != OutputFormat::hdf5
                                                 : stored.layout == Layout::rows && !plain_npy;
    if (lists_) stored = listed_shape(shape);
    if (is_text(format_)) {
      if (shape.layout == Layout::condensed) throw std::logic_error("a condensed matrix cannot stream to text");
      text_ = std::make_unique<TextFormat>(format_, stored, presentation);
      destination_ = text_destination(text_->header());
      // A digit and a separator a cell.
      least_text_bytes_ = 2 * static_cast<double>(stored.records) * static_cast<double>(stored.fields.size());
      return;
    }
    destination_ = binary_destination(stored, [=, &presentation, format = format_](std::int64_t records) {
      Shape counted = stored;
      counted.records = records;
      return format == OutputFormat::npy ? make_npy_container(counted, presentation, plain_npy)
                                         : make_hdf5_container(counted, presentation, totals);
    });
  }

  void open(const State& saved) override {
    ranks_.agree([&] {
      if (ranks_.is_root() && text_ && saved.empty() && !options_.path.empty()) {
        const bool segments_beside = ranks_.size() > 1 && options_.checkpoint.empty();
        require_room(options_.path, is_gzip_output(options_.path) ? 0 : least_text_bytes_, no_room_,
                     segments_beside ? least_text_bytes_ : 0);
      }
    });
    destination_->open(saved);
  }

  void begin(Tiles batch) override { destination_->begin(batch); }

  void write(const Block& block) override {
    if (block.count() == 0) return;
    if (!std::ranges::equal(block.columns, shape_.fields, {}, &Array::type, &Field::type)) {
      throw std::logic_error("a block's types differ from the result's");
    }
    if (stacks_) {
      const std::int64_t rows = kListedAtOnce / std::ssize(block.columns) + 1;
      return for_each_piece(block, rows, [&](const Block& piece) { store(stacked_block(piece)); });
    }
    if (!lists_) return store(block);
    for_each_piece(block, kListedAtOnce, [&](const Block& piece) { store(listed_block(shape_, piece)); });
  }

  State sync() override { return destination_->sync(); }
  void commit(const Provenance& provenance) override { destination_->commit(provenance); }

 private:
  std::unique_ptr<Output> text_destination(const std::string& header) const {
    if (ranks_.size() == 1 && options_.checkpoint.empty()) return std::make_unique<DirectText>(options_.path, header);
    if (options_.path.empty() || is_gzip_output(options_.path)) {
      return std::make_unique<RelayedText>(options_, header, ranks_);
    }
    return make_segmented_output(
        options_, {Type::u8}, [header](std::int64_t size) { return make_text_container(header, size); }, ranks_);
  }

  std::unique_ptr<Output> binary_destination(const Shape& stored, const ContainerMaker& make) const {
    if (stored.records != Shape::kUnknown) return make_placed_output(options_, make(stored.records), ranks_, no_room_);
    return make_segmented_output(options_, field_types(stored), make, ranks_);
  }

  void store(const Block& block) {
    if (!text_) return destination_->write(block);
    text_->format(block, [&](const Array& text) { destination_->write({.columns = {text}}); });
  }

  OutputOptions options_;
  OutputFormat format_;
  Shape shape_;
  Ranks& ranks_;
  Error::Cause no_room_;
  bool stacks_ = false;
  bool lists_ = false;
  double least_text_bytes_ = 0;
  std::unique_ptr<TextFormat> text_;
  std::unique_ptr<Output> destination_;
};

// One record, with a field for each total.
Result totals_alone(const Result& result) {
  Result alone{.shape = {.records = 1}, .totals = result.totals};
  for (std::int64_t k = 0; k < result.totals.size(); ++k) {
    alone.shape.fields.push_back({result.shape.totals[k], result.totals.type()});
    alone.columns.push_back(result.totals.slice(k, 1));
  }
  return alone;
}

}  // namespace

bool is_gzip_output(const std::string& path) { return lower_case_ending(path) == ".gz"; }

std::string format_ending(const std::string& path) {
  return lower_case_ending(is_gzip_output(path) ? std::filesystem::path(path).stem().string() : path);
}

OutputFormat output_format(const std::string& path) {
  const std::string ending = format_ending(path);
  if (path.empty() || ending == ".tsv") return OutputFormat::tsv;
  if (ending == ".csv") return OutputFormat::csv;
  if (ending == ".nwk") return OutputFormat::newick;
  if (ending == ".phy") return OutputFormat::phylip;
  if (!is_gzip_output(path)) {
    if (ending == ".npy") return OutputFormat::npy;
    if (ending == ".h5" || ending == ".hdf5") return OutputFormat::hdf5;
  }
  refuse(
      "cannot tell the format of the output {}: its name must end in .h5, .npy, .tsv or .csv, or in .tsv.gz or "
      ".csv.gz; `tree` also writes .nwk, and `matrix` .phy",
      path);
}

OutputFormat output_format(const std::string& path, const std::string& command) {
  const OutputFormat format = output_format(path);
  if (format == OutputFormat::newick && command != "tree") refuse("{}: only `tree` writes Newick", path);
  if (format == OutputFormat::phylip && command != "matrix") refuse("{}: only `matrix` writes PHYLIP", path);
  return format;
}

void write_result(const std::string& path, const Result& result, const Presentation& presentation,
                  const Provenance& provenance) {
  if (output_format(path) == OutputFormat::newick) return write_newick(path, result, presentation);
  const Result shown = presentation.totals_only ? totals_alone(result) : result;
  const Block all{.columns = shown.columns};
  Shape shape = shown.shape;
  shape.records = all.count();
  const bool squares = shape.layout == Layout::condensed && is_text(output_format(path));
  Ranks alone;
  FormattedOutput output({.path = path}, squares ? square_shape(shape) : shape, presentation, shown.totals, alone,
                         Error::Cause::failure);
  output.open({});
  if (squares) {
    const auto read = [&](std::int64_t first, const Array& into) {
      std::ranges::copy(all.columns.front().slice(first, into.size()).bytes(), into.bytes().begin());
    };
    write_square(shape, presentation.diagonal, read, output);
  } else {
    for_each_piece(all, 1 << 22, [&](const Block& piece) { output.write(piece); });
  }
  output.commit(provenance);
}

std::unique_ptr<Output> make_output(const OutputOptions& options, const Shape& shape, const Presentation& presentation,
                                    Ranks& ranks) {
  return std::make_unique<FormattedOutput>(options, shape, presentation, Array(), ranks, Error::Cause::bad_input);
}

std::unique_ptr<Output> make_output(const std::string& path, const Result& outline, const Presentation& presentation,
                                    Ranks& ranks) {
  return std::make_unique<FormattedOutput>(OutputOptions{path}, outline.shape, presentation, outline.totals, ranks,
                                           Error::Cause::failure);
}

void write_text(const std::string& path, std::string_view text) {
  TextFileWriter file(path);
  file.append(std::as_bytes(std::span(text)));
  file.commit();
}

}  // namespace everypair::detail
