#pragma once

#include <optional>
#include <string>

namespace tapeless::kernels {

/// How many cores' worth of time this process may use, rounded up: the tightest quota of its
/// control group and of those above it, in cgroup v1 or v2. What cannot be read sets no limit.
/// `root` is the folder that holds `proc` and `sys`.
std::optional<int> cpuQuota(const std::string& root = "");

}  // namespace tapeless::kernels
