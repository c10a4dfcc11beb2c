// The one exception type.
#pragma once
#include <stdexcept>
#include <string>

namespace everypair {

class Error : public std::runtime_error {
 public:
  // The values are the program's exit statuses.
  enum class Cause { failure = 1, bad_input = 2, stopped = 75 };

  explicit Error(const std::string& message, Cause cause = Cause::bad_input)
      : std::runtime_error(message), cause_(cause) {}

  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

}  // namespace everypair
