// The first lines of a text and their words, from which its format is told before any reader has begun.
#pragma once
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "everypair/io/read/line_reader.hpp"

namespace everypair::detail {

// Of a ByteStream's `head`: up to a thousand that are not blank. The last may be cut short.
std::vector<Line> first_lines(std::string_view head);

// The runs of characters that are not among `separators`.
std::vector<std::string_view> split_words(std::string_view text, std::string_view separators = " \t");

// Where the text is nothing but digits, between any blanks.
std::optional<std::int64_t> parse_count(std::string_view text);

}  // namespace everypair::detail
