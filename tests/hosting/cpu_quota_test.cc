#include "kernels/threads/cpu_quota.h"

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include <catch2/catch_test_macros.hpp>

#include "tests/support/temporary_folder.h"

namespace tapeless::kernels {
namespace {

constexpr const char* kMountsV2 =
    "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
    "30 22 0:26 / /cg rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw,nsdelegate\n";

/// The quota of a process that sees these files.
std::optional<int> quotaAmong(const std::string& mounts, const std::string& groups,
                              std::map<std::string, std::string> files) {
  files["proc/self/mountinfo"] = mounts;
  files["proc/self/cgroup"] = groups;
  const TemporaryFolder root;
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    root.write(name, content);
  }
  return cpuQuota(root.path());
}

std::optional<int> quotaOfCpuMax(const std::string& content) {
  return quotaAmong(kMountsV2, "0::/\n", {{"cg/cpu.max", content}});
}

}  // namespace

TEST_CASE("a CPU quota is rounded up to whole cores") {
  CHECK(quotaOfCpuMax("200000 100000\n") == 2);
  CHECK(quotaOfCpuMax("125000 50000\n") == 3);
  CHECK(quotaOfCpuMax("1000 100000\n") == 1);
  CHECK(quotaOfCpuMax("9223372036854775807 1\n") == 2147483647);
}

TEST_CASE("the tightest CPU quota of a group and its parents counts") {
  const auto quota = [](const std::string& parent, const std::string& own) {
    return quotaAmong(kMountsV2, "0::/pod/a:b\n",
                      {{"cg/pod/cpu.max", parent},
                       {"cg/pod/a:b/cpu.max", own},
                       {"cg/pod/sibling/cpu.max", "100 100"}});
  };
  CHECK(quota("300 100", "max 100") == 3);
  CHECK(quota("300 100", "500 100") == 3);
  CHECK(quota("300 100", "200 100") == 2);
  CHECK(quota("max 100", "max 100") == std::nullopt);
}

TEST_CASE("a CPU quota of cgroup v1 is found where its controller is mounted") {
  const std::string mounts =
      "35 30 0:31 /docker/1f /set rw - cgroup cgroup rw,cpuset\n"
      "36 30 0:32 /docker/1f /my\\040cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
      "37 30 0:33 / /unified rw - cgroup2 cgroup2 rw\n";
  const auto quota = [&](const std::string& group) {
    return quotaAmong(mounts, "5:cpuset:/docker/1f\n4:cpu,cpuacct:" + group + "\n0::/\n",
                      {{"set/cpu.cfs_quota_us", "100000\n"},
                       {"set/cpu.cfs_period_us", "100000\n"},
                       {"my cpu/cpu.cfs_quota_us", "400000\n"},
                       {"my cpu/cpu.cfs_period_us", "100000\n"},
                       {"my cpu/free/cpu.cfs_quota_us", "-1\n"},
                       {"my cpu/free/cpu.cfs_period_us", "100000\n"},
                       {"my cpu/tight/cpu.cfs_quota_us", "20000\n"},
                       {"my cpu/tight/cpu.cfs_period_us", "10000\n"}});
  };
  CHECK(quota("/docker/1f") == 4);
  CHECK(quota("/docker/1f/free") == 4);
  CHECK(quota("/docker/1f/tight") == 2);
  CHECK(quota("/docker/1f0") == std::nullopt);
}

TEST_CASE("a CPU quota that cannot be read sets no limit") {
  for (const char* content : {"", "many", "100", "100 0", "-5 100"}) {
    CAPTURE(content);
    CHECK(quotaOfCpuMax(content) == std::nullopt);
  }
  for (const char* groups : {"", "nonsense\n", "0::pod\n", "0::/../other\n"}) {
    CAPTURE(groups);
    CHECK(quotaAmong(kMountsV2, groups, {{"cg/cpu.max", "100 100"}}) == std::nullopt);
  }
  CHECK(quotaAmong("1 2\n-\n", "0::/\n", {{"cg/cpu.max", "100 100"}}) == std::nullopt);
  CHECK(cpuQuota(TemporaryFolder().path()) == std::nullopt);
}

}  // namespace tapeless::kernels
