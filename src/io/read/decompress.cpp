// One loop over the members of a file, and a thin wrapper around each format's own library, which checks its checksums.
#include "everypair/io/read/decompress.hpp"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <vector>

#include "everypair/core/fail.hpp"

namespace everypair::detail {
namespace {

// Decodes one member.
class Decoder {
 public:
  enum class Status : std::uint8_t { going, ended, damaged };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // Takes off the front of each span what it has read or filled. Neither may be longer than 32 bits can count.
  virtual Status decode(std::span<char>& in, std::span<char>& out) = 0;

 protected:
  static void need_memory(bool got_it) {
    if (!got_it) throw std::bad_alloc();
  }

  // The streams of zlib, bzip2 and liblzma have the same four fields.
  template <class Stream, class Step>
  static auto advance(Stream& stream, std::span<char>& in, std::span<char>& out, Step step) {
    stream.next_in = reinterpret_cast<decltype(stream.next_out)>(in.data());
    stream.avail_in = static_cast<decltype(stream.avail_in)>(in.size());
    stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
    stream.avail_out = static_cast<decltype(stream.avail_out)>(out.size());
    const auto code = step();
    in = in.last(stream.avail_in);
    out = out.last(stream.avail_out);
    return code;
  }
};

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder() { need_memory(inflateInit2(&stream_, 16 + MAX_WBITS) == Z_OK); }  // 16 asks for gzip's framing
  ~GzipDecoder() override { inflateEnd(&stream_); }

  Status decode(std::span<char>& in, std::span<char>& out) override {
    const int code = advance(stream_, in, out, [&] { return inflate(&stream_, Z_NO_FLUSH); });
    need_memory(code != Z_MEM_ERROR);
    return code == Z_STREAM_END ? Status::ended : code == Z_OK || code == Z_BUF_ERROR ? Status::going : Status::damaged;
  }

 private:
  z_stream stream_{};
};

class Bzip2Decoder final : public Decoder {
 public:
  Bzip2Decoder() { need_memory(BZ2_bzDecompressInit(&stream_, 0, 0) == BZ_OK); }
  ~Bzip2Decoder() override { BZ2_bzDecompressEnd(&stream_); }

  Status decode(std::span<char>& in, std::span<char>& out) override {
    const int code = advance(stream_, in, out, [&] { return BZ2_bzDecompress(&stream_); });
    need_memory(code != BZ_MEM_ERROR);
    return code == BZ_STREAM_END ? Status::ended : code == BZ_OK ? Status::going : Status::damaged;
  }

 private:
  bz_stream stream_{};
};

class XzDecoder final : public Decoder {
 public:
  XzDecoder() { need_memory(lzma_stream_decoder(&stream_, UINT64_MAX, 0) == LZMA_OK); }
  ~XzDecoder() override { lzma_end(&stream_); }

  Status decode(std::span<char>& in, std::span<char>& out) override {
    const lzma_ret code = advance(stream_, in, out, [&] { return lzma_code(&stream_, LZMA_RUN); });
    need_memory(code != LZMA_MEM_ERROR);
    return code == LZMA_STREAM_END ? Status::ended : code == LZMA_OK ? Status::going : Status::damaged;
  }

