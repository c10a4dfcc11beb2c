// Finds the part that each column plays, matches the queries' columns to the input's, and reads the rows.
#include "everypair/io/slot_file.hpp"

#include <algorithm>
#include <set>

#include "everypair/io/read/cells.hpp"
#include "everypair/io/read/first_lines.hpp"
#include "everypair/io/read/row_groups.hpp"
#include "everypair/io/read/slot_layout.hpp"
#include "everypair/io/read/slot_values.hpp"
#include "everypair/io/read/vector_label.hpp"

namespace everypair::detail {
namespace {

constexpr const char* kHintOfIds = "; --id names a column of labels";

// EnteroBase and GrapeTree put these beside the loci: further labels, the sequence type and its complex, the levels of
// HierCC, and remarks.
bool is_no_locus(std::string_view name) {
  const bool is_level = name.size() > 2 && equal_in_any_case(name.substr(0, 2), "HC") && is_digit(name[2]);
  return is_level || name.starts_with('#') || (!name.empty() && names_ids(name)) || equal_in_any_case(name, "cgST") ||
         equal_in_any_case(name, "Uberstrain") || equal_in_any_case(name, "clonal_complex");
}

bool is_call_or_gap(std::string_view cell) { return is_slot_value(cell) || is_missing_call(cell); }

// The cells of an array's first column, as far as they are needed to tell ids from slots.
std::vector<std::string> first_cells(ArrayFile& array) {
  constexpr std::int64_t kMostCells = 100;
  std::vector<std::string> cells(std::min({array.rows, array.block_rows(), kMostCells}));
  if (cells.empty() || array.fields[0].items == 0) return {};
  const Values values = array.values(0, 0, std::ssize(cells));
  for (std::int64_t row = 0; row < std::ssize(cells); ++row) cells[row] = trim(values.text(row, 0));
  return cells;
}

struct ColumnRoles {
  int id = -1;
  int group = -1;
  int preference = -1;
  std::vector<int> slots;
};

class SlotReader {
 public:
  SlotReader(SlotKind kind, const BitOptions& options, const Warn& warn)
      : kind_(kind), options_(options), warn_(warn), groups_(options) {}

  SlotInputs read(const Input& given) {
    check_group_options(options_);
    read_file(given, result_.ids);
    const std::int64_t rows = values_->rows();
    const std::string input = file_;
    of_queries_ = true;
    if (options_.queries) read_file(*options_.queries, result_.query_ids);
    if (options_.query) read_typed_query(*options_.query);

    const SlotSet all = values_->finish();
    result_.input = {rows, all.slots, all.values.slice(0, rows * all.slots)};
    if (all.rows > rows) {
      result_.queries = {all.rows - rows, all.slots, all.values.slice(rows * all.slots, (all.rows - rows) * all.slots)};
    }
    if (options_.groups) groups_.add_file(*options_.groups, rows, input, warn_);
    if (options_.query_groups) groups_.add_file(*options_.query_groups, all.rows - rows, file_, warn_);
    if (options_.groups || !options_.skip_same.empty()) result_.groups = groups_.finish(rows, warn_);
    result_.preferences = groups_.finish_preferences();
    return std::move(result_);
  }

 private:
  bool wants_groups() const { return !options_.skip_same.empty() && !(of_queries_ && options_.query_groups); }

  void read_file(const Input& given, Labels& ids) {
    OpenedInput opened = open_input(given, !options_.id.empty() || wants_groups() || !options_.prefer.empty(), warn_);
    const std::int64_t before = values_ ? values_->rows() : 0;
    if (opened.array) {
      read_array(*opened.array, ids);
    } else {
      read_text(LineReader(std::move(opened.text).value()), ids);
    }
    if (!values_ || values_->rows() == before) refuse("{}: the input is empty: it holds no rows", file_);
    if (!opened.array && !ids.empty() && names_a_total(ids[ids.size() - 1])) {
      warn_(fmt::format("{}: {}", file_, kDoubtOfTotal));
    }
  }

