// One rank compiles and the others wait. Those whose node does not share its cache then compile for themselves. Each
// rank may choose otherwise than the rest, so all take the same collective steps.
#include "everypair/api/formula_kernels.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "everypair/core/clock.hpp"
#include "everypair/core/fail.hpp"
#include "everypair/formula/cache.hpp"
#include "everypair/formula/toolchain.hpp"

namespace everypair::detail {
namespace {

enum class Policy : std::uint8_t { by_size, compile, interpret };

Policy policy_of(const Call& call) {
  if (kToolchain.on_gpu || call.compile_only) return Policy::compile;
  const char* const set = std::getenv("EVERYPAIR_FORMULAS");
  const std::string_view name = set == nullptr ? "" : set;
  if (name.empty()) return Policy::by_size;
  if (name != "compile" && name != "interpret") refuse("EVERYPAIR_FORMULAS is compile or interpret, not '{}'", name);
  return name == "compile" ? Policy::compile : Policy::interpret;
}

int threads_of(const Call& call) {
  if (call.threads > 0) return call.threads;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// What interpreting would add to the job's time, as a share of the time to compile. The figures are from AVX2, and need
// only be right within a few times.
double loss_by_interpreting(const Call& call, const FormulaProgram& program, double items) {
  const bool of_pairs = !program.terms_i.empty();
  const double operations = program.operations + static_cast<double>(program.results.size());
  const double seconds_each = program.arithmetic.single ? 0.04e-9 : 0.08e-9;
  const double to_compile = of_pairs ? 0.5 + 0.005 * operations : 0.2 + 0.001 * operations;
  return items * operations * seconds_each / threads_of(call) / call.ranks.size() / to_compile;
}

// What this process knows of a formula, so that many short calls add up to a long one, and leave the disk alone.
struct History {
  KernelMaker maker = nullptr;
  double loss = 0;
  bool looked_up = false;
  bool was_due = false;  // for compiling, which is tried once
};

template <class Change>
History update_history(std::uint64_t key, const Change& change) {
  static std::mutex mutex;
  static std::map<std::uint64_t, History> histories;
  const std::lock_guard lock(mutex);
  History& history = histories[key];
  change(history);
  return history;
}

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

// Null where it is neither there nor to be compiled.
KernelMaker from_cache(const Call& call, const KernelSource& source, bool compiles) {
  if (!compiles && !KernelCache::exists()) return nullptr;
  const KernelCache cache(prebuilt().headers, call.headers);
  if (!compiles && call.ranks.is_root()) cache.remove_leftovers();
  if (!cache.holds(source)) {
    if (!compiles) return nullptr;
    cache.remove_leftovers();
    cache.add(source);
  }
  return call.compile_only ? nullptr : cache.load(source);
}

// False where the step fails and the interpreter is to stand in. What is refused, as an unsafe cache is, ends the run.
bool attempt(const Call& call, Policy policy, const std::function<void()>& step) {
  const auto give_up = [&](const std::exception& error) {
    call.warn(fmt::format("the formula is interpreted, which is slower: {}", error.what()));
    return false;
  };
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (policy == Policy::compile || error.cause() != Error::Cause::failure) throw;
    return give_up(error);
  } catch (const std::system_error& error) {
    if (policy == Policy::compile) throw;
    return give_up(error);
  }
}

}  // namespace

KernelMaker prebuilt_kernel(const KernelSource& source) {
  const auto kernels = prebuilt().kernels;
  const auto found = std::ranges::find(kernels, text_checksum(source.text()), &PrebuiltKernel::key);
  return found == kernels.end() ? nullptr : found->make;
}

KernelMaker provide_kernel(const Call& call, const FormulaProgram& program, double items,
                           std::vector<KernelSource> spare) {
  const KernelSource& source = program.source;
  Policy policy{};
  call.ranks.agree([&] { policy = policy_of(call); });
  if (const KernelMaker built_in = prebuilt_kernel(source)) {
    if (call.compile_only) call.note("the kernel is built in, so there is nothing to compile");
    return call.compile_only || policy == Policy::interpret ? nullptr : built_in;
  }

  const bool by_size = policy == Policy::by_size;
  const std::uint64_t key = by_size ? text_checksum(source.text()) : 0;
  const auto add_loss = [&](History& known) { known.loss += loss_by_interpreting(call, program, items); };
  History history = by_size ? update_history(key, add_loss) : History{.looked_up = policy == Policy::interpret};
  // The cache serves later runs too, so half a compile is enough to lose.
  const bool is_due = history.loss > 0.5 && history.maker == nullptr && !history.was_due;
  const bool lacks_means = is_due && !(has_compiler() && KernelCache::is_named());
  bool compiles = policy == Policy::compile || (is_due && !lacks_means);

  const auto compile_all = [&] {
    std::erase_if(spare, prebuilt_kernel);
    spare.insert(spare.begin(), source);
    compile_missing(call, spare);
  };
  const State at_root = call.ranks.from_root([&] {
    return State{{"failed", Array::scalar<std::uint8_t>(compiles && !attempt(call, policy, compile_all))}};
  });
  if (by_size && scalar<std::uint8_t>(at_root, "failed") != 0) compiles = false;
  call.ranks.agree([&] {
    if (history.looked_up && !is_due) return;
    attempt(call, policy, [&] { history.maker = from_cache(call, source, compiles); });
  });
  if (lacks_means && history.maker == nullptr) {
    call.note("the formula is interpreted, which is slower, for want of a compiler or a cache");
  }
  history.looked_up = true;
  history.was_due |= is_due;
  if (by_size) update_history(key, [&](History& known) { known = history; });
  return history.maker;
}

}  // namespace everypair::detail
