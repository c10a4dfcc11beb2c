// Messages are written once, with the command line's flags, and reworded for those who call the library.
#pragma once
#include <string>

namespace everypair::detail {

// A flag such as --skip-same becomes the field `skip_same`, and advice that has no such field is replaced. Lines after
// the first quote a formula or a compiler, and stay as they are.
std::string in_library_words(const std::string& message);

}  // namespace everypair::detail
