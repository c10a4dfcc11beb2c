// A program built for a newer x86 processor says so before any of its other code can meet an unknown instruction.
#if defined(__x86_64__)
#include <cstdio>
#include <cstdlib>

namespace {

#define EVERYPAIR_REQUIRE(feature) \
  if (!__builtin_cpu_supports(feature)) missing = feature

__attribute__((constructor(101), target("arch=x86-64"))) void check_processor() {
  __builtin_cpu_init();
  const char* missing = nullptr;
#ifdef __AVX512VPOPCNTDQ__
  EVERYPAIR_REQUIRE("avx512vpopcntdq");
#endif
#ifdef __AVX512VBMI2__
  EVERYPAIR_REQUIRE("avx512vbmi2");
#endif
#ifdef __AVX512VNNI__
  EVERYPAIR_REQUIRE("avx512vnni");
#endif
#ifdef __AVX512VL__
  EVERYPAIR_REQUIRE("avx512vl");
#endif
#ifdef __AVX512F__
  EVERYPAIR_REQUIRE("avx512f");
#endif
#ifdef __BMI2__
  EVERYPAIR_REQUIRE("bmi2");
#endif
#ifdef __FMA__
  EVERYPAIR_REQUIRE("fma");
#endif
#ifdef __AVX2__
  EVERYPAIR_REQUIRE("avx2");
#endif
#ifdef __AVX__
  EVERYPAIR_REQUIRE("avx");
#endif
#ifdef __SSE4_2__
  EVERYPAIR_REQUIRE("sse4.2");
#endif
  if (missing == nullptr) return;
  // Under _FORTIFY_SOURCE, fprintf is an inline function for the build's processor, which this one cannot call.
  std::fputs("everypair: error: this build needs a processor with ", stderr);
  std::fputs(missing, stderr);
  std::fputs("; build it again on this one, or with -DEVERYPAIR_ARCH set to the oldest kind that it must run on\n",
             stderr);
  std::_Exit(1);
}

}  // namespace
#endif
