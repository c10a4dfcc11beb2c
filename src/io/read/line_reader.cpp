// Cuts a stream into lines within one buffer, which grows only for a long line.
#include "everypair/io/read/line_reader.hpp"

#include <algorithm>
#include <cstring>

#include "everypair/io/read/cells.hpp"

namespace everypair::detail {
namespace {

constexpr std::int64_t kTextBlockBytes = std::int64_t{1} << 17;
constexpr std::size_t kSampleLines = 200;
constexpr std::size_t kLeastSampleLines = 4;
constexpr std::size_t kSampleBytes = std::size_t{1} << 17;
constexpr std::size_t kSampleComments = 1000;

}  // namespace

LineReader::LineReader(ByteStream stream) : stream_(std::move(stream)), buffer_(Type::u8, kTextBlockBytes + kPadding) {
  if (stream_.starts_with("\xff\xfe") || stream_.starts_with("\xfe\xff")) {
    refuse("{}: the text is UTF-16; save it as UTF-8", name());
  }
  fill();
  if (unread_.starts_with("\xef\xbb\xbf")) unread_.remove_prefix(3);
  if (unread_.find('\n') == unread_.npos && unread_.find('\r') < unread_.size() - 1) line_end_ = '\r';
  pad();
}

void LineReader::pad() { std::memset(const_cast<char*>(unread_.data()) + unread_.size(), line_end_, kPadding); }

bool LineReader::fill() {
  const std::int64_t kept = std::ssize(unread_);
  const Array old = buffer_;
  // Untouched pages cost nothing, so a long line moves once, to a buffer that holds any.
  if (kept + kPadding == old.size()) buffer_ = Array(Type::u8, kMaxLineBytes + 2 * kTextBlockBytes);
  char* start = reinterpret_cast<char*>(buffer_.bytes().data());
  if (kept > 0 && start != unread_.data()) std::memmove(start, unread_.data(), kept);
  const std::size_t added = stream_.read(start + kept, std::min(kTextBlockBytes, buffer_.size() - kPadding - kept));
  unread_ = {start, kept + added};
  pad();

  const std::size_t zero = unread_.find('\0', kept);
  if (zero != unread_.npos) {
    refuse_at(lines_seen_ + 1 + std::count(start, start + zero, line_end_),
              "a zero byte, so this is not text: it may be binary, UTF-16, or compressed in an unknown way");
  }
  return added > 0;
}

bool LineReader::next_unseen(std::string_view& line) {
  do {
    std::size_t end = unread_.find(line_end_);
    while (end == unread_.npos && std::ssize(unread_) <= kMaxLineBytes + 1) {
      const std::size_t searched = unread_.size();
      if (!fill()) break;
      end = unread_.find(line_end_, searched);
    }
    if (unread_.empty()) return false;
    line = unread_.substr(0, end);
    unread_.remove_prefix(std::min(line.size() + 1, unread_.size()));
    number_ = ++lines_seen_;
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (std::ssize(line) > kMaxLineBytes) refuse_line("the line is longer than the limit of {} bytes", kMaxLineBytes);
  } while (trim(line).empty());
  return true;
}

bool LineReader::next_of_any_kind(std::string_view& line) {
  if (sampled_.empty()) return next_unseen(line);
  number_ = sampled_.front().number;
  replayed_ = std::move(sampled_.front().text);
  sampled_.pop_front();
  replayed_.append(kPadding, line_end_);
  line = {replayed_.data(), replayed_.size() - kPadding};
  return true;
}

std::vector<Line> LineReader::sample() {
  std::size_t lines = 0;
  std::size_t bytes = 0;
  std::size_t comment_bytes = 0;
  std::string_view line;
  while (lines < kSampleLines && (bytes < kSampleBytes || lines < kLeastSampleLines) && next_unseen(line)) {
    if (!is_comment(line)) {
      ++lines;
      bytes += line.size();
    } else if (sampled_.size() > kSampleComments || comment_bytes > kSampleBytes) {
      // Of a long run of comments only the last can matter, as a header.
      if (is_comment(sampled_.back().text)) sampled_.pop_back();
    } else {
      comment_bytes += line.size();
    }
    sampled_.push_back({std::string(line), number_});
  }
  return {sampled_.begin(), sampled_.end()};
}

void LineReader::skip_to(std::int64_t number) {
  while (!sampled_.empty() && sampled_.front().number < number) sampled_.pop_front();
}

}  // namespace everypair::detail
