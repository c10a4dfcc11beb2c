// The way from a search's options and inputs to its comparison.
#pragma once
#include "everypair/api/call.hpp"
#include "everypair/io/bit_file.hpp"
#include "everypair/io/output.hpp"
#include "everypair/jobs/search/searches.hpp"

namespace everypair::detail {

inline constexpr std::int64_t kDefaultMaxPairs = 10'000'000'000;

// In the order of BitFormat.
inline const std::vector<std::string> kBitFormatNames{"bits", "hex", "uint64", "fps", "fasta", "packed"};

// Fields bear the command line's names.
struct SearchRequest {
  Input input;
  BitOptions reading{};  // with the queries and the groups

  std::optional<std::string> metric{};  // by default, that of the input's format
  std::optional<std::string> alpha{};   // decimals
  std::optional<std::string> beta{};
  std::optional<std::string> min_similarity{};
  std::optional<std::int64_t> max_distance{};
  std::optional<std::int64_t> min_sites{};
  bool needs_limit = false;

  std::optional<Input> skip{};
  bool one_based = false;
  bool portable = false;
};

struct Search {
  Comparison comparison;
  std::shared_ptr<const VectorFile> vectors;  // as in BitInputs
};

// Collective. The labels go to `presentation`.
Search read_search(const Call& call, const SearchRequest& request, Presentation& presentation);

// For `clusters`: warns of a sequence that joins others by its unknown sites.
void warn_of_bridge(const Call& call, const SearchRequest& request, const Comparison& comparison, const Labels& ids);

// The narrowest that holds every value.
Type matrix_type(const Comparison& comparison);

}  // namespace everypair::detail