 private:
  lzma_stream stream_{};
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() {
    need_memory(context_ != nullptr);
    // What `zstd --long` writes may need a larger window than the default.
    ZSTD_DCtx_setParameter(context_, ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }
  ~ZstdDecoder() override { ZSTD_freeDCtx(context_); }

  Status decode(std::span<char>& in, std::span<char>& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t code = ZSTD_decompressStream(context_, &to, &from);
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    need_memory(ZSTD_getErrorCode(code) != ZSTD_error_memory_allocation);
    return code == 0 ? Status::ended : ZSTD_isError(code) != 0 ? Status::damaged : Status::going;
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

struct Compression {
  const char* name;
  bool (*starts)(std::string_view head);
  std::unique_ptr<Decoder> (*make_decoder)();
};

template <class Kind>
std::unique_ptr<Decoder> make_decoder() {
  return std::make_unique<Kind>();
}

// A text could start with BZh too, so the mark of a block or of the end must follow.
bool starts_bzip2(std::string_view head) {
  return head.size() > 4 && head.starts_with("BZh") &&
         (head.substr(4).starts_with("1AY&SY") || head.substr(4).starts_with("\x17rE8P\x90"));
}

// pzstd starts with a skippable frame.
bool starts_zstd(std::string_view head) { return head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("P*M\x18"); }

const Compression* find_compression(std::string_view head) {
  static constexpr std::array<Compression, 4> kCompressions{{
      {"gzip", [](std::string_view start) { return start.starts_with("\x1f\x8b"); }, make_decoder<GzipDecoder>},
      {"bzip2", starts_bzip2, make_decoder<Bzip2Decoder>},
      {"xz", [](std::string_view start) { return start.starts_with("\3757zXZ"); }, make_decoder<XzDecoder>},
      {"zstd", starts_zstd, make_decoder<ZstdDecoder>},
  }};
  const auto found = std::ranges::find_if(kCompressions, [&](const Compression& one) { return one.starts(head); });
  return found == kCompressions.end() ? nullptr : &*found;
}

class Decompressor {
 public:
  Decompressor(ByteStream compressed, Warn warn)
      : compressed_(std::move(compressed)), warn_(std::move(warn)), format_(*find_compression(compressed_.head())) {}

  std::size_t read(char* to, std::size_t size) {
    std::span<char> out(to, std::min<std::size_t>(size, UINT32_MAX));
    while (!out.empty() && (decoder_ || start_member())) {
      const bool has_input = fill();
      const std::size_t room = out.size();
      const Decoder::Status status = decoder_->decode(in_, out);
      if (status == Decoder::Status::damaged) refuse_data("damaged");
      if (status == Decoder::Status::ended) decoder_.reset();
      if (decoder_ && !has_input && out.size() == room) refuse_data("cut short");
    }
    return out.data() - to;
  }

 private:
  bool fill() {
    if (in_.empty()) in_ = {buffer_.data(), compressed_.read(buffer_.data(), buffer_.size())};
    return !in_.empty();
  }

  // False at the end. Zeros pad a file to whole blocks, but they are also what a crash leaves of data never written.
  bool start_member() {
    constexpr std::int64_t kShorterThanAnyMember = 9;
    std::int64_t padding = 0;
    for (; fill() && (in_.front() == '\0' || in_.front() == '\n' || in_.front() == '\r'); in_ = in_.subspan(1)) {
      ++padding;
    }
    if (in_.empty()) {
      if (padding > kShorterThanAnyMember) {
        warn_(fmt::format("{}: the {} empty bytes after the {} data are taken for padding, but may be lost data",
                          compressed_.name(), padding, format_.name));
      }
      return false;
    }
    ++members_;
    if (padding > kShorterThanAnyMember) refuse_data("damaged");
    decoder_ = format_.make_decoder();
    return true;
  }

  [[noreturn]] void refuse_data(const char* fault) const {
    refuse("{}: the {} data is {}{}; copy or make the file again", compressed_.name(), format_.name, fault,
           members_ > 1 ? fmt::format(" after member {}", members_ - 1) : "");
  }

  ByteStream compressed_;
  Warn warn_;
  const Compression& format_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 16);
  std::span<char> in_;                // within the buffer
  std::unique_ptr<Decoder> decoder_;  // null between members
  std::int64_t members_ = 0;
};

}  // namespace

bool is_compressed(std::string_view head) { return find_compression(head) != nullptr; }

ReadBytes decompress(ByteStream compressed, Warn warn) {
  return [decompressor = std::make_shared<Decompressor>(std::move(compressed), std::move(warn))](
             char* to, std::size_t size) { return decompressor->read(to, size); };
}

}  // namespace everypair::detail
