#include "tests/growth/allocated_bytes.h"

#include <algorithm>
#include <cstdlib>
#include <new>

namespace {

thread_local size_t bytesSoFar = 0;

}  // namespace

void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
// A sanitizer has its own of each form, so this one must be replaced too.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  bytesSoFar += bytes;
  return std::malloc(std::max<size_t>(bytes, 1));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

size_t tapeless::bytesAllocatedBy(const std::function<void()>& action) {
  const size_t before = bytesSoFar;
  action();
  return bytesSoFar - before;
}