  // `names` has one for each column, which may be empty.
  ColumnRoles assign(const std::vector<std::string>& names, bool starts_with_ids) {
    ColumnRoles roles;
    if (!options_.id.empty()) roles.id = (of_queries_ ? find_column : require_column)(names, options_.id, file_);
    if (!options_.prefer.empty()) roles.preference = require_column(names, options_.prefer, file_);
    if (wants_groups() && (roles.group = find_column(names, options_.skip_same, file_)) < 0) {
      BitOptions described = options_;
      described.text.is_of_queries = of_queries_;
      refuse_group_column(file_, described, names.back().empty() ? "its columns have no names" : shown(names));
    }
    if (roles.id < 0 && starts_with_ids) roles.id = 0;
    has_id_column_ = roles.id >= 0;
    if (kind_ == SlotKind::alleles && roles.id == 0 && options_.id.empty()) doubt_first_as_ids(names);
    for (int column = 0; column < std::ssize(names); ++column) {
      if (column == roles.id || column == roles.group || column == roles.preference) continue;
      if (kind_ == SlotKind::alleles && is_no_locus(names[column])) {
        result_.notes.push_back(
            fmt::format("{}: the column {} is no locus, and is left out", file_, shown(names[column])));
      } else {
        roles.slots.push_back(column);
      }
    }
    if (roles.slots.empty()) refuse("{}: there is no column to compare, beside the labels", file_);
    if (of_queries_) {
      match_to_input(names, roles.slots);
    } else {
      if (std::ssize(roles.slots) > kMostSlots) refuse("{}: more than the limit of {} slots", file_, kMostSlots);
      for (const int column : roles.slots) slot_names_.push_back(names[column]);
      values_.emplace(kind_, std::ssize(roles.slots));
    }
    return roles;
  }

  void doubt_first_as_ids(const std::vector<std::string>& names) const {
    if (names[0].empty() || is_no_locus(names[0])) return;
    const auto other = std::ranges::find_if(names, [](const std::string& name) {
      return !name.empty() && names_ids(name) && !equal_in_any_case(name, "ST") && !equal_in_any_case(name, "ST_id");
    });
    if (other == names.end()) return;
    warn_(fmt::format("{}: the first column, {}, is taken as the ids, and not {}; --id names the one that is", file_,
                      shown(names[0]), shown(*other)));
  }

  void doubt_first_column(const std::vector<std::string>& names, const ColumnRoles& roles) const {
    if (of_queries_ || roles.id >= 0 || roles.slots.front() != 0) return;
    warn_(fmt::format("{}: the first column, {}, is compared like the others; if it holds labels, pass --id '#1'",
                      file_, shown(names[0])));
  }

  void check_query_width(std::int64_t slots) const {
    if (slots == std::ssize(slot_names_)) return;
    refuse("{} has {} to compare, but the input has {}", file_, counted(slots, "column"), slot_names_.size());
  }

  // By their names, where both have them.
  void match_to_input(const std::vector<std::string>& names, std::vector<int>& slots) const {
    check_query_width(std::ssize(slots));
    const auto is_same = [&](int column, const std::string& name) { return names[column] == name; };
    if (slot_names_.back().empty() || names[slots.back()].empty() || std::ranges::equal(slots, slot_names_, is_same))
      return;
    const ColumnIndex index(names);
    for (std::size_t slot = 0; slot < slots.size(); ++slot) {
      slots[slot] = index.find(slot_names_[slot], file_);
      if (slots[slot] < 0) refuse("{} has no column {}, which the input has", file_, shown(slot_names_[slot]));
    }
  }

  // `place` is a line or a row.
  [[gnu::noinline]] void report(SlotValues::Fault fault, const std::string& place, std::int64_t slot,
                                std::string_view cell) {
    const std::string name =
        slot_names_[slot].empty() ? fmt::format("slot {}", slot) : "column " + shown(slot_names_[slot]);
    const std::string where = fmt::format("{}{}: {} holds {}", file_, place, name, shown(cell));
    if (fault == SlotValues::Fault::negative) refuse("{}, but a count cannot be negative", where);
    if (fault == SlotValues::Fault::no_integer) {
      refuse("{}, which is no integer{}", where, is_call_or_gap(cell) ? "" : kHintOfIds);
    }
    warned_of_code_ = true;
    warn_(where + ", which is neither a call nor a known code; it and any like it are taken as missing" +
          (has_id_column_ ? "" : kHintOfIds));
  }

  bool is_worth_reporting(SlotValues::Fault fault) const {
    return fault != SlotValues::Fault::none && (fault != SlotValues::Fault::unknown_code || !warned_of_code_);
  }

  void add_row(const char* unit, std::int64_t number) {
    if (kind_ == SlotKind::alleles && !options_.count_sites && !warned_of_gaps_ && values_->has_few_calls()) {
      warned_of_gaps_ = true;
      warn_(
          fmt::format("{}, {} {}: less than a tenth of the loci have a call, so this row, and any like it, is near "
                      "every other; take such rows out, or in a search with limits let --min-sites N pass only the "
                      "pairs that can be compared at N loci",
                      file_, unit, number));
    }
    if (values_->add_row()) return;
    refuse("{}, {} {}: the counts add up to more than the limit of {}", file_, unit, number, kMostCountTotal);
  }

