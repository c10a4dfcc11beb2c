// Tables and index lists in text: the forms that give the clean result, and those that must be refused.
#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>
#include <random>

#include "everypair/io/input_limits.hpp"
#include "everypair/io/table_file.hpp"
#include "io/read/saved_file.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

using As = ColumnRequest::As;
using Pairs = std::vector<std::pair<std::string, std::string>>;

// The named columns, then the ids, then a mark for each warning.
std::string table_as_text(const std::string& bytes, const std::vector<std::string>& wanted = {"x", "y"},
                          TableOptions options = {}, As as = As::number, Type type = Type::f64) {
  return outcome_of([&] {
    Ranks alone;
    std::string warnings;
    options.warn = [&](const std::string&) { warnings += '!'; };
    const SavedFile saved(bytes);
    TableFile file(saved, options, alone);
    std::vector<ColumnRequest> requests;
    for (const std::string& name : wanted) {
      if (file.find(name) < 0) return "lacks " + name;
      requests.push_back({file.find(name), as, type});
    }
    const Table table = file.read(requests);
    std::string text;
    for (std::size_t n = 0; n < requests.size(); ++n) {
      const Labels& words = file.words(requests[n].column);
      with_type(table.columns[n].type(), [&](auto zero) {
        for (const auto value : table.columns[n].as<decltype(zero)>()) {
          text += words.empty() ? fmt::format("{} ", value) : fmt::format("<{}> ", words[std::llround(value)]);
        }
      });
      text += '/';
    }
    for (std::int64_t row = 0; row < table.ids.size(); ++row) text += fmt::format("<{}>", table.ids[row]);
    return text + warnings;
  });
}

std::string list_as_text(const std::string& bytes, const std::vector<std::int64_t>& limits, bool one_based = false) {
  return outcome_of([&] {
    Ranks alone;
    std::string text;
    const Array list = read_index_list(SavedFile(bytes), limits, one_based, alone);
    for (const std::int64_t index : list.as<std::int64_t>()) text += fmt::format("{} ", index);
    return text;
  });
}

const std::string kCleanTable = "1.5 -3 /2.25 40 /";

TEST_CASE("tables as people save them give the clean result") {
  for (const char* text : {
           "x,y\n1.5,2.25\n-3,40\n",
           "x,y\r\n1.5,2.25\r\n-3,40\r\n",
           "x,y\r1.5,2.25\r-3,40\r",
           "\xef\xbb\xbfx,y\n1.5,2.25\n-3,40",
           "\n# made today\nx,y\n\n1.5,2.25\n  # 7,7\n \t\n-3,40\n\n",
           "Atoms of run 7\nx,y\n1.5,2.25\n-3,40\n",
           "Atoms, dry, in 3 dimensions\n\nx,y\n1.5,2.25\n-3,40\n",
           "Atoms,\n,\nx,y\n1.5,2.25\n-3,40\n,\n,\n",
           "sep=;\nx;y\n1,5;2,25\n-3;40\n",
           "\"x\",\"y\"\n\"1.5\",\"2.25\"\n\"-3\",\"40\"\n",
           "x,y\n\"1,5\",\"2,25\"\n-3,40\n",
           " x , y \n 1.5 ,  2.25\n-3\t,40 \n",
           "X,Y\n1.5,2.25\n-3,40\n",
           "y,x\n2.25,1.5\n40,-3\n",
           "x\ty\n1.5\t2.25\n-3\t40\n",
           "x\ty\n1,5\t2,25\n-3\t40\n",
           "x\t\ty\n1.5\t2.25\n-3\t\t\t40\n",
           "x;y\n1,5;2,25\n-3;40\n",
           "1,5;2,25\n-3,0;40,0\n",
           "x y\n1,5 2,25\n-3,0 40,0\n",
           "1,5 2,25\n-3,0 40,0\n",
           "x|y\n1.5|2.25\n-3|40\n",
           "   1.5   2.25  # first\n  -3    40\n",
           "x,y\n+1.5,+2.25\n\u22123,+4e+1\n",
           "x y\n1.5D+00 0.225d1\n-3.0D0 40.\n",
           "x,y,\n1.5,2.25,\n-3,40,\n",
           "x,y\n1.5,2.25,\n-3,40,\n",
           "1.5,2.25,\n-3,40,\n",
           "x,y,note\n1.5,2.25,\n-3,40,\n",
           "note,x,y\n\"two\nlines, \"\"quoted\"\"\",1.5,2.25\n5\" disk;a b,-3,40\n",
           ",x,y\n0,1.5,2.25\n1,-3,40\n",
           "Unnamed: 0,x,y\n0,1.5,2.25\n1,-3,40\n",
           ",0,1\n0,1.5,2.25\n1,-3,40\n",
           "     x     y\n0  1.5  2.25\n1 -3.0  40.0\n",
           "\"\",\"x\",\"y\"\n\"1\",1.5,2.25\n\"2\",-3,40\n",
           "\"x\" \"y\"\n\"1\" 1.5 2.25\n\"2\" -3 40\n",
           "# y x\n2.25e+00 1.5e+00\n4.0e+01 -3.0e+00\n",
           "# a note on this\n# y,x\n2.25 1.5\n40 -3\n",
           "# y x\n# nm nm\n2.25,1.5\n40,-3\n",
           "# y x\nx y\n1.5 2.25\n-3 40\n",
           "# my data\n1.5 2.25\n-3 40\n",
           "x,note,y\n1.5,\"a\nb\",2.25\n-3,\"c,\nd\",40\n",
           "# step: 5\n1.5 2.25\n-3 40\n",
       }) {
    CAPTURE(text);
    CHECK(table_as_text(text) == kCleanTable);
  }
}

