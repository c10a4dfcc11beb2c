// The minimum spanning tree by Borůvka's rounds, in which each component takes its shortest edge to another.
//
// A sweep finds a few nearest rows in other components. The last of a row's list bounds the edges that it has yet to
// see, so one sweep serves many rounds, and the next asks only of the rows whose bounds leave their component in doubt.
// Each sweep at least halves the components.
#include <map>

#include "everypair/jobs/search/sequence.hpp"
#include "everypair/kernels/points/tree/hilbert.hpp"

namespace everypair::detail {
namespace {

// Of a row, in one sweep. In few dimensions a far query costs as much as its list is long, and a sweep is cheap:
// with six edges in every sweep, clumped points take a third longer.
constexpr std::int64_t kListedEdges = 6;
constexpr std::int64_t kListedFarEdges = 1;

constexpr Key kNoEdge{~Score{0}, ~std::uint64_t{0}};

Array save_keys(const std::vector<Key>& keys) {
  Array words(Type::u64, 2 * std::ssize(keys));
  std::ranges::copy(std::as_bytes(std::span(keys)), words.bytes().begin());
  return words;
}

std::vector<Key> saved_keys(const State& saved, const char* name, std::int64_t count = -1) {
  const auto words = entry(saved, name, count < 0 ? -1 : 2 * count).as<const std::uint64_t>();
  std::vector<Key> keys(words.size() / 2);
  for (std::size_t n = 0; n < keys.size(); ++n) keys[n] = {words[2 * n], words[2 * n + 1]};
  return keys;
}

// An edge is the key of its value and its two rows, the lower first. No two are equal, so the tree is unique.
struct PartialTree {
  std::vector<RowNumber> components;  // of every row, named by their first rows
  std::vector<Key> edges;             // of the tree
  std::vector<Key> candidates;        // every edge between components that is within the bound of either of its rows
  std::vector<Key> bounds;            // of every row
  std::vector<RowNumber> open;        // the rows that must look further

  State save() const {
    return {{"components", Array(components)},
            {"edges", save_keys(edges)},
            {"candidates", save_keys(candidates)},
            {"bounds", save_keys(bounds)},
            {"open", Array(open)}};
  }

  static PartialTree restore(const State& saved, std::int64_t rows) {
    PartialTree tree{saved_rows(saved, "components", rows, rows), saved_keys(saved, "edges"),
                     saved_keys(saved, "candidates"), saved_keys(saved, "bounds", rows),
                     saved_rows(saved, "open", -1, rows)};
    const auto cannot_be = [&](const Key& edge) { return i_of(edge.index) >= rows || j_of(edge.index) >= rows; };
    bool is_damaged = std::ranges::any_of(tree.edges, cannot_be) || std::ranges::any_of(tree.candidates, cannot_be);
    for (RowNumber row = 0; row < rows; ++row) is_damaged |= tree.components[row] > row;
    if (is_damaged) refuse("the saved state has a tree that cannot be");
    return tree;
  }

  // `j` and `values` hold equally many for each open row.
  void add_lists(std::span<const std::int64_t> j, const Array& values, const ScoreScale& order) {
    const std::int64_t listed = std::ssize(j) / std::ssize(open);
    candidates.reserve(candidates.size() + j.size());
    for (std::int64_t n = 0; n < std::ssize(open); ++n) {
      const RowNumber row = open[n];
      Key edge = kNoEdge;
      for (std::int64_t place = n * listed; place < (n + 1) * listed; ++place) {
        edge = kNoEdge;
        if (j[place] < 0) break;
        const auto other = static_cast<RowNumber>(j[place]);
        edge = {order.score(value_at(values, place)), pair_index(std::min(row, other), std::max(row, other))};
        if (bounds[row] < edge && bounds[other] < edge) candidates.push_back(edge);
      }
      bounds[row] = edge;
    }
  }

  // Runs rounds for as long as any component is sure of its shortest edge.
  void grow() {
    std::vector<Key> shortest(components.size());
    do {
      find_shortest(shortest);
    } while (join(shortest));
  }

 private:
  // Also opens the rows that may have a shorter edge than their component knows of.
  void find_shortest(std::vector<Key>& shortest) {
    std::ranges::fill(shortest, kNoEdge);
    std::erase_if(candidates, [&](const Key& edge) {
      const RowNumber a = components[i_of(edge.index)];
      const RowNumber b = components[j_of(edge.index)];
      if (a == b) return true;
      if (edge < shortest[a]) shortest[a] = edge;
      if (edge < shortest[b]) shortest[b] = edge;
      return false;
    });
    open.clear();
    for (RowNumber row = 0; row < components.size(); ++row) {
      if (bounds[row] < shortest[components[row]]) open.push_back(row);
    }
  }

