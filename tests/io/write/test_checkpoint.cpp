// Checkpoint files give back what was saved, or are refused.
#include "everypair/io/progress_files.hpp"
#include "io/write/written.hpp"
#include "support/catch.hpp"

namespace everypair::detail {
namespace {

State sample_state() {
  return {{"done", Array(std::vector<std::int64_t>{0, 5})},
          {"fold", Array(Type::f32, 0)},
          {"fold/sums", Array(std::vector<double>{1.5, -2, 1e300})}};
}

void no_warning(const std::string& warning) { FAIL(warning); }

std::string refusal_of(const std::string& path, const JobRecord& job) {
  try {
    make_checkpoint(path, job, no_warning)->load();
  } catch (const Error& error) {
    if (error.cause() == Error::Cause::bad_input) return error.what();
  }
  return {};
}

TEST_CASE("a checkpoint of another job is refused, with what differs") {
  Ranks alone;
  const SharedFolder folder(alone);
  const std::string path = folder / "saved";
  const auto store = make_checkpoint(path, {"sum", {{"input", 1}, {"--cutoff", 2}}, "one"}, no_warning);
  CHECK(!store->load());
  store->save(sample_state());
  CHECK(checksum(store->load().value_or(State())) == checksum(sample_state()));
  const auto says = [&](const JobRecord& job, const char* words) {
    return refusal_of(path, job).find(words) != std::string::npos;
  };
  CHECK(says({"knn", {{"input", 1}, {"--cutoff", 2}}, "one"}, "`sum`, not `knn`"));
  CHECK(says({"sum", {{"input", 1}, {"--cutoff", 2}}, "two"}, "(one, not two)"));
  CHECK(says({"sum", {{"input", 1}, {"--cutoff", 3}}, "one"}, "differs in --cutoff;"));
  CHECK(says({"sum", {{"input", 1}, {"--skip", 2}}, "one"}, "differs in --cutoff, --skip;"));
}

TEST_CASE("a checkpoint of an earlier arithmetic resumes on the same hardware, and every later run warns") {
  Ranks alone;
  const SharedFolder folder(alone);
  const std::string path = folder / "saved";
  const auto of = [](const char* build) { return JobRecord{.command = "sum", .build = build}; };
  make_checkpoint(path, of("revision 9, AVX2 on AMD"), no_warning)->save(sample_state());
  CHECK(refusal_of(path, of("revision 10, AVX2 on Intel")).find("other bytes") != std::string::npos);
  CHECK(refusal_of(path, of("revision 8, AVX2 on AMD")).find("other bytes") != std::string::npos);
  for (int run = 0; run < 2; ++run) {
    std::string warning;
    const auto store = make_checkpoint(path, of("revision 10, AVX2 on AMD"), [&](const auto& text) { warning = text; });
    CHECK(checksum(store->load().value_or(State())) == checksum(sample_state()));
    CHECK(warning.find("last bits") != std::string::npos);
    store->save(sample_state());
  }
}

TEST_CASE("no changed byte and no cut goes unnoticed") {
  Ranks alone;
  const SharedFolder folder(alone);
  const std::string path = folder / "saved";
  const auto store = make_checkpoint(path, {.command = "sum"}, no_warning);
  store->save(sample_state());
  const std::string sound = bytes_of(path);
  int refused = 0;
  for (std::size_t at = 0; at < sound.size(); at += 11) {
    CAPTURE(at);
    put_bytes(path, sound.substr(0, at));
    REQUIRE(refusal_of(path, {.command = "sum"}).find(path) != std::string::npos);
    std::string changed = sound;
    changed[at] = static_cast<char>(changed[at] ^ 1 << at % 8);
    put_bytes(path, changed);
    if (refusal_of(path, {.command = "sum"}).find(path) != std::string::npos) {
      ++refused;
    } else {
      // The byte was padding.
      REQUIRE(checksum(store->load().value_or(State())) == checksum(sample_state()));
    }
  }
  CHECK(refused > 100);
}

}  // namespace
}  // namespace everypair::detail
