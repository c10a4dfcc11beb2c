// The blocks of panels hold each pair once.
#include "everypair/plan/panel_grid.hpp"

#include "support/catch.hpp"

TEST_CASE("each pair lies in one block that does not repeat it") {
  using namespace everypair::detail;
  const std::int64_t input = GENERATE(2, 49, 50, 131);
  const auto [layout, queries] = GENERATE(table<PanelLayout, std::int64_t>(
      {{{2, 2}, 0}, {{3, 3}, 0}, {{7, 7}, 0}, {{1, 4}, 1}, {{3, 1}, 10}, {{4, 6}, 9}}));
  const PanelGrid grid(layout, queries, input, GENERATE(1, 4, 1000));
  std::vector<int> met((queries > 0 ? queries : input) * input);
  bool is_sound = true;
  for (std::int64_t number = 0; number < grid.blocks(); ++number) {
    const auto [rows, columns, repeats] = grid.block(number);
    is_sound = is_sound && rows.rows() <= grid.block(0).rows.rows() && rows.all.size % grid.pieces().size == 0;
    for (std::uint32_t i = 0; i < rows.rows(); ++i) {
      is_sound = is_sound && rows.place_of(rows.row_at(i)) == i && (i == 0 || rows.row_at(i - 1) < rows.row_at(i));
      for (std::uint32_t j = 0; j < columns.rows(); ++j) {
        if (!repeats || rows.panel_at(i) != columns.panel_at(j)) ++met.at(rows.row_at(i) * input + columns.row_at(j));
      }
    }
  }
  REQUIRE(is_sound);
  REQUIRE(met == std::vector(met.size(), 1));
  REQUIRE(PanelLayout::named(layout.name())->across == layout.across);
}
