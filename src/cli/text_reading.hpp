// The options that settle how a file is read: --header, --query-header, --decimal and --frame.
#pragma once
#include "everypair/cli/arguments.hpp"
#include "everypair/cli/command.hpp"
#include "everypair/io/table_file.hpp"

namespace everypair::detail {

Option header_option();
Option query_header_option();
Option decimal_option();
Option frame_option();

TextOptions text_options(const Arguments& arguments);
TableOptions table_options(const Arguments& arguments);
std::optional<bool> queries_have_header(const Arguments& arguments);

}  // namespace everypair::detail
