// Alignments against a comparison letter by letter.
#include <bit>
#include <cctype>
#include <random>

#include "everypair/io/bit_file.hpp"
#include "io/read/saved_file.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

std::int64_t bits_in_common(const BitRows& a, std::int64_t i, const BitRows& b, std::int64_t j) {
  std::int64_t count = 0;
  const std::int64_t step = a.words_per_row();
  for (std::int64_t word = 0; word < step; ++word) {
    count += std::popcount(a.words.as<std::uint64_t>()[i * step + word] & b.words.as<std::uint64_t>()[j * step + word]);
  }
  return count;
}

// Compared sites, and differences among them.
std::pair<std::int64_t, std::int64_t> compare_letters(const std::string& a, const std::string& b, bool all_sites) {
  const auto is_known = [&](char c) {
    return all_sites ? c != '.' : std::string("ACGTacgt").find(c) != std::string::npos;
  };
  std::pair<std::int64_t, std::int64_t> counts;
  for (std::size_t site = 0; site < a.size(); ++site) {
    if (!is_known(a[site]) || !is_known(b[site])) continue;
    ++counts.first;
    if (std::toupper(a[site]) != std::toupper(b[site])) ++counts.second;
  }
  return counts;
}

std::vector<std::string> mutate_ancestor(std::mt19937& random, int count) {
  std::string ancestor(1 + random() % 700, 'A');
  for (char& letter : ancestor) letter = "ACGT"[random() % 4];
  const unsigned rarity = 1U << random() % 10;
  std::vector<std::string> sequences(count, ancestor);
  for (std::string& sequence : sequences) {
    for (char& letter : sequence) letter = random() % rarity == 0 ? "ACGTacgtNR-."[random() % 12] : letter;
    const std::size_t start = random() % sequence.size();
    if (random() % 2 == 0) std::fill_n(&sequence[start], random() % (sequence.size() - start), 'N');
  }
  return sequences;
}

std::string wrap_as_fasta(std::span<const std::string> sequences, std::size_t line) {
  std::string text;
  for (const std::string& sequence : sequences) {
    text += ">a name\n";
    for (std::size_t at = 0; at < sequence.size(); at += line) text += sequence.substr(at, line) + "\r\n";
  }
  return text;
}

TEST_CASE("sequences give the distances and compared sites of their letters") {
  std::mt19937 random(3);
  Ranks alone;
  for (int round = 0; round < 60; ++round) {
    const bool all_sites = round % 2 == 1;
    const std::vector<std::string> sequences = mutate_ancestor(random, 8);
    const SavedFile input(wrap_as_fasta(std::span(sequences).first(5), 1 + random() % 100));
    const SavedFile queries(wrap_as_fasta(std::span(sequences).last(3), 1000));
    const BitInputs read = read_bits(input, {.queries = queries, .all_sites = all_sites, .count_sites = true}, alone);
    const BitSet& b = read.input;
    int wrong = 0;
    for (int n = 0; n < 8; ++n) {
      const BitSet& a = n < 5 ? read.input : read.queries.value();
      const int i = n % 5;
      for (int j = 0; j < 5; ++j) {
        const std::int64_t known = bits_in_common(a.known, i, b.known, j);
        const std::pair ours(b.always_known + known + bits_in_common(a.known_elsewhere, i, b.known_elsewhere, j),
                             known - bits_in_common(a.bits, i, b.bits, j));
        if (ours != compare_letters(sequences[n], sequences[j], all_sites)) ++wrong;
      }
    }
    CAPTURE(round);
    CHECK(wrong == 0);
    CHECK(b.sites == std::ssize(sequences[0]));
  }
}

TEST_CASE("sites that never vary take no room") {
  const std::string same(100000, 'A');
  Ranks alone;
  const BitInputs read = read_bits(SavedFile(">a b, c\nC" + same + "\n>d\nG" + same + "\n"), {}, alone);
  CHECK(read.input.bits.width == 2);
  CHECK(read.input.always_known == 100000);
  CHECK(read.input.ids[0] == "a b, c");
}

TEST_CASE("bad alignments are refused, and poor ones draw a warning") {
  const auto outcome = [](const char* text, const BitOptions& options = {}) {
    return outcome_of([&] {
      Ranks alone;
      const BitInputs read = read_bits(SavedFile(text), options, alone);
      return read.warnings.empty() ? "" : read.warnings.front();
    });
  };
  CHECK(is_refusal(outcome(">a\nACGT\n>b\nACG\n"), "line 3: 'b' has a length of 3"));
  CHECK(is_refusal(outcome(">a\nACGT\n>b\nACGTA\n"), "line 3"));
  CHECK(is_refusal(outcome(">a\n>b\nACGT\n"), "line 1"));
  CHECK(is_refusal(outcome(">a\nAC1T\n"), "line 2: '1'"));
  CHECK(is_refusal(outcome(">a\nACGT>b\nACGT\n", {.all_sites = true}), "line 2"));
  CHECK(is_refusal(outcome(">a\nMKVLAEFG\n"), "--all-sites"));
  CHECK(is_refusal(outcome(">a\nACGT\n", {.query = "ACG"}), "--query"));
  CHECK(outcome(">a\nMKVLAEFG\n", {.all_sites = true}).empty());
  CHECK(outcome(">a\nACGT\n>b\nNN-T\n").find("first 'b'") != std::string::npos);
  CHECK(outcome(">a\nACGU\n").find("RNA") != std::string::npos);
}

}  // namespace
}  // namespace everypair::detail
