// Labels that CSV or PHYLIP must change, labels that cannot tell clusters apart, and negative branches.
#include "everypair/io/output_warnings.hpp"

#include <fmt/format.h>

#include <bit>
#include <optional>
#include <unordered_set>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/write/text_writer.hpp"

namespace everypair::detail {
namespace {

// Among `rows`, or without them among all.
std::optional<std::string_view> find_formula(const Labels* labels, const Array* rows = nullptr) {
  if (labels == nullptr) return std::nullopt;
  if (rows != nullptr && rows->type() == Type::i64 && rows->size() < labels->size()) {
    for (const std::int64_t row : rows->as<std::int64_t>()) {
      if (row >= 0 && spreadsheet_would_run((*labels)[row])) return (*labels)[row];
    }
    return std::nullopt;
  }
  for (std::int64_t row = 0; row < labels->size(); ++row) {
    if (spreadsheet_would_run((*labels)[row])) return (*labels)[row];
  }
  return std::nullopt;
}

// The first text of the result that a spreadsheet would take for a formula.
std::optional<std::string_view> find_formula(const Result& result, const Presentation& presentation) {
  const Layout layout = result.shape.layout;
  std::optional<std::string_view> found;
  if (layout != Layout::records) found = find_formula(presentation.labels_of({.role = Role::query_row}));
  if (layout == Layout::matrix && !found) found = find_formula(presentation.labels_of({.role = Role::input_row}));
  for (std::size_t k = 0; k < result.shape.fields.size() && !found; ++k) {
    const Field& field = result.shape.fields[k];
    if (spreadsheet_would_run(field.name)) return field.name;
    found = find_formula(presentation.labels_of(field), k < result.columns.size() ? &result.columns[k] : nullptr);
  }
  return found;
}

// Two rows with one id in different clusters, by a hash table of the first row of each id.
std::optional<std::pair<std::int64_t, std::int64_t>> find_split_id(std::span<const std::int64_t> clusters,
                                                                   const Labels& ids) {
  std::vector<std::int32_t> first_rows(std::bit_ceil(2 * clusters.size()), -1);
  const std::size_t mask = first_rows.size() - 1;
  for (std::int32_t row = 0; row < std::ssize(clusters); ++row) {
    std::size_t slot = std::hash<std::string_view>()(ids[row]) & mask;
    while (first_rows[slot] >= 0 && ids[first_rows[slot]] != ids[row]) slot = (slot + 1) & mask;
    if (first_rows[slot] < 0) first_rows[slot] = row;
    if (clusters[first_rows[slot]] != clusters[row]) return std::pair{first_rows[slot], row};
  }
  return std::nullopt;
}

// PHYLIP and Newick know a row by its name alone.
std::optional<std::string> find_repeated_name(const Labels& ids, OutputFormat format) {
  if (format != OutputFormat::phylip && format != OutputFormat::newick) return std::nullopt;
  std::unordered_set<std::string> seen;
  for (std::int64_t row = 0; row < ids.size(); ++row) {
    const auto [name, is_new] = seen.emplace(format == OutputFormat::phylip ? phylip_name(ids[row]) : ids[row]);
    if (!is_new) return *name;
  }
  return std::nullopt;
}

// The first edge of a tree is its shortest.
bool has_negative_branch(const Result& tree) {
  if (tree.columns.size() < 3 || tree.columns[2].type() != Type::f64 || tree.columns[2].size() == 0) return false;
  const double value = tree.columns[2].as<const double>()[0];
  return tree.shape.fields[2].name == "similarity" ? value > 1 : value < 0;
}

}  // namespace

std::vector<std::string> output_warnings(const std::string& path, const Result& result,
                                         const Presentation& presentation) {
  std::vector<std::string> warnings;
  const OutputFormat format = output_format(path);
  if (format == OutputFormat::hdf5 || presentation.totals_only) return warnings;
  if (const auto text = format == OutputFormat::csv ? find_formula(result, presentation) : std::nullopt) {
    warnings.push_back(
        fmt::format("{}: {} and any text like it gain a leading ' in CSV, so that a spreadsheet does not run them; "
                    "TSV (-o FILE.tsv) keeps them as they are",
                    path, shown(*text)));
  }
  for (std::int64_t row = 0; format == OutputFormat::phylip && warnings.empty() && row < presentation.ids.size();
       ++row) {
    const std::string name = phylip_name(presentation.ids[row]);
    if (name == presentation.ids[row]) continue;
    warnings.push_back(
        fmt::format("{}: a blank ends a name in PHYLIP, so {} is written as {}, and any like it likewise", path,
                    shown(presentation.ids[row]), shown(name)));
  }
  if (const std::optional<std::string> name = find_repeated_name(presentation.ids, format)) {
    warnings.push_back(fmt::format("{}: several rows are named {}; --indices shows row numbers", path, shown(*name)));
  }
  if (format == OutputFormat::newick && has_negative_branch(result)) {
    warnings.push_back(fmt::format(
        "{}: some branches are negative, from a distance below 0 or a similarity above 1; tree viewers may refuse them",
        path));
  }
  const std::vector<Field>& fields = result.shape.fields;
  const bool names_clusters =
      !result.columns.empty() && fields[0].name == "cluster" && fields[0].role == Role::input_row;
  if (!names_clusters || presentation.ids.empty()) return warnings;
  if (const auto rows = find_split_id(result.columns[0].as<std::int64_t>(), presentation.ids)) {
    warnings.push_back(
        fmt::format("rows {} and {} have one id, {}, but are in different clusters, which ids may not tell "
                    "apart; --indices shows row numbers",
                    rows->first, rows->second, shown(presentation.ids[rows->first])));
  }
  return warnings;
}

}  // namespace everypair::detail
