// How a result is shown, to and from its saved form.
#include "everypair/core/fail.hpp"
#include "everypair/io/output.hpp"

namespace everypair::detail {

const Labels* Presentation::labels_of(const Field& field) const {
  if (field.role == Role::value) {
    const auto found = words.find(field.name);
    return found == words.end() || found->second.empty() ? nullptr : &found->second;
  }
  const Labels& labels = field.role == Role::query_row && has_queries ? query_ids : ids;
  return labels.empty() ? nullptr : &labels;
}

State Presentation::save() const {
  State saved{{"has_queries", Array::scalar<std::uint8_t>(has_queries)},
              {"totals_only", Array::scalar<std::uint8_t>(totals_only)},
              {"diagonal", diagonal}};
  nest(saved, "ids", ids.save());
  nest(saved, "query_ids", query_ids.save());
  std::vector<std::string> names;
  for (const auto& [name, labels] : words) {
    nest(saved, fmt::format("words_{}", names.size()), labels.save());
    names.push_back(name);
  }
  saved["worded_fields"] = pack_texts(names);
  if (stacked_fields > 0) saved["stacked_fields"] = Array::scalar(stacked_fields);
  return saved;
}

Presentation Presentation::restore(const State& saved) {
  Presentation presentation{.ids = Labels(unnest(saved, "ids")),
                            .query_ids = Labels(unnest(saved, "query_ids")),
                            .has_queries = scalar<std::uint8_t>(saved, "has_queries") != 0,
                            .totals_only = scalar<std::uint8_t>(saved, "totals_only") != 0,
                            .diagonal = entry(saved, "diagonal")};
  if (saved.contains("stacked_fields")) presentation.stacked_fields = scalar<int>(saved, "stacked_fields");
  const std::vector<std::string> names = unpack_texts(entry(saved, "worded_fields"));
  for (std::size_t k = 0; k < names.size(); ++k) {
    presentation.words[names[k]] = Labels(unnest(saved, fmt::format("words_{}", k)));
  }
  return presentation;
}

}  // namespace everypair::detail
