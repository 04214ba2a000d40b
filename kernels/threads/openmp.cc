#include "kernels/threads/openmp.h"

#include <cstdlib>
#include <vector>

#include <omp.h>
#include <pthread.h>

namespace tapeless::kernels {
namespace {

thread_local bool isKnownToOpenMp = false;
thread_local CoreSet coresBeforeFork;

void restoreAffinity(const CoreSet& cores) {
  if (CoreSet::ofThisThread() != cores) cores.applyTo(pthread_self());
}

/// Comes before any other call to the runtime.
void introduceThisThread() {
  if (isKnownToOpenMp) return;
  const CoreSet cores = CoreSet::ofThisThread();
  omp_set_num_threads(omp_get_max_threads());  // Changes nothing, but sets the thread up.
  restoreAffinity(cores);
  isKnownToOpenMp = true;
}

int keepAffinityAcrossForks() {
  introduceThisThread();  // The runtime now has its own handlers, so a child runs ours after them.
  const auto before = [] { coresBeforeFork = CoreSet::ofThisThread(); };
  const auto inChild = [] {
    restoreAffinity(coresBeforeFork);
    isKnownToOpenMp = false;  // The runtime starts afresh.
  };
  return pthread_atfork(before, nullptr, inChild);
}

/// What `omp_get_max_threads` gives if nobody has asked for a count, or 0 if the environment has.
int unaskedThreads() {
  static const int kThreads = [] {
    const char* asked = std::getenv("OMP_NUM_THREADS");
    return asked != nullptr && *asked != '\0' ? 0 : omp_get_num_procs();
  }();
  return kThreads;
}

int maxThreadsOfOpenMp() {
  introduceThisThread();
  return omp_get_max_threads();
}

[[maybe_unused]] const int kAffinityHandlers = keepAffinityAcrossForks();
// The runtime reads the environment and counts the cores as it loads, so this must too.
[[maybe_unused]] const int kUnaskedAtLoad = unaskedThreads();

}  // namespace

bool isInOpenMpRegion() {
  introduceThisThread();
  return omp_in_parallel() != 0;
}

std::optional<int> threadsAskedOfOpenMp() {
  const int threads = maxThreadsOfOpenMp();
  if (threads == unaskedThreads()) return std::nullopt;
  return threads;
}

CoreSet coresOfOpenMp() {
  introduceThisThread();
  CoreSet cores;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> members(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, members.data());
    for (const int core : members) cores.add(core);
  }
  return cores;
}

SerialScope::SerialScope() : previous_(maxThreadsOfOpenMp()) { omp_set_num_threads(1); }
SerialScope::~SerialScope() { omp_set_num_threads(previous_); }

}  // namespace tapeless::kernels
