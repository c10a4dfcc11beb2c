// The panel x * q + y is the point (x, y). For each c come the line x = c, and then those with y = slope * x + c.
#include "everypair/plan/panel_grid.hpp"

#include <fmt/format.h>

#include <cstdio>

#include "everypair/kernels/patch.hpp"

namespace everypair::detail {
namespace {

constexpr int kMostPanels = 1 << 24;

}  // namespace

std::string PanelLayout::name() const { return fmt::format("{} by {} panels", down, across); }

std::optional<PanelLayout> PanelLayout::named(const std::string& name) {
  int down = 0;
  int across = 0;
  std::sscanf(name.c_str(), "%8d by %8d", &down, &across);
  const PanelLayout layout{down, across};
  const bool can_be = std::min(down, across) > 0 && std::max(down, across) <= kMostPanels && layout.name() == name;
  return can_be ? std::optional(layout) : std::nullopt;
}

std::int64_t PanelList::rows() const {
  return panels.empty() ? 0 : (std::ssize(panels) - 1) * all.size + all[panels.back()].count();
}

std::optional<std::int64_t> PanelList::place_of(std::int64_t row) const {
  const auto found = std::ranges::lower_bound(panels, row / all.size);
  if (found == panels.end() || *found != row / all.size) return std::nullopt;
  return (found - panels.begin()) * all.size + row % all.size;
}

PanelGrid::PanelGrid(PanelLayout layout, std::int64_t queries, std::int64_t input, std::int64_t most_piece_rows)
    : layout_(layout), one_set_(queries == 0) {
  const std::int64_t rows = one_set_ ? input : queries;
  const std::int64_t least = ceil_div(rows, one_set_ ? layout.down * layout.across : layout.down);
  const std::int64_t pieces_in_panel = ceil_div(least, most_piece_rows);
  pieces_ = {rows, ceil_div(least, pieces_in_panel)};
  rows_ = {rows, pieces_in_panel * pieces_.size};
  columns_ = one_set_ ? rows_ : RowPieces{input, ceil_div(input, layout.across)};
}

// Consecutive blocks share a panel, so that a rank which does several has fewer rows to send.
PanelBlock PanelGrid::block(std::int64_t number) const {
  PanelBlock block{{rows_}, {columns_}};
  const auto add = [](PanelList& list, std::int64_t panel) {
    if (panel < list.all.count()) list.panels.push_back(panel);
  };
  if (!one_set_) {
    add(block.rows, number / layout_.across);
    add(block.columns, number % layout_.across);
    return block;
  }
  const std::int64_t q = layout_.down;
  const std::int64_t c = number / (q + 1);
  const std::int64_t slope = number % (q + 1) - 1;
  block.repeats = slope >= 0;
  for (std::int64_t k = 0; k < q; ++k) add(block.rows, block.repeats ? k * q + (slope * k + c) % q : c * q + k);
  block.columns = block.rows;
  return block;
}

std::int64_t next_prime(std::int64_t least) {
  for (std::int64_t number = std::max<std::int64_t>(least, 2);; ++number) {
    std::int64_t factor = 2;
    while (factor * factor <= number && number % factor != 0) ++factor;
    if (factor * factor > number) return number;
  }
}

}  // namespace everypair::detail