TEST_CASE("a line that may have been meant otherwise draws a warning") {
  CHECK(table_as_text("Atom positions\nx y\n1.5 2.25\n-3 40\n") == kCleanTable + "!");
  CHECK(table_as_text("x,y\n1.5,2.25\n,\n-3,40\n") == kCleanTable + "!");
  CHECK(table_as_text("id,x,y\na,1.5,2.25\nTotal,-3,40\n") == kCleanTable + "!");
  CHECK(table_as_text("x,y,2020\n1.5,2.25,1\n-3,40,2\n") == kCleanTable + "!");
  CHECK(table_as_text("0\n.1\n.2\n.3\n.4\n", {"x"}) == "0 0.1 0.2 0.3 0.4 /!");
}

TEST_CASE("a bad or ambiguous table is refused with its line") {
  for (const auto& [text, part] : Pairs{
           {"", "empty"},
           {"# nothing\n\n", "empty"},
           {"x,y\n", "empty"},
           {"x,y\n1,2\n3\n", "line 3: 1 cell, but line 1 has 2"},
           {"x,y\n1\n2,3\n", "line 2"},
           {"x,y\n1\n", "line"},
           {"x,y\n1,2\n3,4,5\n", "line 3"},
           {"x,y\n1,2,3\n4,5\n", "line 2"},
           {"x y\n1\n2 3\n4 5\n", "line 2"},
           {"1,2\n3,4,5\n6,7,8\n", "line 1"},
           {"x,y\n1,abc\n3,4\n", "line 2: column 'y' holds 'abc'"},
           {"1,abc\n3,4\n5,6\n", "line 1"},
           {"1.2.3,4x\n3,4\n5,6\n", "line 1"},
           {"x,y\nfoo,bar\n3,4\n", "line 2"},
           {"x,y\nNA,NA\n3,4\n", "line 2"},
           {",0\n3.5,4\n", "line 1"},
           {"nan,nan\n3,4\n", "line 1"},
           {"x,y\n1,2\n3,\n", "line 3: column 'y' is empty"},
           {"x,y\n1,2\n#DIV/0!,4\n", "line 3"},
           {"x,y\n1,2\n3,1e999\n", "too large"},
           {"x,y\n1,2\n3,--4\n", "line 3"},
           {"x,y\n1,2\n3,0x10\n", "line 3"},
           {"x,y\n1,5,2,5\n3,5,4,5\n", "decimal commas"},
           {"x\n1,5\n2,5\n3,5\n", "decimal commas"},
           {"id,x,y\na,1,5,2\nb,3,5,4\n", "decimal commas"},
           {"x,y,z\n1,2\n3,4\n", "line 1"},
           {"x y\n1.5 2 3\n4.5 5 6\n", "line 1"},
           {"Title\n1,2\n3,4\n", "title"},
           {"x,y\n\"1,234\",2\n\"3,000\",4\n", "thousands"},
           {"x\ty\n1,234\t2\n", "thousands"},
           {"x,y\n\"1,234.5\",2\n", "thousands"},
           {"x;y\n1.234;2,5\n", "decimal mark"},
           {"x;y;z\n1.234;2;0,5\n", "decimal mark"},
           {"x;y\n1.234,5;2\n", "line 2"},
           {"0,1\n.5,.5\n.5,.5\n.5,.5\n.5,.5\n", "pandas"},
           {"id,x,y\na,1,2\n#b,3,4\n", "line 3"},
           {"id,x,y\n\"a,1,2\nb,3,4\n", "quote"},
           {"id,x,y\n\"a,1,2\n\"b\",3,4\n", "quote"},
           {"x,x,y\n1,2,3\n", "two columns"},
           {std::string("\xff\xfex\0,\0y\0", 8), "UTF-16"},
           {std::string("x,y\n1,2\n\0\0", 10), "line 3: a zero byte"},
           {">a\nACGT\n", "FASTA"},
           {"PK\x03\x04", "zip"},
       }) {
    const std::string outcome = table_as_text(text);
    CAPTURE(text, outcome);
    CHECK(is_refusal(outcome, part));
  }
  CHECK(is_refusal(table_as_text("x\nabc\n1\n2\n", {"x"}), "line 2"));
  CHECK(is_refusal(table_as_text("x\n1\n2\n3,5\n", {"x"}), "line 4"));
  CHECK(is_refusal(table_as_text("x\n1e39\n", {"x"}, {}, As::number, Type::f32), "single precision"));
}

