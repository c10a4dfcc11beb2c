// Joins the rows edge by edge, and then walks the nodes with a stack, since a dendrogram may be as deep as it has rows.
#include "everypair/io/write/newick.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "everypair/io/write/text_writer.hpp"

namespace everypair::detail {
namespace {

// Outside quotes, an underscore stands for a blank.
void put_newick_label(std::string_view label, std::string& text) {
  const auto is_plain = [](char c) { return static_cast<unsigned char>(c) > ' '; };
  if (!label.empty() && std::ranges::all_of(label, is_plain) && label.find_first_of("()[]':;,_\"") == label.npos) {
    text += label;
    return;
  }
  text += '\'';
  for (const char letter : label) text.append(letter == '\'' ? 2 : 1, letter == '\n' || letter == '\r' ? ' ' : letter);
  text += '\'';
}

// Nodes are numbered as in SciPy: the rows, and then the joins.
struct Dendrogram {
  std::int64_t rows;
  std::vector<std::array<std::int64_t, 2>> children;  // of each join, the one with the first row first
  std::vector<double> heights;
  std::vector<std::int64_t> roots;

  explicit Dendrogram(const Result& tree) : rows(tree.shape.width) {
    const auto i = tree.columns[0].as<const std::int64_t>();
    const auto j = tree.columns[1].as<const std::int64_t>();
    const Array& values = tree.columns[2];
    const bool are_similarities = tree.shape.fields[2].name == "similarity";
    std::vector<std::int64_t> parents(rows);
    std::iota(parents.begin(), parents.end(), 0);
    std::vector<std::int64_t> tops = parents;  // the node of each set of rows, at its first
    const auto first_row = [&](std::int64_t row) {
      while (parents[row] != row) row = parents[row] = parents[parents[row]];
      return row;
    };
    for (std::size_t n = 0; n < i.size(); ++n) {
      const auto [low, high] = std::minmax({first_row(i[n]), first_row(j[n])});
      children.push_back({tops[low], tops[high]});
      const double value =
          values.type() == Type::f64 ? values.as<const double>()[n] : values.as<const std::int32_t>()[n];
      heights.push_back((are_similarities ? 1 - value : value) / 2);
      parents[high] = low;
      tops[low] = rows + static_cast<std::int64_t>(n);
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      if (parents[row] == row) roots.push_back(tops[row]);
    }
  }

  double height(std::int64_t node) const { return node < rows ? 0 : heights[node - rows]; }
};

}  // namespace

void write_newick(const std::string& path, const Result& tree, const Presentation& presentation) {
  constexpr std::size_t kBufferedBytes = 1 << 20;
  struct Visit {
    std::int64_t node;
    int children_written;
  };
  const Dendrogram dendrogram(tree);
  TextFileWriter file(path);
  std::string text;
  for (const std::int64_t root : dendrogram.roots) {
    for (std::vector<Visit> stack{{root, 0}}; !stack.empty();) {
      const auto [node, written] = stack.back();
      if (node >= dendrogram.rows && written < 2) {
        text += written == 0 ? '(' : ',';
        ++stack.back().children_written;
        stack.push_back({dendrogram.children[node - dendrogram.rows][written], 0});
        continue;
      }
      if (node >= dendrogram.rows) {
        text += ')';
      } else {
        put_newick_label(presentation.ids.empty() ? std::to_string(node) : presentation.ids[node], text);
      }
      stack.pop_back();
      if (!stack.empty()) {
        const double above = dendrogram.height(stack.back().node);
        const double own = dendrogram.height(node);
        fmt::format_to(std::back_inserter(text), ":{}", above == own ? 0 : above - own);
      }
      if (text.size() < kBufferedBytes) continue;
      file.append(std::as_bytes(std::span(text)));
      text.clear();
    }
    text += ";\n";
  }
  file.append(std::as_bytes(std::span(text)));
  file.commit();
}

}  // namespace everypair::detail
