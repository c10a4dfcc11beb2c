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
#include "everypair/kernels/nvrtc/launches.hpp"

namespace everypair::detail {
namespace {

enum class Policy : std::uint8_t { by_size, compile, interpret };

Policy policy_of(const Call& call) {
  if (call.compile_only) return Policy::compile;
  if (kToolchain.on_gpu) return kToolchain.uses_nvrtc ? Policy::by_size : Policy::compile;
  const char* const set = std::getenv("EVERYPAIR_FORMULAS");
  const std::string_view name = set == nullptr ? "" : set;
  if (name.empty()) return call.lists_pairs ? Policy::interpret : Policy::by_size;
  if (name != "compile" && name != "interpret") refuse("EVERYPAIR_FORMULAS is compile or interpret, not '{}'", name);
  return name == "compile" ? Policy::compile : Policy::interpret;
}

int threads_of(const Call& call) {
  if (call.threads > 0) return call.threads;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// What interpreting would add to the job's time, as a share of the time to compile. The figures are from AVX2, and need
// only be right within a few times. A GPU cannot interpret.
double loss_by_interpreting(const Call& call, const FormulaProgram& program, double items) {
  if (kToolchain.on_gpu) return 1;
  const bool of_pairs = !program.terms_i.empty();
  const double operations = program.operations + static_cast<double>(program.results.size());
  const double seconds_each = program.arithmetic.single ? 0.04e-9 : 0.08e-9;
  const double to_compile = of_pairs ? 0.5 + 0.005 * operations : 0.2 + 0.001 * operations;
  return items * operations * seconds_each / threads_of(call) / call.ranks.size() / to_compile;
}

// What this process knows of a formula, so that many short calls add up to a long one, and leave the disk alone.
struct History {
  KernelFiller maker;
  double loss = 0;
  bool looked_up = false;
  bool was_due = false;  // for compiling, which is tried once
};

History update_history(std::uint64_t key, const std::function<void(History&)>& change) {
  static std::mutex mutex;
  static std::map<std::uint64_t, History> histories;
  const std::lock_guard lock(mutex);
  History& history = histories[key];
  change(history);
  return history;
}

void compile_missing(const Call& call, const std::vector<KernelSource>& sources) {
  const KernelCache cache(prebuilt(), call.headers);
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

KernelFiller filler_of(const std::string& image, const FormulaProgram& program) {
  const auto count = [](const NodeIds& ids) { return static_cast<int>(ids.size()); };
  const bool of_pairs = !program.terms_i.empty();
  return cuda_kernel_maker(image, {.single = program.arithmetic.single,
                                   .parameters = count(program.parameters),
                                   .row_terms = count(program.terms_i),
                                   .column_terms = count(program.terms_j),
                                   .channels = of_pairs ? count(program.results) / 2 : 0,
                                   .gives_columns = !program.rows_only,
                                   .loops = program.source.loops,
                                   .inputs = count(program.inputs),
                                   .outputs = count(program.results)});
}

// Empty where it is neither there nor to be compiled.
KernelFiller from_cache(const Call& call, const FormulaProgram& program, bool compiles) {
  if (!compiles && !KernelCache::exists()) return nullptr;
  const KernelCache cache(prebuilt(), call.headers);
  if (!compiles && call.ranks.is_root()) cache.remove_leftovers();
  if (!cache.holds(program.source)) {
    if (!compiles) return nullptr;
    cache.remove_leftovers();
    cache.add(program.source);
  }
  if (call.compile_only) return nullptr;
  if (!kToolchain.uses_nvrtc) return cache.load(program.source);
  const std::optional<std::string> image = cache.read(program.source);
  return image ? filler_of(*image, program) : nullptr;
}

// What the run can do without: nothing; a cache or compiler that fails; or even a cache that is refused as unsafe.
enum class Tolerance : std::uint8_t { none, failures, all };

// Returns why the step failed, or nothing.
std::string attempt(Tolerance tolerance, const std::function<void()>& step) {
  try {
    step();
    return {};
  } catch (const Error& error) {
    if (tolerance < (error.cause() == Error::Cause::failure ? Tolerance::failures : Tolerance::all)) throw;
    return error.what();
  } catch (const std::system_error& error) {
    if (tolerance == Tolerance::none) throw;
    return error.what();
  }
}

// Null where it is not compiled with the program.
KernelMaker prebuilt_kernel(const KernelSource& source) {
  const auto kernels = prebuilt().kernels;
  const auto found = std::ranges::find(kernels, text_checksum(source.text()), &PrebuiltKernel::key);
  return found == kernels.end() ? nullptr : found->make;
}

}  // namespace

KernelFiller provide_kernel(const Call& call, const FormulaProgram& program, KernelNeed need) {
  const KernelSource& source = program.source;
  if (source.loops == PairLoops::products && !kToolchain.on_gpu) {
    if (call.compile_only) call.note("a CPU interprets the formula of a product, so there is nothing to compile");
    return nullptr;
  }
  Policy policy{};
  call.ranks.agree([&] { policy = policy_of(call); });
  if (const KernelMaker built_in = prebuilt_kernel(source)) {
    if (call.compile_only) {
      call.note(kToolchain.on_gpu ? "the usual kernel is built in"
                                  : "the kernel is built in, so there is nothing to compile");
    }
    // Where a CPU would interpret the formula as typed, a GPU needs that too.
    if (call.compile_only && call.ranks.is_root() && kToolchain.on_gpu && !need.spare.empty()) {
      const std::string failure = attempt(Tolerance::all, [&] { compile_missing(call, need.spare); });
      if (!failure.empty()) call.warn("the form for data of extreme size is not compiled: " + failure);
    }
    return call.compile_only || policy == Policy::interpret ? nullptr : built_in;
  }

  const bool by_size = policy == Policy::by_size;
  const bool has_fallback = !call.compile_only && (!kToolchain.on_gpu || kToolchain.uses_nvrtc);
  const Tolerance tolerance =
      need.is_builtin && has_fallback ? Tolerance::all : (by_size ? Tolerance::failures : Tolerance::none);
  const std::uint64_t key = by_size ? text_checksum(source.text(), source.reads_grid ? 1 : 0) : 0;
  const auto add_loss = [&](History& known) { known.loss += loss_by_interpreting(call, program, need.items); };
  History history = by_size ? update_history(key, add_loss) : History{.looked_up = policy == Policy::interpret};
  // The cache serves later runs too, so half a compile is enough to lose.
  const bool is_due = history.loss > 0.5 && !history.maker && !history.was_due;
  const bool lacks_means = is_due && !(has_compiler() && KernelCache::is_named());
  bool compiles = policy == Policy::compile || (is_due && !lacks_means);

  const auto compile_all = [&] {
    if (kToolchain.uses_nvrtc && !call.compile_only) need.spare.clear();
    std::erase_if(need.spare, prebuilt_kernel);
    need.spare.insert(need.spare.begin(), source);
    compile_missing(call, need.spare);
  };
  std::string failure;
  const State at_root = call.ranks.from_root([&] {
    if (compiles) failure = attempt(tolerance, compile_all);
    return State{{"failed", Array::scalar<std::uint8_t>(!failure.empty())}};
  });
  if (tolerance != Tolerance::none && scalar<std::uint8_t>(at_root, "failed") != 0) compiles = false;
  call.ranks.agree([&] {
    if (history.looked_up && !is_due) return;
    const std::string own = attempt(tolerance, [&] { history.maker = from_cache(call, program, compiles); });
    if (failure.empty() && (compiles || !need.is_builtin)) failure = own;
    if (kToolchain.uses_nvrtc && has_fallback && !history.maker) {
      history.maker = filler_of(compile_image(source, prebuilt()), program);
    }
  });
  if (!failure.empty()) {
    call.warn((kToolchain.on_gpu ? "the formula is compiled for this run alone: "
                                 : "the formula is interpreted, which is slower: ") +
              failure);
  } else if (lacks_means && !history.maker) {
    call.note("the formula is interpreted, which is slower, for want of a compiler or a cache");
  }
  history.looked_up = true;
  history.was_due |= is_due;
  if (by_size) update_history(key, [&](History& known) { known = history; });
  return history.maker;
}

}  // namespace everypair::detail
