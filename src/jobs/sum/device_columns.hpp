// Lets a sum's columns stay on the device.
#pragma once
#include <functional>

#include "everypair/formula/device_columns.hpp"

namespace everypair {
struct Context;
}

namespace everypair::detail {

// Fewer values come to the host in less time than the launches would take.
inline constexpr std::int64_t kLeastValuesOnDevice = 1 << 13;

// Calls `sum` with columns on this context's device. Where that is refused it calls it again with null, for columns on
// the host: an overflow is then looked into, and may be cured.
void on_device_or_host(const Context& context, const std::function<void(const std::shared_ptr<DeviceColumns>&)>& sum);

}  // namespace everypair::detail