TEST_CASE("text past a limit is refused") {
  CHECK(is_refusal(table_as_text(std::string(kMaxLineBytes + 1, '1')), "limit"));
  std::string wide;
  for (std::int64_t column = 0; column <= kMaxInputColumns; ++column) wide += "1,";
  CHECK(is_refusal(table_as_text(wide + "\n"), "limit"));
}

TEST_CASE("columns get names, and rows ids") {
  CHECK(table_as_text("1 2 3 4\n", {"x1", "x4"}) == "1 /4 /");
  CHECK(table_as_text("a,b\n1,2\n", {"x", "y"}, {{"y", "x"}}) == "2 /1 /");
  CHECK(is_refusal(table_as_text("1,2\n", {"x"}, {{"x"}}), "--columns"));
  CHECK(table_as_text("x,X\n1,2\n", {"X", "x"}) == "2 /1 /");
  CHECK(table_as_text("Name,x\n\"a, b\",1\n caf\xc3\xa9 7 ,2\n", {"x"}, {{}, "name"}) == "1 2 /<a, b><caf\xc3\xa9 7>");
  CHECK(table_as_text("mol 1,2\nmol 2,3\n", {"y"}, {{}, "x"}) == "2 3 /<mol 1><mol 2>");
  CHECK(table_as_text(",x\n0,1\n1,2\n5,3\n", {"x"}) == "1 2 3 /<0><1><5>");
  CHECK(table_as_text("x\ty\na\t1\t2\n", {"y"}) == "2 /<a>!");
  CHECK(is_refusal(table_as_text("x\n1\n", {"x"}, {{}, "name"}), "no column 'name'"));
}

