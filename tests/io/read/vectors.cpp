// Bit vectors in every format and form.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "everypair/io/bit_file.hpp"
#include "io/read/saved_file.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

std::string spell_set(const BitSet& set) {
  std::string text;
  const auto words = set.bits.words.as<std::uint64_t>();
  const std::int64_t step = set.bits.words_per_row();
  for (std::int64_t row = 0; row < set.bits.rows; ++row) {
    for (std::int64_t bit = 0; bit < 64 * step; ++bit) {
      const bool is_set = (words[row * step + bit / 64] >> (bit % 64) & 1) != 0;
      if (bit < set.bits.width || is_set) text += is_set ? '1' : '0';
    }
    text += set.ids.empty() ? " " : fmt::format("<{}> ", set.ids[row]);
  }
  return text;
}

// The vectors with their ids, then the queries, then a mark for each warning.
std::string vectors_as_text(const std::string& bytes, const BitOptions& options = {}) {
  return outcome_of([&] {
    Ranks alone;
    const BitInputs inputs = read_bits(SavedFile(bytes), options, alone);
    return spell_set(inputs.input) + (inputs.queries ? "/ " + spell_set(*inputs.queries) : "") +
           std::string(inputs.warnings.size(), '!');
  });
}

void check_vectors(const std::vector<const char*>& texts, const std::string& expected, const BitOptions& options = {}) {
  for (const char* text : texts) {
    CAPTURE(text);
    CHECK(vectors_as_text(text, options) == expected);
  }
}

TEST_CASE("vectors as people save them give the clean result") {
  check_vectors(
      {"10001010\n00110010\n", "\xef\xbb\xbf 10001010 \r\n\r\n# note\r\n00110010", "1 0 0 0 1 0 1 0\n0 0 1 1 0 0 1 0\n",
       "1,0,0,0,1,0,1,0,\n,,,\n0,0,1,1,0,0,1,0,\n", "1, 0, 0, 0, 1, 0, 1, 0\n0, 0, 1, 1, 0, 0, 1, 0\n",
       "1000 1010\n0011 0010\n", "\"10001010\"\n\"00110010\"\n", "[1 0 0 0 1 0 1 0]\n[0 0 1 1 0 0 1 0]\n",
       "0b10001010\n0b00110010\n", "1.0;0.0;0.0;0.0;1.0e+00;0.0;1.0;0.0\n0.0;0.0;1.0;1.0;0.0;0.0;1.0;0.0\n",
       "True,False,False,False,True,False,True,False\n0,0,1,1,0,0,1,0\n", "8a\n32\n", "0x8A\r\n0X32\r\n",
       "hash=8a\nhash=32\n", "#FPS1\n51\n4c\n"},
      "10001010 00110010 ");
  check_vectors({"fingerprint\n10001010\n00110010\n", "hash\n8a\n32\n",
                 "b0,b1,b2,b3,b4,b5,b6,b7\n1,0,0,0,1,0,1,0\n0,0,1,1,0,0,1,0\n",
                 "0,1,2,3,4,5,6,7\n1,0,0,0,1,0,1,0\n0,0,1,1,0,0,1,0\n",
                 ",0,1,2,3,4,5,6,7\n0,1,0,0,0,1,0,1,0\n1,0,0,1,1,0,0,1,0\n", ",fp\n0,10001010\n1,00110010\n",
                 "\"\",\"fp\"\n\"1\",\"8a\"\n\"2\",\"32\"\n"},
                "10001010 00110010 !");
  check_vectors({"a 10001010\nb 00110010\n", "10001010 a\n00110010 b\n", "a,1,0,0,0,1,0,1,0\nb,0,0,1,1,0,0,1,0\n",
                 "1 0 0 0 1 0 1 0 a\n0 0 1 1 0 0 1 0 b\n", "a\t1 0 0 0 1 0 1 0\nb\t0 0 1 1 0 0 1 0\n",
                 "\"a\", \"10001010\"\n\"b\", \"00110010\"\n", "1000 1010 a\n0011 0010 b\n", "8a,a\n32,b\n",
                 "hash=8a , a\n0x32\tb\n", "#num_bits=8\n51\ta\textra\n4c\tb\textra\n"},
                "10001010<a> 00110010<b> ");
  check_vectors({"mol 1, dry 10001010\nmol 2 00110010\n", "10001010,\"mol 1, dry\"\n00110010,mol 2\n",
                 "8a,mol 1, dry\n32,mol 2\n", "mol 1, dry\t1,0,0,0,1,0,1,0\nmol 2\t0,0,1,1,0,0,1,0\n"},
                "10001010<mol 1, dry> 00110010<mol 2> ");
  check_vectors({"0 011\n1 101\n2 110\n", "0 0 1 1\n1 1 0 1\n2 1 1 0\n", "011,0\n101,1\n110,2\n"},
                "011<0> 101<1> 110<2> ");
  check_vectors({"0E+00,1E+00\n1E+00,1E+00\n"}, "01 11 ");
  check_vectors({"ff,a;,\n"}, "11111111<a;> ");
  check_vectors({"0\n1\n"}, "0 1 ");
  check_vectors({"a 0\nb 1\n"}, "0<a> 1<b> ");
  check_vectors({"ff,x\n0f\n"}, "11111111<x> 00001111<1> ");
  check_vectors({"7,0000000f\n8,f0000000\n"}, std::string(28, '0') + "1111<7> 1111" + std::string(28, '0') + "<8> ");
}

