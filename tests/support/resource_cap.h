#pragma once

#include <ctime>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

namespace tapeless {

/// While it lives, the process can map only 256 MB more, and is killed after 20 more seconds of CPU
/// time. Input that must be refused at once then fails its test if it is worked on instead.
class ResourceCap {
 public:
  ResourceCap() {
    rlim_t mappedPages = 0;
    std::ifstream("/proc/self/statm") >> mappedPages;
    const rlimit memory{mappedPages * getpagesize() + (rlim_t{256} << 20), memory_.rlim_max};
    const rlimit time{static_cast<rlim_t>(std::clock() / CLOCKS_PER_SEC + 20), time_.rlim_max};
    setrlimit(RLIMIT_AS, &memory);
    setrlimit(RLIMIT_CPU, &time);
  }
  ~ResourceCap() {
    setrlimit(RLIMIT_AS, &memory_);
    setrlimit(RLIMIT_CPU, &time_);
  }
  ResourceCap(const ResourceCap&) = delete;
  ResourceCap& operator=(const ResourceCap&) = delete;

 private:
  static rlimit limitOf(decltype(RLIMIT_AS) resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    return limit;
  }

  rlimit memory_ = limitOf(RLIMIT_AS);
  rlimit time_ = limitOf(RLIMIT_CPU);
};

}  // namespace tapeless