  // Of a comment with as many cells as a row, since a label may start with #.
  bool is_row_after_all(const Cells& cells, const ColumnRoles& roles, std::int64_t line) {
    if (roles.id != 0 && roles.group != 0) return false;
    const auto is_set = [&](int column) { return !cells[column].empty() && is_call_or_gap(cells[column]); };
    if (is_slot_value(cells[roles.slots.back()])) return true;
    if (2 * std::ranges::count_if(roles.slots, is_set) >= std::ssize(roles.slots)) return true;
    if (cells[0] != "#" && !cells[0].starts_with("# ") && !std::exchange(warned_of_comment_, true)) {
      warn_(
          fmt::format("{}, line {}: taken as a comment, as is any like it; if {} is the id of a row, put it in quotes",
                      file_, line, shown(cells[0])));
    }
    return false;
  }

  void read_text(LineReader lines, Labels& ids) {
    file_ = lines.name();
    TextOptions text = options_.text;
    if (of_queries_) text = {.has_header = options_.queries_have_header, .is_of_queries = true};
    const SlotLayout layout = find_slot_layout(lines.sample(), file_, text, kind_ == SlotKind::alleles, warn_);
    if (layout.width == 0) return;
    std::vector<std::string> names = layout.header;
    names.resize(layout.width);
    const ColumnRoles roles = assign(names, layout.starts_with_ids || kind_ == SlotKind::alleles);
    if (may_start_with_ids(names)) doubt_first_column(names, roles);

    lines.skip_to(layout.first_line);
    Cells cells;
    RowNames row_names;
    for (std::string_view line; lines.next(line);) {
      if (is_empty_row(line)) continue;
      const Cells::Fault fault = cells.split(line, layout.separator, kMaxInputColumns);
      const bool fits = fault == Cells::Fault::none && cells.filled() <= layout.width && layout.width <= cells.size();
      if (is_comment(line) && !(fits && is_row_after_all(cells, roles, lines.number()))) continue;
      if (fault == Cells::Fault::too_many) lines.refuse_line("more than the limit of {} columns", kMaxInputColumns);
      if (fault != Cells::Fault::none) lines.refuse_line("a quote is not closed at the end of its cell");
      if (!fits) {
        lines.refuse_line("{}, but line {} has {}", counted(cells.size(), "cell"), layout.widths_line, layout.width);
      }
      for (std::int64_t slot = 0; slot < std::ssize(roles.slots); ++slot) {
        const std::string_view cell = cells[roles.slots[slot]];
        const SlotValues::Fault of_cell = values_->set(slot, cell);
        if (is_worth_reporting(of_cell)) report(of_cell, fmt::format(", line {}", lines.number()), slot, cell);
      }
      add_row("line", lines.number());
      // The index of pandas has no name, and is no label where it only counts.
      if (roles.id >= 0 && !layout.header.empty() && names[roles.id].empty()) {
        row_names.push_back(cells[roles.id]);
      } else if (roles.id >= 0) {
        ids.push_back(cells[roles.id]);
      }
      if (roles.group >= 0 && !groups_.add(cells[roles.group])) {
        lines.refuse_line("column {} is empty or NaN", shown(options_.skip_same));
      }
      if (roles.preference >= 0 && !groups_.add_preference(cells[roles.preference])) {
        lines.refuse_line("--prefer needs a number, not {}", shown(cells[roles.preference]));
      }
    }
    if (ids.empty()) ids = row_names.finish();
  }

  void read_typed_query(const std::string& query) {
    file_ = "--query";
    const std::vector<std::string_view> cells = split_words(query, " \t\r\n,;[]()");
    check_query_width(std::ssize(cells));
    for (std::int64_t slot = 0; slot < std::ssize(cells); ++slot) {
      const SlotValues::Fault fault = values_->set(slot, cells[slot]);
      if (is_worth_reporting(fault)) report(fault, "", slot, cells[slot]);
    }
    add_row("row", 0);
  }

  // A table's ids may be in its index, so even among alleles its first column holds them only where it looks so.
  ColumnRoles assign_in_array(ArrayFile& array, const std::vector<std::string>& names) {
    if (names.size() < 2 || (names[0].empty() && !array.fields[0].element.is_text())) return assign(names, false);
    const std::vector<std::string> cells = first_cells(array);
    const bool holds_words = 2 * std::ranges::count_if(cells, is_call_or_gap) < std::ssize(cells);
    ColumnRoles roles = assign(names, holds_words || (!names[0].empty() && names_ids(names[0])));
    const bool all_differ = cells.size() >= 5 && std::set(cells.begin(), cells.end()).size() == cells.size();
    if (may_start_with_ids(names) || (kind_ == SlotKind::alleles && all_differ)) doubt_first_column(names, roles);
    return roles;
  }