TEST_CASE("a column of a table holds the vectors") {
  check_vectors({"n,fp,name\n0,0110,\"a, b\"\n1,1111,10\n", "On the fp data\nName;FP\na, b;0x6\n10;0xf\n",
                 "# fp\tname\n0 1 1 0\ta, b\n1 1 1 1\t10\n"},
                "0110<a, b> 1111<10> ", {.column = "fp", .id = "name"});
  check_vectors({"id,a,b\n0,0,1\n1,1,1\n"}, "01<0> 11<1> ", {.id = "id"});
  CHECK(is_refusal(vectors_as_text("a,b\n0,1\n", {.column = "fp"}), "no column 'fp'"));
  CHECK(is_refusal(vectors_as_text("a,fp\n0,1\n0,\n1,1\n", {.column = "fp", .id = "a"}), "line 3"));
}

TEST_CASE("decimal hashes, signed or not") {
  const std::string expected = std::string(64, '1') + " " + std::string(62, '0') + "10 ";
  check_vectors({"-1\n2\n", "18446744073709551615\n2\n"}, expected);
  check_vectors({"10\n"}, std::string(60, '0') + "1010 ", {.format = BitFormat::uint64});
  check_vectors({"10\n"}, "00010000 ", {.format = BitFormat::hex});
}

TEST_CASE("bad or ambiguous vectors are refused with their line") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"", "empty"},
      {"#FPS1\n", "empty"},
      {"0101\n011\n0110\n", "line 2: a width of 3 bits, but line 1 has 4"},
      {"01\n0101\n0110\n", "line 1"},
      {"0101\n01x1\n", "line 2: 'x'"},
      {"01x1\n0101\n0110\n", "line 1"},
      {"0x\n01\n11\n", "line 1"},
      {"0101\n0121\n", "line 2"},
      {"1111011101\n1101a11101\n", "line 2: 'a'"},
      {"0 1 1\n0 1 x\n1 1 1\n", "line 2"},
      {"x 1 1\n0 1 1\n1 1 1\n", "line 1"},
      {"0 1 1\n2 0 1\n1 1 1\n", "line 2"},
      {"0 1 2\n1 2 0\n", "line"},
      {"0,1,1\n0,,1\n", "line 2"},
      {"0,0;1,0\n1,0;1,0\n", "line 1"},
      {"a 0 1 1\nb 0 1\n", "line 2"},
      {"a 01x1\nb 0101\nc 0111\n", "line 1"},
      {"0 0101\n1 0110\n", "label"},
      {"a 0101\n#b 0110\n", "line 2"},
      {",1,1,0\n1,1,1,1\n0,0,0,1\n", "line 1"},
      {"8a 32 ff\n0b 33 fe\n", "more of the vector"},
      {"1000 1010 my name\n0011 0010 your name\n", "more of the vector"},
      {"0.5,0.25\n", "line 1"},
      {"1234567890123456\n6543210987654321\n", "--format"},
      {"12345678 0101\n12345679 0110\n", "--format"},
      {"00ff00ff00ff00ff\n0ff00ff00ff00ff\n00ff00ff00ff00fe\n", "line 2"},
      {"00ff00ff00ff00fg\n00ff00ff00ff00fe\n", "line 1: 'g'"},
      {"00ff00ff,99\n0ff00ff,99\n00ff00fe,99\n", "line 2"},
      {"-1\n18446744073709551616\n", "line 2"},
      {"#FPS1\n514\ta\n", "line 2"},
      {"#num_bits=16\n51\ta\n", "line 2"},
      {"#num_bits=4\n1f\ta\n", "past"},
      {"#num_bits=99999999999\n1f\ta\n", "line 1"},
  };
  for (const auto& [text, part] : cases) {
    const std::string outcome = vectors_as_text(text);
    CAPTURE(text, outcome);
    CHECK(is_refusal(outcome, part));
  }
}