TEST_CASE("columns may hold more than numbers where asked") {
  CHECK(table_as_text("x,y\n1,\nNA,inf\n,-nan\n2,1e-999\n", {"x", "y"}, {}, As::number_or_nan) ==
        "1 nan nan 2 /nan inf nan 0 /");
  CHECK(table_as_text("x\n1\n\"\"\n2\n", {"x"}, {}, As::number_or_nan) == "1 nan 2 /");
  CHECK(table_as_text("nan\nNaN\n", {"x"}, {}, As::number_or_nan) == "nan nan /");
  CHECK(table_as_text("x,y\n1,NA\n1.0,CL\n2,NA\n", {"x", "y"}, {}, As::group) == "0 0 3 /1 2 1 /");
  CHECK(table_as_text("x,y\n1.50,1.50\nNA,abc\n", {"x", "y"}, {}, As::anything) == "1.5 nan /<1.50> <abc> /");
  CHECK(table_as_text("x,y\n007,9007199254740993\n", {"x", "y"}, {}, As::anything) == "<007> /<9007199254740993> /");
}

TEST_CASE("any double reads back exactly, across the reader's blocks") {
  std::mt19937_64 random(1);
  std::vector<double> values(30000);
  std::string text;
  for (double& value : values) {
    value =
        std::ldexp(static_cast<double>(static_cast<std::int64_t>(random())), static_cast<int>(random() % 2000) - 1100);
    if (random() % 2 == 0) value = std::stod(fmt::format("{:.{}f}", std::fmod(value, 1e4), random() % 14));
    text += fmt::format("{}{}\r\n", value > 0 && random() % 2 == 0 ? "+" : "", value);
  }
  Ranks alone;
  const Table table = TableFile(SavedFile(text), {}, alone).read({{0}});
  const auto read = table.columns[0].as<double>();
  CHECK(std::equal(read.begin(), read.end(), values.begin(), values.end()));
}

TEST_CASE("decimals of any length and exponent are rounded as strtod rounds them") {
  std::mt19937_64 random(2);
  std::vector<std::string> cells{
      "9007199254740993",       "9007199254740995",    "9007199254740993.001", "-0.0", "0e999", "1e23", "4.9e-324",
      "1.7976931348623157e308", "0.99999999999999999", "18446744073709551617"};
  while (cells.size() < 30000) {
    std::string cell(1 + random() % 21, '0');
    for (std::size_t at = random() % 3; at < cell.size(); ++at) cell[at] = static_cast<char>('0' + random() % 10);
    if (cell.size() > 1 && random() % 4 != 0) cell.insert(1 + random() % (cell.size() - 1), ".");
    if (random() % 2 == 0) cell += fmt::format("e{:+}", static_cast<int>(random() % 600) - 320);
    cells.push_back(std::array{"", "-", "+"}[random() % 3] + cell);
    // Half way between two doubles, or next to that.
    cells.push_back(fmt::format("{}.0", ((random() >> 11 | std::uint64_t{1} << 52) << 4 | 8) + random() % 3 - 1));
  }
  std::string text = "x\n1.5\n";
  for (const std::string& cell : cells) text += cell + '\n';
  Ranks alone;
  const Table table = TableFile(SavedFile(text), {}, alone).read({{0}});
  REQUIRE(table.rows == std::ssize(cells) + 1);
  const auto read = table.columns[0].as<double>().subspan(1);
  const auto is_same = [](const std::string& cell, double value) {
    return std::bit_cast<std::uint64_t>(std::strtod(cell.c_str(), nullptr)) == std::bit_cast<std::uint64_t>(value);
  };
  const auto wrong = std::mismatch(cells.begin(), cells.end(), read.begin(), is_same).first;
  CHECK((wrong == cells.end() ? "none" : *wrong) == "none");
}

