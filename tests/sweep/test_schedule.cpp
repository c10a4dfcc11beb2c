// Tile numbers, sets of tiles, shares and hands.
#include <algorithm>
#include <random>
#include <set>

#include "everypair/kernels/tile_grid.hpp"
#include "everypair/sweep/row_fold.hpp"
#include "everypair/sweep/schedule.hpp"
#include "support/catch.hpp"
#include "sweep/toy_job.hpp"

using namespace everypair::detail;

TEST_CASE("tile numbers and places correspond one to one") {
  const TileGrid grid = GENERATE(TileGrid::triangle(1), TileGrid::triangle(64), TileGrid::triangle(65),
                                 TileGrid::triangle(200), TileGrid::triangle(49, 4), TileGrid::triangle(7, 1),
                                 TileGrid::rectangle(1, 9), TileGrid::rectangle(131, 3));
  std::int64_t places = 0;
  bool agree = true;
  for (std::int64_t row = 0; row < grid.rows(); ++row) {
    for (std::int64_t column = 0; column < (grid.is_triangle() ? row + 1 : grid.columns()); ++column, ++places) {
      const std::int64_t tile = grid.number({row, column});
      agree = agree && tile < grid.count() && grid.place(tile).row == row && grid.place(tile).column == column;
    }
  }
  REQUIRE(agree);
  REQUIRE(places == grid.count());
}

TEST_CASE("tile numbers are exact where a double's square root is not") {
  const std::int64_t rows = 2'000'000'011;
  const TileGrid grid = TileGrid::triangle(rows);
  for (const TilePlace place : {TilePlace{rows - 1, rows - 1}, {rows - 1, 0}, {rows - 2, rows - 2}, {rows / 2, 5}}) {
    REQUIRE(grid.place(grid.number(place)).row == place.row);
    REQUIRE(grid.place(grid.number(place)).column == place.column);
  }
}

TEST_CASE("a thousandth of the tiles touches less than a tenth of the rows") {
  const TileGrid grid = TileGrid::triangle(10'000);
  std::set<std::int64_t> touched;
  for (std::int64_t k = 0; k < grid.count() / 1000; ++k) {
    const TilePlace place = grid.place(grid.count() / 3 + k);
    touched.insert({place.row, place.column});
  }
  REQUIRE(touched.size() < 1000);
}

TEST_CASE("the lines entered are the rows and columns that each band has touched") {
  const TileGrid grid =
      GENERATE(TileGrid::triangle(1), TileGrid::triangle(7, 1), TileGrid::triangle(49, 4), TileGrid::triangle(50, 4));
  const std::int64_t band = grid.rows() > 7 ? 4 : 1;
  std::set<std::pair<std::int64_t, std::int64_t>> touched;
  for (std::int64_t tile = 0; tile < grid.count(); ++tile) {
    REQUIRE(grid.lines_entered_before(tile) == std::ssize(touched));
    const TilePlace place = grid.place(tile);
    const std::int64_t top = place.row / band * band;
    for (std::int64_t row = top; row < std::min(top + band, grid.rows()); ++row) touched.insert({top, row});
    touched.insert({top, place.column});
  }
  REQUIRE(grid.lines_entered_before(grid.count()) == std::ssize(touched));
}

TEST_CASE("the area before a tile counts the pairs of the matrix in the tiles before it") {
  constexpr int kSide = 8;
  const int rows = GENERATE(1, 8, 61, 8 * 64 + 1, 1100);
  const int columns = GENERATE(0, 3, 21);  // 0 for a triangle
  const auto across = [](int lines) { return (lines + kSide - 1) / kSide; };
  const TileGrid grid =
      columns == 0 ? TileGrid::triangle(across(rows), 3) : TileGrid::rectangle(across(rows), across(columns));
  std::vector<double> pairs(grid.count());
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < (columns == 0 ? i + 1 : columns); ++j) {
      pairs[grid.number({i / kSide, j / kSide})] += columns == 0 && i == j ? 0.5 : 1;
    }
  }
  const auto before = [&](std::int64_t tile) {
    return grid.area_before(tile, double{1} * rows / kSide, double{1} * (columns == 0 ? rows : columns) / kSide);
  };
  REQUIRE(before(0) == 0);
  for (std::int64_t tile = 0; tile < grid.count(); ++tile) {
    const double extra = before(tile + 1) - before(tile) - pairs[tile] / (kSide * kSide);
    REQUIRE((0 < extra && extra < 0.25 / (kSide * kSide) + 1e-9));
  }
}

