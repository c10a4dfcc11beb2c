// Feeds zlib blocks of one size, since it does not promise the same output for input that is cut otherwise.
#include "everypair/io/write/gzip_encoder.hpp"

#include <zlib.h>

#include <algorithm>
#include <new>

namespace everypair::detail {
namespace {

constexpr std::size_t kGzipBlockBytes = std::size_t{1} << 18;

}  // namespace

GzipEncoder::GzipEncoder(Take take)
    : take_(std::move(take)), encoded_(kGzipBlockBytes), stream_(std::make_unique<z_stream>()) {
  constexpr int kGzipFraming = 16;
  constexpr int kDefaultMemoryLevel = 8;
  if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, kGzipFraming + MAX_WBITS, kDefaultMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

GzipEncoder::~GzipEncoder() { deflateEnd(stream_.get()); }

void GzipEncoder::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto piece = bytes.first(std::min(bytes.size(), kGzipBlockBytes - block_.size()));
    block_.insert(block_.end(), piece.begin(), piece.end());
    bytes = bytes.subspan(piece.size());
    if (block_.size() == kGzipBlockBytes) encode_block(false);
  }
}

void GzipEncoder::finish() { encode_block(true); }

void GzipEncoder::encode_block(bool is_last) {
  stream_->next_in = reinterpret_cast<Bytef*>(block_.data());
  stream_->avail_in = static_cast<uInt>(block_.size());
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(encoded_.data());
    stream_->avail_out = static_cast<uInt>(encoded_.size());
    deflate(stream_.get(), is_last ? Z_FINISH : Z_NO_FLUSH);  // cannot fail on a stream that was set up
    take_(std::span(encoded_).first(encoded_.size() - stream_->avail_out));
  } while (stream_->avail_out == 0);
  block_.clear();
}

}  // namespace everypair::detail