TEST_CASE("input and queries share one order of bits") {
  const std::string vector = "1000101000110010";
  const auto packed = [](const char* type, const char* shape, const char* data) {
    return npy_bytes(fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}}}", type, shape), data);
  };
  const std::vector<std::string> forms{vector,
                                       "8a32",
                                       "#FPS1\n514c",
                                       packed("|u1", "(1, 2)", "\x8a\x32"),
                                       packed("<u2", "(1,)", "\x8a\x32"),
                                       packed(">i2", "(1, 1)", "\x32\x8a")};
  const std::string expected = fmt::format("{0} / {0} ", vector);
  for (const std::string& input : forms) {
    for (const std::string& other : forms) {
      const SavedFile queries(other);
      const bool is_hex_against_fps = std::minmax(input, other) == std::minmax(forms[1], forms[2]);
      CHECK(vectors_as_text(input, {.queries = queries}) == expected + (is_hex_against_fps ? "!" : ""));
    }
    CHECK(vectors_as_text(input, {.query = vector}) == expected);
    CHECK(vectors_as_text(input, {.query = "0x8a32"}) == expected);
    CHECK(vectors_as_text(input, {.query = input.starts_with('#') ? "514c" : "8a32"}) == expected);
    CHECK(is_refusal(vectors_as_text(input, {.query = "0x8a"}), "width"));
  }
  CHECK(vectors_as_text(forms[3], {.width = 15, .query = "8a32"}) == "100010100011001 / 100010100011001 ");
  CHECK(is_refusal(vectors_as_text(forms[3], {.width = 14}), "past the width"));
  CHECK(is_refusal(vectors_as_text(forms[3], {.width = 17}), "--bits"));

  const std::string equal = vectors_as_text(packed("<u8", "(1,)", "abcdefgh"), {.query = "7523094288207667809"});
  CHECK(equal.substr(0, 64) == equal.substr(67, 64));
}

TEST_CASE("packed rows stay in their file for a few queries, which take their order of bits") {
  const std::string rows =
      npy_bytes("{'descr': '|u1', 'fortran_order': False, 'shape': (3, 8)}", "abcdefghijklmnopqrstuvwx");
  const auto spelled = [](std::string_view bytes, bool is_mirrored) {
    std::string text;
    for (const char byte : bytes) {
      std::string bits = fmt::format("{:08b}", static_cast<int>(byte));
      if (is_mirrored) std::ranges::reverse(bits);
      text += bits;
    }
    return text + ' ';
  };
  const auto all = [&](bool is_mirrored) {
    return spelled("abcdefgh", is_mirrored) + spelled("ijklmnop", is_mirrored) + spelled("qrstuvwx", is_mirrored);
  };
  const SavedFile queries(rows);
  for (const bool any : {false, true}) {
    CHECK(vectors_as_text(rows, {.any_bit_order = any}) == all(false));
    CHECK(vectors_as_text(rows, {.queries = queries, .any_bit_order = any}) == all(any) + "/ " + all(any));
    CHECK(vectors_as_text(rows, {.width = 64, .query = "0x6162636465666768", .any_bit_order = any}) ==
          all(any) + "/ " + spelled("abcdefgh", any));
    const std::string narrow = spelled("abcdefgh", false).substr(0, 63);
    CHECK(vectors_as_text(rows, {.width = 63, .query = narrow, .any_bit_order = any}).starts_with(narrow + ' '));
  }
}