  bool join(std::vector<Key>& shortest) {
    for (const RowNumber row : open) shortest[components[row]] = kNoEdge;
    const std::size_t before = edges.size();
    const auto root = [&](RowNumber row) {
      while (components[row] != row) row = components[row] = components[components[row]];
      return row;
    };
    for (const Key& edge : shortest) {
      if (!(edge < kNoEdge)) continue;
      const RowNumber a = root(i_of(edge.index));
      const RowNumber b = root(j_of(edge.index));
      if (a == b) continue;
      components[std::max(a, b)] = std::min(a, b);
      edges.push_back(edge);
    }
    for (RowNumber& component : components) component = components[component];
    return edges.size() > before;
  }
};

// One component need not look, since the others will find it. Where most rows must, all do, and meet each pair once.
void choose_queries(PartialTree& tree) {
  std::vector<RowNumber> counts(tree.components.size());
  for (const RowNumber row : tree.open) ++counts[tree.components[row]];
  const std::int64_t spared = std::ranges::max_element(counts) - counts.begin();
  std::erase_if(tree.open, [&](RowNumber row) { return tree.components[row] == spared; });
  if (2 * tree.open.size() > counts.size()) tree.open = all_rows(std::ssize(counts));
}

class TreeJob final : public SearchSequence {
 public:
  TreeJob(const Context& context, const Comparison& comparison)
      : SearchSequence(context, comparison, {}), order_(ScoreScale::of_numbers(is_similarity(comparison.metric))) {}

  Needs needs() const override {
    return needs_beside(*make_knn_job(context_, comparison_, kListedEdges), 160 + 32 * kListedEdges, 24 * rows());
  }

 private:
  State first_state() const override {
    return PartialTree{.components = all_rows(rows()), .bounds = std::vector<Key>(rows()), .open = all_rows(rows())}
        .save();
  }

  std::unique_ptr<Job> search_from(const State& state) override {
    tree_ = PartialTree::restore(state, rows());
    if (tree_.open.empty()) {
      set_result(sorted_edges());
      return nullptr;
    }
    const bool has_boxes =
        comparison_.input.has_points() && !comparison_.formula && comparison_.width() <= points::kMostTreeDimensions;
    // So that the sweeps share one tree of boxes.
    if (has_boxes && !comparison_.prepared && !comparison_.box.is_given() && !comparison_.sky) {
      comparison_.prepared = prepare_input(context_, comparison_);
    }
    Comparison between = comparison_;
    if (!tree_.edges.empty()) skip_within_components(between);
    if (std::ssize(tree_.open) < rows()) between = subset_of(device_, between, all_rows(rows()), tree_.open);
    return make_knn_job(context_, between, has_boxes && !tree_.edges.empty() ? kListedFarEdges : kListedEdges);
  }

  State after(Fold& fold) override {
    const std::vector<Array> lists = columns_of(fold);
    tree_.add_lists(lists[0].as<const std::int64_t>(), lists[1], order_);
    tree_.grow();
    choose_queries(tree_);
    return tree_.save();
  }

  void skip_within_components(Comparison& comparison) const {
    std::vector<std::int64_t> labels(tree_.components.begin(), tree_.components.end());
    comparison.has_two_groups = comparison.groups.size() > 0;
    if (comparison.has_two_groups) {
      const Array groups = device_.download(comparison.groups);
      std::map<std::int64_t, std::int64_t> codes;
      for (std::int64_t row = 0; row < rows(); ++row) {
        labels[row] |= codes.try_emplace(groups.as<const std::int64_t>()[row], row).first->second << 32;
      }
    }
    comparison.groups = Array(std::move(labels));
  }

  Result sorted_edges() {
    std::sort(tree_.edges.begin(), tree_.edges.end());
    const std::int64_t count = std::ssize(tree_.edges);
    Result result{{Layout::records, pair_fields(scoring_of(comparison_).value_field()), count, rows()}};
    for (const Field& field : result.shape.fields) result.columns.emplace_back(field.type, count);
    auto* const i = result.columns[0].data_if<std::int64_t>();
    auto* const j = result.columns[1].data_if<std::int64_t>();
    const ValueColumn values = value_column(result.columns[2]);
    for (std::int64_t n = 0; n < count; ++n) {
      const Key edge = tree_.edges[n];
      i[n] = i_of(edge.index);
      j[n] = j_of(edge.index);
      if (values.integers != nullptr) values.integers[n] = static_cast<std::int32_t>(order_.value(edge.score));
      if (values.reals != nullptr) values.reals[n] = order_.value(edge.score);
    }
    return result;
  }

  ScoreScale order_;  // of the values as they are written
  PartialTree tree_;
};

}  // namespace

std::unique_ptr<Job> make_tree_job(const Context& context, const Comparison& comparison) {
  need_undirected(comparison, "a tree needs");
  return std::make_unique<TreeJob>(context, comparison);
}

}  // namespace everypair::detail
