// Uses DLPack's unversioned capsule, which every library gives and takes. Freeing ours needs no Python, so any thread
// may.
#include "everypair/python/dlpack.hpp"

#include <array>
#include <tuple>

#include "everypair/core/fail.hpp"
#include "everypair/python/backend.hpp"

namespace everypair::detail {
namespace {

namespace nb = nanobind;

constexpr const char* kTensorName = "dltensor";
constexpr std::string_view kKinds = "iuf???b";  // NumPy's letter for each of DLPack's type codes

// The layout of DLManagedTensor.
struct ManagedTensor {
  void* data;
  DeviceName device;
  std::int32_t dimensions;
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
  std::int64_t* shape;
  std::int64_t* strides;  // in elements; null for C's order
  std::uint64_t byte_offset;
  void* manager;
  void (*deleter)(ManagedTensor*);
};

struct LentTensor {
  Array memory;
  std::array<std::int64_t, 2> shape{};
  std::array<std::int64_t, 2> strides{};
  ManagedTensor tensor{};
};

// The address, NumPy's type code, the shape, and the strides in bytes. The capsule still owns the array.
nb::tuple describe_tensor(nb::handle capsule) {
  const auto* const tensor = static_cast<const ManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), kTensorName));
  if (tensor == nullptr) nb::raise_python_error();
  constexpr std::int32_t kManagedMemory = 13;
  const DeviceName own = claimed_device();
  if (tensor->device.type != own.type && !(has_gpu() && tensor->device.type == kManagedMemory)) {
    refuse("it lies on another kind of device");
  }
  const char kind = tensor->code < kKinds.size() ? kKinds[tensor->code] : '?';
  const std::int64_t size = tensor->bits / 8;
  const bool has_usual_size =
      tensor->bits == 16 || tensor->bits == 32 || tensor->bits == 64 || (tensor->bits == 8 && kind != 'f');
  if (kind == '?' || tensor->lanes != 1 || !has_usual_size) refuse("it holds no real numbers");
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(tensor->data) + tensor->byte_offset;
  if (address % size != 0) refuse("its elements are not aligned; pass a copy");

  nb::list shape;
  nb::list strides;
  std::int64_t compact = 1;
  for (int axis = tensor->dimensions - 1; axis >= 0; compact *= tensor->shape[axis--]) {
    shape.append(tensor->shape[axis]);
    strides.append(size * (tensor->strides != nullptr ? tensor->strides[axis] : compact));
  }
  shape.reverse();
  strides.reverse();
  return nb::make_tuple(address, fmt::format("{}{}", kind, size).c_str(), nb::tuple(shape), nb::tuple(strides));
}

// All of `memory`, in one or two dimensions. A library that takes the capsule renames it.
nb::object lend_tensor(const Array& memory, const char* kind, int size, const nb::tuple& shape) {
  auto lent = std::make_unique<LentTensor>(LentTensor{memory});
  for (std::size_t axis = 0; axis < shape.size(); ++axis) lent->shape.at(axis) = nb::cast<std::int64_t>(shape[axis]);
  lent->tensor = {.data = memory.data(),
                  .device = claimed_device(),
                  .dimensions = static_cast<std::int32_t>(shape.size()),
                  .code = static_cast<std::uint8_t>(kKinds.find(kind[0])),
                  .bits = static_cast<std::uint8_t>(8 * size),
                  .lanes = 1,
                  .shape = lent->shape.data(),
                  .strides = lent->strides.data(),
                  .manager = lent.get(),
                  .deleter = [](ManagedTensor* tensor) { delete static_cast<LentTensor*>(tensor->manager); }};
  lent->strides = {shape.size() == 2 ? lent->shape[1] : 1, 1};
  PyObject* const capsule = PyCapsule_New(&lent->tensor, kTensorName, [](PyObject* unused) {
    if (PyCapsule_IsValid(unused, kTensorName) == 0) return;
    auto* const tensor = static_cast<ManagedTensor*>(PyCapsule_GetPointer(unused, kTensorName));
    tensor->deleter(tensor);
  });
  if (capsule == nullptr) nb::raise_python_error();
  std::ignore = lent.release();
  return nb::steal(capsule);
}

}  // namespace

void define_dlpack(nb::module_& module) {
  module.attr("has_gpu") = has_gpu();
  module.def("claim_device", claim_device);
  module.def("claimed_device", [] { return nb::make_tuple(claimed_device().type, claimed_device().id); });
  module.def("follow_stream", follow_stream);
  module.def("describe_tensor", describe_tensor);
  module.def("lend_tensor", lend_tensor);
  module.def("allocate", [](std::int64_t bytes) { return allocate_for_caller(Type::u8, bytes); });
  module.def("copy", [](nb::handle to, nb::handle from, std::size_t bytes) {
    if (bytes > 0) copy_now(PyLong_AsVoidPtr(to.ptr()), PyLong_AsVoidPtr(from.ptr()), bytes);
  });
}

}  // namespace everypair::detail
