// Compressed files and .npz give the bytes that went in or are refused, however they are flipped, cut or extended.
#include <bzlib.h>
#include <lzma.h>
#include <zip.h>
#include <zstd.h>

#include <random>

#include "everypair/io/read/array_file.hpp"
#include "everypair/io/write/gzip_encoder.hpp"
#include "saved_file.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

std::string gzipped(const std::string& text, std::size_t piece) {
  std::string packed;
  GzipEncoder encoder([&](auto bytes) { packed.append(reinterpret_cast<const char*>(bytes.data()), bytes.size()); });
  for (std::size_t at = 0; at < text.size(); at += piece) {
    encoder.append(std::as_bytes(std::span(text).subspan(at, std::min(piece, text.size() - at))));
  }
  encoder.finish();
  return packed;
}

std::string compressed(const std::string& format, std::string text) {
  if (format == "gzip") return gzipped(text, text.size());
  std::string packed(2 * text.size() + 1000, '\0');
  std::size_t size = 0;
  if (format == "bzip2") {
    auto room = static_cast<unsigned>(packed.size());
    REQUIRE(BZ2_bzBuffToBuffCompress(packed.data(), &room, text.data(), text.size(), 1, 0, 0) == BZ_OK);
    size = room;
  } else if (format == "xz") {
    REQUIRE(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC64, nullptr, reinterpret_cast<std::uint8_t*>(text.data()),
                                    text.size(), reinterpret_cast<std::uint8_t*>(packed.data()), &size,
                                    packed.size()) == LZMA_OK);
  } else {
    const std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    size = ZSTD_compress2(context.get(), packed.data(), packed.size(), text.data(), text.size());
  }
  return packed.substr(0, size);
}

std::string random_digits(std::size_t size, unsigned seed) {
  std::mt19937 random(seed);
  std::string text(size, '\0');
  for (char& c : text) c = "0123456789,\n"[random() % 12];
  return text;
}

// With any warning in front.
std::string unpacked(const std::string& bytes) {
  return outcome_of([&] {
    const SavedFile file(bytes);
    std::string warning;
    const Array all = ByteStream::open(file, [&](const std::string& message) { warning = message; }).read_all();
    return warning + std::string(all.as_text());
  });
}

std::string with_bit_flipped(std::string bytes, std::size_t bit) {
  bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << (bit % 8)));
  return bytes;
}

TEST_CASE("every compression reads members of any size, in order") {
  const std::string format = GENERATE("gzip", "bzip2", "xz", "zstd");
  CAPTURE(format);
  std::string text;
  std::string packed;
  for (const std::size_t size : {0, 1, 65535, 0, 200000, 7}) {
    text += random_digits(size, size);
    packed += compressed(format, random_digits(size, size));
    CHECK((unpacked(packed) == text));
  }
}

TEST_CASE("every compression refuses flips, truncation and trailing garbage") {
  const std::string format = GENERATE("gzip", "bzip2", "xz", "zstd");
  CAPTURE(format);
  const std::string first = compressed(format, random_digits(300, 1));
  const std::string packed = first + compressed(format, random_digits(300, 2));
  const std::string text = random_digits(300, 1) + random_digits(300, 2);

  // A file whose own signature is hit is not known for compressed. Some bits, such as a time stamp, mean nothing.
  constexpr std::size_t kSignatureBytes = 10;
  std::mt19937 random(3);
  std::size_t harmless = 0;
  for (std::size_t byte = kSignatureBytes; byte < packed.size(); ++byte) {
    const std::string flipped = unpacked(with_bit_flipped(packed, 8 * byte + random() % 8));
    CAPTURE(byte);
    CHECK((flipped == text || is_refusal(flipped, format)));
    harmless += flipped == text ? 1 : 0;
    if (byte != first.size()) CHECK(is_refusal(unpacked(packed.substr(0, byte)), "cut short"));
  }
  CHECK(harmless < 20);
  for (std::size_t bit = 0; bit < 16; ++bit) {
    CHECK(is_refusal(unpacked(with_bit_flipped(packed, 8 * first.size() + bit)), "after member 1"));
  }

  const std::string zeros(512, '\0');
  CHECK(is_refusal(unpacked(packed + "1,2,3\n4,5,6\n7,8,9\n"), "after member 2"));
  CHECK(is_refusal(unpacked(first + zeros + first), "damaged"));
  CHECK(unpacked(packed + "\n") == text);
  CHECK(unpacked(packed + zeros).ends_with("may be lost data" + text));
}

TEST_CASE("a text that starts as bzip2 does is text") { CHECK(unpacked("BZh9,x\n1,2\n") == "BZh9,x\n1,2\n"); }

TEST_CASE("gzip is written alike however its text was cut") {
  const std::string text = random_digits(600000, 4);
  CHECK((gzipped(text, 1000) == gzipped(text, 300001)));
}

std::string npz_bytes(zip_int32_t method) {
  const SavedFile file("", ".npz");
  const std::string& path = file;
  const std::string dictionary = "{'descr': '|u1', 'fortran_order': False, 'shape': (50,), }";
  const std::string x = npy_bytes(dictionary, random_digits(50, 5));
  const std::string y = npy_bytes(dictionary, random_digits(50, 6));
  zip_t* const archive = zip_open(path.c_str(), ZIP_TRUNCATE, nullptr);
  for (const auto& [name, array] : {std::pair{"x.npy", &x}, {"y.npy", &y}}) {
    const zip_int64_t index =
        zip_file_add(archive, name, zip_source_buffer(archive, array->data(), array->size(), 0), 0);
    zip_set_file_compression(archive, index, method, 0);
  }
  REQUIRE(zip_close(archive) == 0);
  std::ifstream saved(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(saved), {}};
}

std::string npz_columns(const std::string& bytes) {
  return outcome_of([&] {
    const SavedFile file(bytes, ".npz");
    const auto array = open_input(file, false, [](const std::string&) {}).array;
    std::string columns;
    for (int field = 0; field < std::ssize(array->fields); ++field) {
      columns += array->fields[field].name;
      columns.append(reinterpret_cast<const char*>(array->values(field, 0, array->rows).data), array->rows);
    }
    return columns;
  });
}

TEST_CASE("a .npz refuses flips and truncation") {
  const std::string archive = npz_bytes(GENERATE(ZIP_CM_STORE, ZIP_CM_DEFLATE));
  const std::string columns = "x" + random_digits(50, 5) + "y" + random_digits(50, 6);
  CHECK(npz_columns(archive) == columns);
  std::mt19937 random(7);
  for (std::size_t byte = 0; byte < archive.size(); ++byte) {
    const std::string flipped = npz_columns(with_bit_flipped(archive, 8 * byte + random() % 8));
    CAPTURE(byte, flipped);
    CHECK((flipped == columns || is_refusal(flipped, ".npz")));
    CHECK(is_refusal(npz_columns(archive.substr(0, byte)), ".npz"));
  }
}

}  // namespace
}  // namespace everypair::detail
