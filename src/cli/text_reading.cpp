// Declares and parses --header, --query-header, --decimal and --frame.
#include "everypair/cli/text_reading.hpp"

namespace everypair::detail {
namespace {

std::optional<bool> yes_or_no(const Arguments& arguments, const std::string& option) {
  const std::optional<int> answer = arguments.choice(option, {"yes", "no"});
  return answer ? std::optional(*answer == 0) : std::nullopt;
}

}  // namespace

Option header_option() { return {"--header", "yes|no", "Whether the input has a header (default: as it looks)."}; }

Option query_header_option() {
  return {"--query-header", "yes|no", "Whether the queries have a header (default: as they look)."};
}

Option decimal_option() { return {"--decimal", "point|comma", "The decimal mark of a text (default: as it looks)."}; }

Option frame_option() { return {"--frame", "N", "Of an XYZ file or a LAMMPS dump: from 0, or -1 for the last."}; }

TextOptions text_options(const Arguments& arguments) {
  TextOptions options;
  options.has_header = yes_or_no(arguments, "--header");
  if (const auto mark = arguments.choice("--decimal", {"point", "comma"})) options.decimal_mark = ".,"[*mark];
  return options;
}

TableOptions table_options(const Arguments& arguments) {
  return {.columns = arguments.list("--columns"),
          .id = arguments.text("--id").value_or(""),
          .frame = arguments.integer("--frame", -1),
          .text = text_options(arguments)};
}

std::optional<bool> queries_have_header(const Arguments& arguments) {
  arguments.need("--query-header", {"--queries"});
  return yes_or_no(arguments, "--query-header");
}

}  // namespace everypair::detail
