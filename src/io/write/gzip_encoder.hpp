// Compresses a stream to gzip. The result depends on the bytes alone: not on how they were cut, nor on the time.
#pragma once
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

struct z_stream_s;

namespace everypair::detail {

class GzipEncoder {
 public:
  using Take = std::function<void(std::span<const std::byte>)>;

  explicit GzipEncoder(Take take);
  ~GzipEncoder();

  void append(std::span<const std::byte> bytes);
  void finish();

 private:
  void encode_block(bool is_last);

  Take take_;
  std::vector<std::byte> block_;
  std::vector<std::byte> encoded_;
  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace everypair::detail
