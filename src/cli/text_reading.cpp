// Declares and parses --header and --decimal.
#include "everypair/cli/text_reading.hpp"

namespace everypair::detail {

Option header_option() { return {"--header", "yes|no", "Whether a text has a header (default: as it looks)."}; }

Option decimal_option() { return {"--decimal", "point|comma", "The decimal mark of a text (default: as it looks)."}; }

TextOptions text_options(const Arguments& arguments) {
  TextOptions options;
  if (const auto header = arguments.choice("--header", {"yes", "no"})) options.has_header = *header == 0;
  if (const auto mark = arguments.choice("--decimal", {"point", "comma"})) options.decimal_mark = ".,"[*mark];
  return options;
}

}  // namespace everypair::detail
