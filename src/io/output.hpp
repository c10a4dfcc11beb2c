// Writes results: to text, .npy or HDF5, whole or as they are made. A file appears whole or not at all.
#pragma once
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "everypair/core/labels.hpp"
#include "everypair/core/ranks.hpp"
#include "everypair/core/sink.hpp"
#include "everypair/files/staged_file.hpp"

namespace everypair::detail {

enum class OutputFormat : std::uint8_t { tsv, csv, npy, hdf5, newick, phylip };

// Whether it has a line for each record, or for each row of a matrix.
inline bool is_text(OutputFormat format) {
  return format == OutputFormat::tsv || format == OutputFormat::csv || format == OutputFormat::phylip;
}

// Whether the path ends in .gz, in any letter case.
bool is_gzip_output(const std::string& path);

// The ending before any .gz, in lower case.
std::string format_ending(const std::string& path);

// By that ending; refuses others. No path is TSV on standard output.
OutputFormat output_format(const std::string& path);

// The same, but also refuses Newick and PHYLIP unless they are for the command that gives such a result.
OutputFormat output_format(const std::string& path, const std::string& command);

// How a result is shown, whatever computed it. Parts carry it to `merge`.
struct Presentation {
  Labels ids;                           // of the input; empty: row numbers
  Labels query_ids;                     // likewise
  bool has_queries = false;             // without, `i` runs over the input too
  bool totals_only = false;             // --total
  std::map<std::string, Labels> words;  // fields whose i64 values stand for these texts
  Array diagonal;                       // of a condensed matrix, for its square in text; empty: zeros

  int stacked_fields = 0;  // where a result by rows has just so many, .npy and HDF5 hold them as one 2-D array, `value`

  // What the numbers in a field stand for; null where they are shown as they are.
  const Labels* labels_of(const Field& field) const;

  State save() const;  // borrows this object's memory
  static Presentation restore(const State& saved);
};

// What may differ between equal runs: /provenance in HDF5.
using Provenance = std::map<std::string, std::string>;

// On one rank.
void write_result(const std::string& path, const Result& result, const Presentation& presentation,
                  const Provenance& provenance);

void write_text(const std::string& path, std::string_view text);

// A sink that becomes a file. Destroyed before `commit`, it leaves only what a checkpoint refers to.
class Output : public Sink {
 public:
  // Collective.
  virtual void commit(const Provenance& provenance) = 0;
};

struct OutputOptions {
  std::string path;                    // empty: standard output
  std::string checkpoint;              // where set, unfinished files have names that the same command finds again
  std::optional<OutputFormat> format;  // where not by the ending
};

// Collective. Touches no file before `open`, which refuses a result of known size that the disk cannot hold.
// `presentation` must outlive it. A condensed matrix cannot stream to text.
std::unique_ptr<Output> make_output(const OutputOptions& options, const Shape& shape, const Presentation& presentation,
                                    Ranks& ranks);

// The same for a finished result, whose columns come in blocks from the ranks that hold them. It writes the root's
// totals.
std::unique_ptr<Output> make_output(const std::string& path, const Result& outline, const Presentation& presentation,
                                    Ranks& ranks);

}  // namespace everypair::detail
