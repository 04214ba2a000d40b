#include "kernels/threads/cpu_quota.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <sstream>
#include <vector>

namespace tapeless::kernels {
namespace {

enum class CgroupVersion : uint8_t { V1, V2 };

/// A folder that shows the control group `group` and those below it.
struct CgroupMount {
  CgroupVersion version;
  std::string group;
  std::string folder;
};

bool listsCpu(const std::string& commaSeparated) {
  return ("," + commaSeparated + ",").find(",cpu,") != std::string::npos;
}

/// The kernel writes a space or a backslash in a mount's path as three octal digits, as in \040.
std::string withoutOctalEscapes(std::string path) {
  for (size_t i = 0; i + 3 < path.size(); ++i) {
    if (path[i] != '\\') continue;
    const auto digit = [&](size_t place) { return path[i + place] - '0'; };
    path.replace(i, 4, 1, static_cast<char>(digit(1) * 64 + digit(2) * 8 + digit(3)));
  }
  return path;
}

/// The top group is "", so that a group's folder is that of the top plus its name.
std::string groupNamed(const std::string& path) { return path == "/" ? "" : path; }

/// Reads lines such as "37 36 0:33 /docker/1f /sys/fs/cgroup/cpu rw shared:9 - cgroup none rw,cpu".
std::vector<CgroupMount> cgroupMounts(const std::string& root) {
  std::vector<CgroupMount> mounts;
  std::ifstream file(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    std::string skipped;
    std::string group;
    std::string folder;
    words >> skipped >> skipped >> skipped >> group >> folder;
    while (words >> skipped && skipped != "-") {
    }
    std::string type;
    std::string options;
    words >> type >> skipped >> options;
    if (type == "cgroup2" || (type == "cgroup" && listsCpu(options))) {
      mounts.push_back({type == "cgroup" ? CgroupVersion::V1 : CgroupVersion::V2,
                        groupNamed(withoutOctalEscapes(group)),
                        root + withoutOctalEscapes(folder)});
    }
  }
  return mounts;
}

/// Reads lines such as "4:cpu,cpuacct:/docker/1f" for v1, and "0::/user.slice" for v2.
std::optional<std::string> ownCgroup(const std::string& root, CgroupVersion version) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, path)) {
    if (version == CgroupVersion::V1 ? listsCpu(controllers) : controllers.empty()) {
      return groupNamed(path);
    }
  }
  return std::nullopt;
}

std::optional<int> quotaOfGroup(const std::string& folder, CgroupVersion version) {
  int64_t time = 0;  // No limit is -1 in v1, and "max" in v2.
  int64_t period = 0;
  if (version == CgroupVersion::V1) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> time;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  } else {
    std::ifstream(folder + "/cpu.max") >> time >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>((time - 1) / period + 1, std::numeric_limits<int>::max());
}

}  // namespace

std::optional<int> cpuQuota(const std::string& root) {
  std::optional<int> tightest;
  for (const CgroupMount& mount : cgroupMounts(root)) {
    const std::optional<std::string> group = ownCgroup(root, mount.version);
    if (!group || !(*group + "/").starts_with(mount.group + "/")) continue;
    // A group outside the process's cgroup namespace is named from there, and cannot be seen.
    if ((*group + "/").starts_with("/../")) continue;
    for (std::string below = group->substr(mount.group.size());; below.resize(below.rfind('/'))) {
      const std::optional<int> quota = quotaOfGroup(mount.folder + below, mount.version);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (below.empty()) break;
    }
  }
  return tightest;
}

}  // namespace tapeless::kernels