TEST_CASE("a tile set agrees with a list of flags") {
  std::mt19937 random(1);
  TileSet set;
  std::vector<bool> added(300);
  for (int step = 0; step < 80; ++step) {
    const auto first = static_cast<std::int64_t>(random() % 290);
    const Tiles tiles{first, first + static_cast<std::int64_t>(random() % 10)};
    set.add(tiles);
    std::fill(added.begin() + tiles.first, added.begin() + tiles.end, true);

    std::vector<Tiles> gaps;
    for (std::int64_t tile = 20; tile < 250; ++tile) {
      if (added[tile]) continue;
      if (gaps.empty() || gaps.back().end != tile) gaps.push_back({tile, tile});
      ++gaps.back().end;
    }
    REQUIRE(TileSet(set.save()).missing_from({20, 250}).runs() == gaps);
  }
}

TEST_CASE("shares follow each other and hold equal work") {
  ToyJob job(GENERATE(3, 100'000));
  job.growing_cost = true;
  const Tiles whole{0, job.plan().tiles};
  std::int64_t end = 0;
  for (int index = 0; index < 64; ++index) {
    const Tiles share = share_of(job, whole, index, 64);
    REQUIRE(share.first == end);
    REQUIRE(work_of(job, share) <= work_of(job, whole) / 64 + static_cast<double>(whole.end));
    end = share.end;
  }
  REQUIRE(end == whole.end);
}

TEST_CASE("hands come from the front, in proportion to the rates") {
  const ToyJob job(0);
  TileSet pending;
  pending.add({10, 15});
  pending.add({20, 115});
  using Hands = std::vector<std::vector<Tiles>>;
  REQUIRE(deal(job, pending, {10, 30}, 1) == Hands{{{10, 15}, {20, 25}}, {{25, 55}}});
  REQUIRE(deal(job, pending, {10, 30}, 100) == Hands{{{10, 15}, {20, 40}}, {{40, 115}}});
}

TEST_CASE("homes are whole blocks, unless those are few") {
  const ToyJob job(0);
  TileSet pending;
  pending.add({5, 50});
  using Hands = std::vector<std::vector<Tiles>>;
  REQUIRE(deal_homes(job, pending, 3, 10) == Hands{{{5, 10}, {10, 20}}, {{20, 30}}, {{30, 40}, {40, 50}}});
  for (const int block : {1, 100})
    REQUIRE(deal_homes(job, pending, 3, block) == Hands{{{5, 20}}, {{20, 35}}, {{35, 50}}});
}

TEST_CASE("a rank that runs out takes the end of the longest hand, so that both end together") {
  const ToyJob job(0);
  using Hands = std::vector<std::vector<Tiles>>;
  const auto after = [&](Hands hands, double patience) {
    steal(job, hands, {10, 30, 10}, 1, patience);
    return hands;
  };
  const Hands uneven{{{0, 100}}, {}, {{200, 250}}};
  REQUIRE(after(uneven, 0) == Hands{{{0, 25}}, {{25, 100}}, {{200, 250}}});
  REQUIRE(after(uneven, 10) == uneven);
  const Hands one_idle{{{0, 100}}, {{100, 400}}, {}};  // of 10 seconds, which at best become 8
  REQUIRE(after(one_idle, 2.5) == one_idle);
  REQUIRE(after(one_idle, 1.5) != one_idle);
  REQUIRE(after({{{0, 90}, {300, 310}}, {}, {{200, 250}}}, 0) == Hands{{{0, 90}}, {{300, 310}}, {{200, 250}}});
  REQUIRE(after({{{0, 1}}, {}, {}}, 0) == Hands{{{0, 1}}, {}, {}});
}

TEST_CASE("the ranks own consecutive pieces, and each piece has one owner") {
  const RowPieces pieces{GENERATE(1, 7, 1000), GENERATE(1, 3, 2000)};
  const int ranks = GENERATE(1, 4, 13);
  std::int64_t end = 0;
  for (int rank = 0; rank < ranks; ++rank) {
    const Tiles own = pieces.owned_by(rank, ranks);
    for (std::int64_t piece = own.first; piece < own.end; ++piece) REQUIRE(pieces.owner(piece, ranks) == rank);
    REQUIRE(std::exchange(end, pieces.rows_of(own).end) == pieces.rows_of(own).first);
  }
  REQUIRE(end == pieces.rows);
}
