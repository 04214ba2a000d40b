#pragma once

#include <cstddef>
#include <functional>

namespace tapeless {

/// All that `action` asks of `operator new` on this thread, whether it is freed again or not.
size_t bytesAllocatedBy(const std::function<void()>& action);

}  // namespace tapeless
