// Arrays on the device, to and from other libraries by DLPack, for _gpu.py.
#pragma once
#include <nanobind/nanobind.h>

namespace everypair::detail {

void define_dlpack(nanobind::module_& module);

}  // namespace everypair::detail
