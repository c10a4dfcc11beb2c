// Times, for people to read and to type.
#pragma once
#include <string>

#include "everypair/core/amounts.hpp"

namespace everypair::detail {

std::string show_seconds(double seconds);  // 12.3 s, 4 min 05 s, 2 h 10 min

// 90s, 30m, 12h, 2d or [D-]H:MM:SS, in seconds. `what` names the option in a message.
double parse_duration(const std::string& text, const std::string& what);

}  // namespace everypair::detail
