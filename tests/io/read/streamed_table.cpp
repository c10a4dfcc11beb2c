// Tables as sources of rows, on any number of ranks, and .npy headers that lie.
#include <fmt/format.h>

#include "everypair/io/bit_file.hpp"
#include "everypair/io/table_file.hpp"
#include "everypair/mpi/communicator.hpp"
#include "io/read/saved_file.hpp"
#include "support/catch.hpp"
#include "support/runner.hpp"

namespace everypair::detail {
namespace {

constexpr int kStreamedRows = 5000;

// Row n is n, n / 2, in each form.
std::vector<std::string> forms_of_counting_table() {
  std::string text;
  std::vector<double> by_row;
  std::vector<double> by_column(2 * kStreamedRows);
  for (int row = 0; row < kStreamedRows; ++row) {
    text += fmt::format("{},{}\n", row, row / 2.0);
    by_row.insert(by_row.end(), {by_column[row] = row, by_column[kStreamedRows + row] = row / 2.0});
  }
  const auto array = [](const char* order, const std::vector<double>& values) {
    return npy_bytes(fmt::format("{{'descr': '<f8', 'fortran_order': {}, 'shape': ({}, 2), }}", order, kStreamedRows),
                     std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)));
  };
  return {text, array("False", by_row), array("True", by_column)};
}

std::string path_on_root(const SavedFile& file, Ranks& ranks) {
  return text(ranks.from_root([&] {
    return State{{"path", Array::text(static_cast<const std::string&>(file))}};
  }),
              "path");
}

TEST_CASE("every rank reads any rows, from memory, a temporary file or the array itself", "[mpi]") {
  const auto ranks = make_ranks(test_communicator());
  std::vector<std::uint64_t> fingerprints;
  for (const std::string& bytes : forms_of_counting_table()) {
    for (const std::size_t memory : {std::size_t{1000}, std::size_t{1} << 20}) {
      const SavedFile saved(bytes);
      TableFile file(path_on_root(saved, *ranks), {.id = "x", .memory_bytes = memory}, *ranks);
      Labels ids;
      const auto source = file.stream({{1}, {0, ColumnRequest::As::anything}}, ids);
      const int first = kStreamedRows - 10 - ranks->rank();
      const std::vector<Array> columns = source->read(first, 10);
      CHECK(source->rows() == kStreamedRows);
      CHECK(source->types() == std::vector{Type::f64, Type::f64});
      CHECK(columns[0].as<double>()[9] == (first + 9) / 2.0);
      CHECK(columns[1].as<double>()[0] == first);
      CHECK(ids[17] == "17");
      fingerprints.push_back(source->fingerprint());

      const std::vector<Array> held = source->hold(1);
      CHECK(held.at(0).as<double>().back() == (kStreamedRows - 1) / 2.0);
      CHECK(source->read(7, 1)[0].bytes().data() == held[0].slice(7, 1).bytes().data());
      CHECK(source->fingerprint() == fingerprints.back());
    }
  }
  CHECK(std::count(fingerprints.begin(), fingerprints.end(), fingerprints.front()) == 6);
}

TEST_CASE("every rank gets the root's input, or its error", "[mpi]") {
  const auto ranks = make_ranks(test_communicator());
  const bool is_root = ranks->is_root();
  TableFile input(SavedFile(is_root ? "g,x\nb,1\na,2\n" : ""), {}, *ranks);
  TableFile queries(SavedFile(is_root ? "x,g\n3,a\n" : ""), {}, *ranks);
  const Table first = input.read({{0, ColumnRequest::As::group}, {0, ColumnRequest::As::anything}});
  const Table second = queries.read({{1, ColumnRequest::As::group}}, &input);
  CHECK(second.columns[0].as<std::int64_t>()[0] == first.columns[0].as<std::int64_t>()[1]);
  CHECK(input.words(0)[first.columns[1].as<std::int64_t>()[0]] == "b");

  const BitInputs bits = read_bits(SavedFile(is_root ? "a 011\n" : ""), {.query = "100"}, *ranks);
  CHECK(bits.input.bits.words.as<std::uint64_t>()[0] == 6);
  CHECK(bits.queries.value().bits.words.as<std::uint64_t>()[0] == 1);
  CHECK(bits.input.ids[0] == "a");
  CHECK_THROWS_WITH(TableFile("no/such/file", {}, *ranks), "no/such/file: cannot read it: No such file or directory");
}

TEST_CASE("a .npy header that lies or is damaged is refused") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"'<f8', 'shape': (1000000000000,)", "cut short"}, {"'<f8', 'shape': (4611686018427387904, 4)", "impossible"},
      {"'<f8', 'shape': (1,)", "several arrays"},        {"'<f8', 'shape': (-2,)", "damaged"},
      {"'<f8', 'shape': (1, 1, 2)", "3 dimensions"},     {"'|O', 'shape': (2,)", "pickled"},
      {"'<c8', 'shape': (2,)", "real numbers"},          {"[('a', '<f8'", "damaged"},
  };
  for (const auto& [middle, part] : cases) {
    const SavedFile saved(
        npy_bytes(fmt::format("{{'fortran_order': False, 'descr': {}}}", middle), std::string(16, 0)));
    const std::string outcome = outcome_of([&] {
      Ranks alone;
      return std::to_string(TableFile(saved, {}, alone).read({{0}}).rows);
    });
    CAPTURE(middle, outcome);
    CHECK(is_refusal(outcome, part));
  }
}

}  // namespace
}  // namespace everypair::detail
