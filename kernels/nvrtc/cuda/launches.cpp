// Loads an image through the driver, for every GPU at once, and passes the arguments that entry_points.hpp expects.
#include "everypair/kernels/nvrtc/launches.hpp"

#include <cuda.h>

#include <mutex>
#include <vector>

#include "everypair/core/fail.hpp"
#include "everypair/exec/device.hpp"
#include "everypair/kernels/nvrtc/block.hpp"
#include "everypair/kernels/rows/row_threads.hpp"
#include "everypair/kernels/sum/cuda/split.hpp"

namespace everypair::detail {
namespace {

void check_driver(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  const char* reason = "unknown error";
  cuGetErrorString(result, &reason);
  fail("cannot {} a compiled formula: {}", action, reason);
}

class CudaCode {
 public:
  CudaCode(const std::string& image, int inputs)
      : ptx_(image.c_str()), cubin_(image.substr(ptx_.size() + 1)), inputs_(inputs) {}

  int inputs() const { return inputs_; }

  template <class... Arguments>
  void launch(const Device& device, const char* name, std::int64_t threads, const Arguments*... arguments) const {
    if (threads == 0) return;
    if (cudaSetDevice(device.space().cuda_device()) != cudaSuccess) fail("cannot reach the GPU");
    void* pointers[] = {const_cast<void*>(static_cast<const void*>(arguments))...};
    const auto blocks = static_cast<unsigned>((threads + kBlockThreads - 1) / kBlockThreads);
    check_driver(cuLaunchKernel(function(name), blocks, 1, 1, kBlockThreads, 1, 1, 0, device.space().cuda_stream(),
                                pointers, nullptr),
                 "launch");
  }

 private:
  // For the present GPU. The machine code serves the generation that it was compiled for, and the PTX later ones.
  CUfunction function(const char* name) const {
    const std::lock_guard lock(mutex_);
    CUfunction found = nullptr;
    const auto find_in = [&](CUlibrary& library, const std::string& code) {
      CUkernel kernel = nullptr;
      CUresult result = CUDA_SUCCESS;
      if (library == nullptr)
        result = cuLibraryLoadData(&library, code.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
      if (result == CUDA_SUCCESS) result = cuLibraryGetKernel(&kernel, library, name);
      return result == CUDA_SUCCESS ? cuKernelGetFunction(&found, kernel) : result;
    };
    if (find_in(of_cubin_, cubin_) != CUDA_SUCCESS) check_driver(find_in(of_ptx_, ptx_), "load");
    return found;
  }

  std::string ptx_;
  std::string cubin_;
  int inputs_;
  mutable std::mutex mutex_;
  mutable CUlibrary of_cubin_ = nullptr;
  mutable CUlibrary of_ptx_ = nullptr;
};

template <class Work>
const CudaCode& code_of(const Work& work) {
  return *static_cast<const CudaCode*>(work.code);
}

void run_tiles(const TileWork& work, std::int64_t first, std::int64_t end) {
  code_of(work).launch(*work.device, "run", (end - first) * kBlockThreads, work.functor, &work, &first);
}

void run_products(const TileWork& work, std::int64_t first, std::int64_t end) {
  static_assert(kBandRows % kBlockThreads == 0, "no thread lies past the last tile");
  code_of(work).launch(*work.device, "run", (end - first) * 2 * work.side, work.functor, &work, &first);
}

void run_list(const ListWork& work, std::int64_t first, std::int64_t end) {
  code_of(work).launch(*work.device, "list", end - first, work.functor, &work, &first, &end);
}

void run_near(const NearWork& work, std::int64_t first, std::int64_t end) {
  code_of(work).launch(*work.device, "near", (end - first) * kClusterRows, work.functor, &work, &first, &end);
}

// The second argument has the members of a GridReader or a ColumnReader.
template <class Pass>
void run_rows(const void* functor, const Pass& pass, std::int64_t threads) {
  const CudaCode& code = code_of(pass);
  const RowInputs& inputs = pass.inputs;
  if (inputs.axes != nullptr) return code.launch(*pass.device, "run", threads, functor, inputs.axes, &pass);
  // A functor with no inputs gets no axes, whichever reader it has.
  std::vector<std::int64_t> reader(at_least_one(code.inputs()) + sizeof(Axis) / sizeof(std::int64_t));
  for (int k = 0; k < code.inputs(); ++k) reader[k] = reinterpret_cast<std::intptr_t>(inputs.columns[k]);
  reader[at_least_one(code.inputs())] = inputs.first;
  reader[at_least_one(code.inputs()) + 1] = inputs.stride;
  code.launch(*pass.device, "run", threads, functor, reader.data(), &pass);
}

void run_eval(const void* functor, const EvalPass& pass) { run_rows(functor, pass, pass.count); }

void run_filter(const void* functor, const FilterPass& pass) {
  run_rows(functor, pass, pass.sample.strips() * (kStripRows / rows_a_thread(code_of(pass).inputs())));
}

}  // namespace

std::function<void(void*)> cuda_kernel_maker(const std::string& image, const FunctorShape& shape) {
  const auto* const code = new CudaCode(image, shape.inputs);
  return [code, shape](void* kernel) {
    if (shape.channels == 0) {
      *static_cast<RowKernel*>(kernel) = {shape.inputs, shape.outputs, shape.single, nullptr,
                                          run_eval,     run_filter,    code};
      return;
    }
    const bool on_tensor_cores = shape.loops == PairLoops::tensor_products;
    const bool of_products = on_tensor_cores || shape.loops == PairLoops::products;
    const int real_bytes = shape.single ? 4 : 8;
    *static_cast<SumKernel*>(kernel) = {
        .name = on_tensor_cores ? "sum-mma" : (of_products ? "sum-products" : "sum-cuda"),
        .real_bytes = real_bytes,
        .functor_bytes = shape.parameters * real_bytes,
        .row_terms = shape.row_terms,
        .column_terms = shape.column_terms,
        .channels = shape.channels,
        .gives_columns = shape.gives_columns,
        .launches = true,
        .layout = shape.single ? kPacketLayout<float> : kPacketLayout<double>,
        .sum_tiles = of_products ? run_products : run_tiles,
        .other_tiles = of_products ? run_products : run_tiles,
        .list = run_list,
        .near = shape.loops == PairLoops::cutoff ? run_near : nullptr,
        .code = code,
        .split = on_tensor_cores ? split_operands : nullptr};
  };
}

}  // namespace everypair::detail
