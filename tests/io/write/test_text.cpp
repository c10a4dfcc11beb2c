// Numbers, labels and layouts as text.
#include <bit>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "everypair/io/write/square.hpp"
#include "io/write/written.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

std::string as_text(const Result& result, const Presentation& presentation = {}, const std::string& name = "t.tsv") {
  Ranks alone;
  const SharedFolder folder(alone);
  write_result(folder / name, result, presentation, {});
  return bytes_of(folder / name);
}

template <class T>
Result one_column(std::vector<T> values, const std::string& name = "v") {
  return {.shape = {.fields = {{name, type_of<T>()}}}, .columns = {Array(std::move(values))}};
}

TEST_CASE("numbers take the fewest digits") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  CHECK(as_text(one_column<double>({0.1, -5562, 1e5, 1e22, 5e-324, -0.0, -kInfinity, -std::nan("")})) ==
        "v\n0.1\n-5562\n100000\n1e+22\n5e-324\n-0\n-inf\nnan\n");
  CHECK(as_text(one_column<float>({0.7F, 16777216.0F, -3e10F, 1e16F})) == "v\n0.7\n16777216\n-30000000000\n1e+16\n");
  CHECK(as_text(one_column<std::int64_t>({0, 9, 10, 999, 1000, -1, INT64_MIN})) ==
        "v\n0\n9\n10\n999\n1000\n-1\n-9223372036854775808\n");
  CHECK(as_text(one_column<std::uint64_t>({UINT64_MAX})) == "v\n18446744073709551615\n");
}

TEST_CASE("random doubles read back exactly, across several buffers of text") {
  std::mt19937_64 random(1);
  std::vector<double> values;
  while (values.size() < 100'000) {
    if (const auto value = std::bit_cast<double>(random()); !std::isnan(value)) values.push_back(value);
  }
  std::istringstream lines(as_text(one_column(values)).substr(2));
  std::vector<double> read;
  for (std::string line; std::getline(lines, line);) read.push_back(std::strtod(line.c_str(), nullptr));
  CHECK(read == values);
}

TEST_CASE("labels are quoted where needed, and in CSV are never formulas") {
  Presentation presentation;
  presentation.words["=v"] =
      labels_from({"a b", "a,b", "a\tb", "say \"x\"", "\"x", "=1+1", " @x", "-2.5", "-2+3", "x;=y"});
  const Result result = one_column<std::int64_t>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, "=v");
  CHECK(as_text(result, presentation) == "=v\na b\na,b\n\"a\tb\"\nsay \"x\"\n\"\"\"x\"\n=1+1\n @x\n-2.5\n-2+3\nx;=y\n");
  CHECK(as_text(result, presentation, "t.csv") ==
        "'=v\na b\n\"a,b\"\n\"a\tb\"\n\"say \"\"x\"\"\"\n\"\"\"x\"\n'=1+1\n' @x\n-2.5\n'-2+3\n\"x;=y\"\n");
}

TEST_CASE("absent neighbours are left out, and i takes the queries' ids") {
  const Result result{.shape = {Layout::neighbours, {{"j", Type::i64, Role::input_row}, {"distance", Type::u8}}, 6, 2},
                      .columns = {Array(std::vector<std::int64_t>{1, -1, -1, -1, 0, 1}),
                                  Array(std::vector<std::uint8_t>{4, 9, 9, 9, 2, 3})}};
  Presentation presentation{.ids = labels_from({"a", "b"}), .has_queries = true};
  CHECK(as_text(result, presentation) == "i\tj\tdistance\n0\tb\t4\n2\ta\t2\n2\tb\t3\n");
  presentation.query_ids = labels_from({"p", "q", "r"});
  CHECK(as_text(result, presentation) == "i\tj\tdistance\np\tb\t4\nr\ta\t2\nr\tb\t3\n");
}

TEST_CASE("a condensed matrix is shown as its square") {
  Result result = one_column<float>({0.5F, 0, 0.25F});
  result.shape.layout = Layout::condensed;
  result.shape.width = 3;
  const Presentation presentation{.ids = labels_from({"a", "b", "c"}), .diagonal = Array(std::vector<float>{1, 1, 0})};
  CHECK(as_text(result, presentation, "t.csv") == ",a,b,c\na,1,0.5,0\nb,0.5,1,0.25\nc,0,0.25,0\n");
}

TEST_CASE("the square is the same for stripes of any height") {
  struct Gathered : Sink {
    void write(const Block& block) override {
      CHECK(block.first == std::ssize(values));
      for (const std::uint16_t value : block.columns[0].as<std::uint16_t>()) values.push_back(value);
    }
    std::vector<std::uint16_t> values;
  };
  const Result result = sample_result(Layout::condensed);
  std::vector<std::uint16_t> expected(kSampleRows * kSampleRows);
  auto next = result.columns[0].as<std::uint16_t>().begin();
  for (std::int64_t i = 0; i < kSampleRows; ++i) {
    for (std::int64_t j = i + 1; j < kSampleRows; ++j)
      expected[i * kSampleRows + j] = expected[j * kSampleRows + i] = *next++;
  }
  const auto read = [&](std::int64_t first, const Array& into) {
    std::ranges::copy(result.columns[0].slice(first, into.size()).bytes(), into.bytes().begin());
  };
  for (const std::int64_t stripe_bytes : {1, 100, 500, 10'000}) {
    Gathered square;
    write_square(result.shape, {}, read, square, stripe_bytes);
    CHECK(square.values == expected);
  }
}

}  // namespace
}  // namespace everypair::detail
