// The way from a search's options and inputs to its comparison.
#pragma once
#include <map>

#include "everypair/api/call.hpp"
#include "everypair/io/bit_file.hpp"
#include "everypair/io/output.hpp"
#include "everypair/jobs/search/searches.hpp"

namespace everypair::detail {

inline constexpr std::int64_t kDefaultMaxPairs = 10'000'000'000;

// In the order of BitFormat.
inline const std::vector<std::string> kBitFormatNames{"bits", "hex", "uint64", "fps", "fasta", "packed"};

// Fields bear the command line's names, here and below.
struct PointReading {
  bool is_certain = false;  // that the input holds points, whatever the other options say
  std::vector<std::string> position{};
  std::optional<std::string> distance{};
  std::map<std::string, double> set{};
  std::vector<std::string> sky{};
  std::vector<double> box{};
  bool box_is_from_file = false;
  std::optional<std::string> weight{};
  std::string weight_file{};  // as Call::formula_file, which is that of `distance`
  std::vector<std::string> columns{};
  std::vector<std::string> query_columns{};
  std::optional<std::int64_t> frame{};
  std::optional<std::int64_t> query_frame{};

  bool has_box() const { return box_is_from_file || !box.empty(); }

  // The first of the last four that is given, or null.
  const char* option_of_tables() const;
};

struct SearchRequest {
  Input input;
  BitOptions reading{};  // with the ids, the queries and the groups, of points too
  PointReading points{};

  std::optional<std::string> metric{};  // by default, that of the input's format
  std::optional<std::string> alpha{};   // decimals
  std::optional<std::string> beta{};
  std::optional<std::string> min_similarity{};
  std::optional<double> max_distance{};
  std::optional<std::int64_t> min_sites{};
  bool sites = false;
  bool needs_limit = false;

  bool is_histogram = false;
  std::optional<std::int64_t> bins{};
  std::optional<std::vector<double>> edges{};

  std::optional<Input> skip{};
  bool one_based = false;
  bool portable = false;
};

struct Search {
  Comparison comparison;
  std::shared_ptr<const VectorFile> vectors;  // as in BitInputs
  std::vector<std::string> axes{};            // of points in columns that have names
  Array preferences{};                        // of `reading.prefer`
};

// Collective. The labels go to `presentation`.
Search read_search(const Call& call, const SearchRequest& request, Presentation& presentation);

// `groups` are those of the input's rows and then the queries', or empty.
void set_groups(const Array& groups, Comparison& comparison);

std::unique_ptr<Job> make_histogram_job(const Context& context, const Comparison& comparison,
                                        const SearchRequest& request);

// For `clusters`: warns of a sequence that joins others by its unknown sites.
void warn_of_bridge(const Call& call, const SearchRequest& request, const Comparison& comparison, const Labels& ids);

// The narrowest that holds every value.
Type matrix_type(const Comparison& comparison);

}  // namespace everypair::detail
