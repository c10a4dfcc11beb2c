// One rank compiles and the others wait. Those whose node does not share its cache then compile for themselves.
#include "everypair/api/formula_kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "everypair/core/clock.hpp"
#include "everypair/formula/cache.hpp"
#include "everypair/formula/toolchain.hpp"

namespace everypair::detail {
namespace {

void compile_missing(const Call& call, const std::vector<KernelSource>& sources) {
  const KernelCache cache(prebuilt().headers, call.headers);
  cache.remove_leftovers();
  if (!call.compile_only && cache.holds(sources.front())) return;
  const Stopwatch watch;
  std::vector<std::future<void>> compilers;
  for (const KernelSource& source : sources) {
    if (!cache.holds(source)) compilers.push_back(std::async(std::launch::async, [&] { cache.add(source); }));
  }
  for (std::future<void>& compiler : compilers) compiler.get();
  call.note(compilers.empty()
                ? fmt::format("the formula is already in {}", cache.folder().string())
                : fmt::format("compiled the formula into {} in {:.1f} s", cache.folder().string(), watch.seconds()));
}

}  // namespace

KernelMaker prebuilt_kernel(const KernelSource& source) {
  const auto kernels = prebuilt().kernels;
  const auto found = std::ranges::find(kernels, text_checksum(source.text()), &PrebuiltKernel::key);
  return found == kernels.end() ? nullptr : found->make;
}

KernelMaker provide_kernel(const Call& call, std::vector<KernelSource> sources) {
  const bool compile_only = call.compile_only;
  if (const KernelMaker built_in = prebuilt_kernel(sources.front())) {
    if (compile_only) call.note("the kernel is built in, so there is nothing to compile");
    return compile_only ? nullptr : built_in;
  }
  std::erase_if(sources, prebuilt_kernel);
  call.ranks.agree([&] {
    if (call.ranks.is_root()) compile_missing(call, sources);
  });

  KernelMaker maker = nullptr;
  call.ranks.agree([&] {
    const KernelCache cache(prebuilt().headers, call.headers);
    if (!cache.holds(sources.front())) {
      cache.remove_leftovers();
      cache.add(sources.front());
    }
    if (!compile_only) maker = cache.load(sources.front());
  });
  return maker;
}

}  // namespace everypair::detail
