// Names the formats that are not read, and says how to convert each.
#pragma once
#include <string>

#include "everypair/io/read/byte_stream.hpp"

namespace everypair::detail {

// Refuses a format of which no file can be read as plain text.
void refuse_foreign_format(const ByteStream& stream);

// Other formats, such as VCF, may serve as plain tables. For a run that has been refused, this names such a format of
// its input; else it is empty.
std::string explain_foreign_format(const std::string& path);

}  // namespace everypair::detail
