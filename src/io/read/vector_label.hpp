// Parts a line into a bit vector and its label.
#pragma once
#include <cstdint>
#include <string_view>

namespace everypair::detail {

struct Cut {
  enum class Label : std::uint8_t { none, before, after };
  static constexpr char kOneWord = 0;

  Label label = Label::none;

  // The label is the cell that this sets off; with kOneWord, the vector is a word and the label all the rest.
  char separator = kOneWord;

  struct Parts {
    std::string_view vector;
    std::string_view label;  // with its quotes
  };
  Parts operator()(std::string_view line) const;
};

// Whether a line holds nothing but separators, as an empty row of a spreadsheet does.
bool is_empty_row(std::string_view line);

}  // namespace everypair::detail
