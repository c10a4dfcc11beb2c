// Inputs for the readers' tests.
#pragma once
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <functional>
#include <string>

#include "everypair/core/error.hpp"

namespace everypair::detail {

// A file that lasts as long as this object.
class SavedFile {
 public:
  explicit SavedFile(const std::string& bytes, const std::string& ending = ".txt") {
    static int count = 0;
    const std::string name = "everypair-read-" + std::to_string(getpid()) + "-" + std::to_string(++count) + ending;
    path_ = std::filesystem::temp_directory_path() / name;
    std::ofstream(path_, std::ios::binary) << bytes;
  }
  SavedFile(const SavedFile&) = delete;
  ~SavedFile() { unlink(path_.c_str()); }

  operator const std::string&() const { return path_; }

 private:
  std::string path_;
};

// What `action` returns, or "refused: " and the message of its Error for bad input.
inline std::string outcome_of(const std::function<std::string()>& action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.cause() != Error::Cause::bad_input) throw;
    return std::string("refused: ") + error.what();
  }
}

inline bool is_refusal(const std::string& outcome, const std::string& part) {
  return outcome.starts_with("refused: ") && outcome.find(part) != std::string::npos;
}

inline std::string npy_bytes(const std::string& dictionary, const std::string& data) {
  const std::string padded = dictionary + std::string(63 - (dictionary.size() + 10) % 64, ' ') + '\n';
  return std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(padded.size() % 256) +
         static_cast<char>(padded.size() / 256) + padded + data;
}

}  // namespace everypair::detail
