// Decompresses gzip, bzip2, xz and zstd, of any number of members.
#pragma once
#include <string>
#include <string_view>

#include "everypair/io/read/byte_stream.hpp"

namespace everypair::detail {

// Whether bytes that start so are compressed in one of those formats.
bool is_compressed(std::string_view head);

// Reading refuses data that is damaged or cut short, or that goes on with anything but another member.
ReadBytes decompress(ByteStream compressed, Warn warn);

}  // namespace everypair::detail
