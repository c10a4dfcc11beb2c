// A file that is written under another name beside its destination, and appears there whole.
#pragma once
#include <filesystem>
#include <string>

#include "everypair/files/file.hpp"

namespace everypair::detail {

// Unless published or kept, it is removed when this object ends. What a killed run left goes when the next one starts.
class StagedFile {
 public:
  // With a checkpoint, the file may outlive the run, and only a new start with that checkpoint clears it away.
  explicit StagedFile(const std::string& destination, const std::string& checkpoint = {});

  // Takes up the file of that `name` which an earlier run kept.
  StagedFile(const std::string& destination, const std::string& checkpoint, const std::string& name);

  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  const std::filesystem::path& path() const { return path_; }
  File& file() { return file_; }
  void keep();

  // Syncs and renames.
  void publish();

 private:
  std::filesystem::path destination_;
  std::string checkpoint_;
  std::filesystem::path path_;
  File file_;
  bool kept_ = false;
};

// Refuses a path at which no file can be made, and leaves what is there.
void check_writable(const std::string& path);

// For a program to call once: an interrupt then leaves no partial file that a checkpoint does not need.
void discard_partial_files_on_signals();

// A name beside `destination` that `remove_abandoned` knows.
std::filesystem::path partial_path(const std::string& destination, std::uint64_t token);

// Removes what killed runs without a checkpoint left beside `destination`.
void remove_abandoned(const std::string& destination);

// A link is written through, not replaced. Its target need not exist.
std::filesystem::path behind_links(std::filesystem::path path);

// The folder of a checkpoint's side files.
std::filesystem::path side_folder(const std::string& checkpoint);
void make_side_folder(const std::string& checkpoint);
void remove_side_files(const std::string& checkpoint);

inline constexpr const char* kSegmentEnding = ".segments";
inline constexpr const char* kPiecesEnding = ".pieces";

}  // namespace everypair::detail