  void read_array(ArrayFile& array, Labels& ids) {
    file_ = array.name;
    std::vector<std::string> names;
    std::vector<std::pair<int, std::int64_t>> items;  // the field and the item of each column
    for (int field = 0; field < std::ssize(array.fields); ++field) {
      const auto& [name, element, count] = array.fields[field];
      if (count > kMostSlots) refuse("{}: more than the limit of {} slots", file_, kMostSlots);
      if (!element.is_number() && !element.is_text())
        refuse("{}: {} holds neither numbers nor text", file_, shown(name));
      for (std::int64_t item = 0; item < count; ++item) {
        names.push_back(count == 1 ? name : "");
        items.emplace_back(field, item);
      }
    }
    // A flat array is one query.
    if (of_queries_ && names.size() == 1 && slot_names_.size() > 1 && !wants_groups()) return read_flat_query(array);
    const ColumnRoles roles = assign_in_array(array, names);
    if (!of_queries_) values_->expect(array.fields[items[roles.slots.front()].first].element);
    const int first_field = items[roles.slots.front()].first;
    const bool is_one_field =
        array.fields[first_field].items == std::ssize(roles.slots) && items[roles.slots.back()].first == first_field;

    std::vector<Values> fields(array.fields.size());
    const std::int64_t block = array.block_rows();
    for (std::int64_t first = 0; first < array.rows; first += block) {
      const std::int64_t count = std::min(block, array.rows - first);
      for (int field = 0; field < std::ssize(fields); ++field) fields[field] = array.values(field, first, count);
      for (std::int64_t row = 0; row < count; ++row) {
        const auto text_of = [&](int column) { return fields[items[column].first].text(row, items[column].second); };
        const bool is_set = is_one_field && values_->set_plain_row(fields[first_field], row);
        for (std::int64_t slot = 0; !is_set && slot < std::ssize(roles.slots); ++slot) {
          const auto [field, item] = items[roles.slots[slot]];
          const SlotValues::Fault fault = values_->set(slot, fields[field], row, item);
          if (!is_worth_reporting(fault)) continue;
          report(fault, fmt::format(", row {}", first + row), slot, text_of(roles.slots[slot]));
        }
        add_row("row", first + row);
        if (roles.id >= 0) ids.push_back(text_of(roles.id));
        if (roles.group >= 0 && !groups_.add(text_of(roles.group))) {
          refuse("{}, row {}: column {} is empty or NaN", file_, first + row, shown(options_.skip_same));
        }
        if (roles.preference >= 0 && !groups_.add_preference(text_of(roles.preference))) {
          refuse("{}, row {}: --prefer needs a number, not {}", file_, first + row, shown(text_of(roles.preference)));
        }
      }
    }
  }

  void read_flat_query(ArrayFile& array) {
    if (array.rows != std::ssize(slot_names_)) check_query_width(array.rows);
    const Values values = array.values(0, 0, array.rows);
    for (std::int64_t slot = 0; slot < array.rows; ++slot) {
      const SlotValues::Fault fault = values_->set(slot, values, slot, 0);
      if (is_worth_reporting(fault)) report(fault, "", slot, values.text(slot, 0));
    }
    add_row("row", 0);
  }

  SlotKind kind_;
  const BitOptions& options_;
  const Warn& warn_;
  RowGroups groups_;
  std::optional<SlotValues> values_;
  std::vector<std::string> slot_names_;  // of the input; empty ones where it has none
  std::string file_;                     // that is being read
  bool of_queries_ = false;
  bool has_id_column_ = false;
  bool warned_of_comment_ = false;
  bool warned_of_code_ = false;
  bool warned_of_gaps_ = false;
  SlotInputs result_;
};

State save_slots(const SlotSet& set, const Labels& ids) {
  State state{{"rows", Array::scalar(set.rows)}, {"slots", Array::scalar(set.slots)}, {"values", set.values}};
  nest(state, "ids", ids.save());
  return state;
}

SlotSet restore_slots(const State& state, Labels& ids) {
  ids = Labels(unnest(state, "ids"));
  return {scalar<std::int64_t>(state, "rows"), scalar<std::int64_t>(state, "slots"), entry(state, "values")};
}

}  // namespace

SlotInputs read_slots(const Input& given, SlotKind kind, const BitOptions& options, Ranks& ranks, const Warn& warn) {
  SlotInputs inputs;
  const State state = ranks.from_root([&] {
    inputs = SlotReader(kind, options, warn).read(given);
    State saved{{"groups", inputs.groups}, {"preferences", inputs.preferences}};
    nest(saved, "input", save_slots(inputs.input, inputs.ids));
    if (inputs.queries) nest(saved, "queries", save_slots(*inputs.queries, inputs.query_ids));
    return saved;
  });
  ranks.agree([&] {
    if (ranks.is_root()) return;
    inputs.groups = entry(state, "groups");
    inputs.preferences = entry(state, "preferences");
    inputs.input = restore_slots(unnest(state, "input"), inputs.ids);
    if (options.queries || options.query) inputs.queries = restore_slots(unnest(state, "queries"), inputs.query_ids);
  });
  return inputs;
}

}  // namespace everypair::detail
