// The options that settle how a text is read: --header, --query-header and --decimal.
#pragma once
#include "everypair/cli/arguments.hpp"
#include "everypair/cli/command.hpp"
#include "everypair/io/text_options.hpp"

namespace everypair::detail {

Option header_option();
Option query_header_option();
Option decimal_option();

TextOptions text_options(const Arguments& arguments);
std::optional<bool> queries_have_header(const Arguments& arguments);

}  // namespace everypair::detail