TEST_CASE("a line that is spelled as the one before it is still checked") {
  const BitOptions bits{.format = BitFormat::bits};
  CHECK(vectors_as_text("0.0 1.0 0.0e5\n1.0 0.0 0.0e0\n", bits) == "010 100 ");
  for (const char* line : {"0.0 1.0 1.0e5", "0.0 2.0 0.0e5", "0.1 1.0 0.0e5"}) {
    CHECK(is_refusal(vectors_as_text(fmt::format("0.0 1.0 0.0e5\n0.0 1.0 0.0e5\n{}\n", line), bits), "line 3"));
  }
}

TEST_CASE("random hashes read back in hex of every length, and as decimals") {
  std::mt19937_64 random(3);
  for (int digits = 2; digits <= 50; ++digits) {
    std::string bits;
    std::string hex;
    for (int digit = 0; digit < digits; ++digit) {
      const std::uint64_t value = random() % 16;
      bits += fmt::format("{:04b}", value);
      hex += random() % 2 == 0 ? fmt::format("{:x}", value) : fmt::format("{:X}", value);
    }
    const BitOptions options{.format = BitFormat::hex};
    CHECK(vectors_as_text(hex + ",my label", options) == bits + "<my label> ");
    CHECK(vectors_as_text("my label\t" + hex, options) == bits + "<my label> ");
    std::string damaged = hex;
    damaged[random() % digits] = "/:@G`g\xb0"[digits % 7];
    CHECK(is_refusal(vectors_as_text(fmt::format("{0}\n{0}\n{1}", hex, damaged), options), "not a hex digit"));
  }
  const BitOptions decimal{.format = BitFormat::uint64};
  for (int shift = 0; shift < 64; ++shift) {
    const std::uint64_t value = random() >> shift;
    CHECK(vectors_as_text(fmt::format("{}\n{}", value, static_cast<std::int64_t>(~value)), decimal) ==
          fmt::format("{:064b} {:064b} ", value, ~value));
  }
  CHECK(vectors_as_text("-9223372036854775808", decimal) == '1' + std::string(63, '0') + ' ');
  for (const char* text : {"-9223372036854775809", "28446744073709551615", "+-5", "1234567890123456x8"}) {
    CHECK(is_refusal(vectors_as_text(text, decimal), "whole number"));
  }
}

TEST_CASE("random vectors read back at every width") {
  std::mt19937 random(2);
  for (int width = 1; width <= 140; ++width) {
    std::string expected;
    std::string together;
    std::string separated;
    std::string bytes;
    std::string floats;
    std::string truths;
    for (int row = 0; row < 3; ++row) {
      for (int bit = 0; bit < width; ++bit) {
        const char c = random() % 2 == 0 ? '0' : '1';
        together += c;
        separated += {c, bit + 1 < width ? " ,\t"[width % 3] : '\n'};
        floats += fmt::format("{}.0{}", c, bit + 1 < width ? ", " : "\n");
        truths += fmt::format("{}{}", c == '1' ? "True" : "False", separated.back());
        bytes += static_cast<char>(c - '0');
      }
      expected += together.substr(together.size() - width) + ' ';
      together += '\n';
    }
    if (width > 1) CHECK(vectors_as_text(floats) == expected);
    if (width > 1) CHECK(vectors_as_text(truths) == expected);
    const auto header = fmt::format("{{'descr': '|b1', 'fortran_order': False, 'shape': (3, {})}}", width);
    for (const std::string& text : {together, separated, npy_bytes(header, bytes)})
      CHECK(vectors_as_text(text) == expected);
  }
}

}  // namespace
}  // namespace everypair::detail
