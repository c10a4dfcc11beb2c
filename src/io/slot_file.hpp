// Reads allele tables, MinHash signatures or counts, from text or arrays.
#pragma once
#include "everypair/core/slot_set.hpp"
#include "everypair/io/bit_file.hpp"

namespace everypair::detail {

enum class SlotKind : std::uint8_t { alleles, hashes, counts };

struct SlotInputs {
  SlotSet input;
  std::optional<SlotSet> queries;  // with the input's columns, in its order
  Labels ids;
  Labels query_ids;
  Array groups;  // as in BitInputs
  Array preferences;
  std::vector<std::string> notes;
};

// Collective: the root reads, and warns, and the other ranks get copies. Of the options, those on the queries, the ids,
// the groups, the preferences and the header apply, and `count_sites` silences the warning of rows with few calls.
SlotInputs read_slots(const Input& given, SlotKind kind, const BitOptions& options, Ranks& ranks,
                      const std::function<void(const std::string&)>& warn);

}  // namespace everypair::detail