TEST_CASE("rows that are read in batches keep their values, ids and line numbers") {
  constexpr int kRows = 700;
  for (const char* form : {"{},{}.5,{}\n", "\"{}\",\"{},5\",\"{}\",\r\n", " {} ; {},5 ;{}\r", "  {}   {}5D-1 {} \n"}) {
    CAPTURE(form);
    const auto row = [&](const auto& id, const auto& x, const auto& y) {
      return fmt::format(fmt::runtime(form), id, x, y);
    };
    const std::string end = row(0, 0, 0).back() == '\r' ? "\r" : "\n";
    const char separator = form[0] != ' ' ? ',' : form[1] == ' ' ? ' ' : ';';
    std::string text = fmt::format("id{0}x{0}y{1}", separator, end);
    std::string xs;
    std::string ys;
    std::string ids;
    for (int n = 0; n < kRows; ++n) {
      if (n == 300) text += fmt::format("# note{0}{0}", end);
      text += n % 97 == 96 ? row(fmt::format("r{}", n), n, "NA") : row(fmt::format("r{}", n), n, -n);
      xs += fmt::format("{}.5 ", n);
      ys += n % 97 == 96 ? "nan " : fmt::format("{} ", -n);
      ids += fmt::format("<r{}>", n);
    }
    const std::string expected = fmt::format("{}/{}/{}", xs, ys, ids);
    const auto outcome = [&](const std::string& more, Type type) {
      return table_as_text(text + more, {"x", "y"}, {{}, "id"}, As::number_or_nan, type);
    };
    CHECK(outcome("", Type::f64) == expected);
    CHECK(outcome("", Type::f32) == expected);
    CHECK(outcome(row("Total", 1, 2), Type::f64).ends_with("<Total>!"));
    CHECK(is_refusal(outcome(row("a", 1, "1e39") + row("b", "x", 2), Type::f32), "line 704: column 'y'"));
    CHECK(is_refusal(outcome(row("a", 1, "2e") + row("b", 1, 2), Type::f64), "line 704: column 'y'"));
  }
}

TEST_CASE("a fault is found among rows of plain numbers") {
  for (const char* row : {"3", "3,4,5", "3,4x", "3;4", "3,-", "3 4", "3,4.5.6"}) {
    CAPTURE(row);
    CHECK(is_refusal(table_as_text(fmt::format("x,y\n1.5,2\n1.5,2\n{}\n", row)), "line 4"));
  }
  CHECK(table_as_text("x,y\n\"1,5\",2\n3,4\n") == "1.5 3 /2 4 /");
  CHECK(is_refusal(table_as_text("x;y\n1,5;2\n1,5;2\n1.5;2\n"), "line 4"));
}

TEST_CASE("index lists") {
  for (const char* text :
       {"0 1\n4 2\n", "0,1\r\n4,2", "j,i\n1,0\n2,4\n", "i\tj\tdistance\n0\t1\t9\n4\t2\t9\n", "a;b\n0;1\n4;2\n",
        "# bonded pairs\n0.0e+00 1.0e+00\n4.0e+00 2.0e+00\n", ",0,1\n0,0,1\n1,4,2\n"}) {
    CAPTURE(text);
    CHECK(list_as_text(text, {5, 5}) == "0 1 4 2 ");
  }
  std::string pairs;
  std::string numbers;
  for (int n = 0; n < 1000; ++n) {
    pairs += fmt::format("{} {}{}\n", n + 1, 1000 - n, n % 300 == 299 ? "." : "");
    numbers += fmt::format("{} {} ", n, 999 - n);
  }
  CHECK(list_as_text(pairs, {1000, 1000}, true) == numbers);
  CHECK(is_refusal(list_as_text(pairs + "1 0\n1001 1\n", {1000, 1000}, true), "line 1001: 0 is out of range"));
  CHECK(list_as_text("", {5, 5}).empty());
  CHECK(list_as_text("i,j\n", {5, 5}).empty());
  CHECK(list_as_text("1 5\n", {5, 5}, true) == "0 4 ");
  CHECK(list_as_text("9007199254740993\n", {INT64_MAX}) == "9007199254740993 ");
  for (const auto& [text, part] : Pairs{{"0 1\n2 5\n", "line 2: 5 is out of range"},
                                        {"0 1\n-1 2\n", "line 2"},
                                        {"0 1.5\n", "line 1"},
                                        {"0 x\n1 2\n", "line 1"},
                                        {"0 1\n2\n", "line 2"},
                                        {"0 1 2\n", "line 1"},
                                        {"0-1\n", "line 1"},
                                        {"(0,1)\n", "line 1"},
                                        {"0:1\n1:2\n", "line"},
                                        {"0 99999999999999999999\n", "line 1"}}) {
    const std::string outcome = list_as_text(text, {5, 5});
    CAPTURE(text, outcome);
    CHECK(is_refusal(outcome, part));
  }
}

}  // namespace
}  // namespace everypair::detail
