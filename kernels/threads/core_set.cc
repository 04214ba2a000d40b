#include "kernels/threads/core_set.h"

namespace tapeless::kernels {

CoreSet CoreSet::ofThread(pid_t thread) {
  CoreSet cores;
  sched_getaffinity(thread, sizeof(bits_), cores.bits_.data());
  return cores;
}

int CoreSet::count() const { return CPU_COUNT_S(sizeof(bits_), bits_.data()); }

void CoreSet::add(int core) { CPU_SET_S(core, sizeof(bits_), bits_.data()); }

void CoreSet::add(const CoreSet& other) {
  CPU_OR_S(sizeof(bits_), bits_.data(), bits_.data(), other.bits_.data());
}

bool CoreSet::operator==(const CoreSet& other) const {
  return CPU_EQUAL_S(sizeof(bits_), bits_.data(), other.bits_.data());
}

void CoreSet::applyTo(pthread_t thread) const {
  pthread_setaffinity_np(thread, sizeof(bits_), bits_.data());
}

}  // namespace tapeless::kernels
