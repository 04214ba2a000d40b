#include "guarded_memory.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <deque>
#include <new>
#include <optional>
#include <span>

#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace tapeless::kernels {
namespace {

constexpr size_t kUnmappedBytes = size_t{64} << 20;
constexpr int kGuardByte = 0xFF;  // As NaN, it also spoils a result that depends on it.

std::optional<GuardedCopy::Edge> onednnEdge;
std::atomic<int64_t> onednnRuns = 0;

/// Moves an argument of a primitive to guarded memory.
class MovedArgument {
 public:
  MovedArgument(const dnnl_exec_arg_t& argument, GuardedCopy::Edge edge)
      : argument_(argument), copy_(home_, bytes_, edge) {
    dnnl_memory_set_data_handle(argument.memory, copy_.data());
  }

  /// Says whether the primitive wrote only where it may.
  bool moveBack() const {
    dnnl_memory_set_data_handle(argument_.memory, home_);
    const int role = argument_.arg;
    if (role == DNNL_ARG_DST || role == DNNL_ARG_DIFF_SRC || role == DNNL_ARG_DIFF_WEIGHTS ||
        role == DNNL_ARG_SCRATCHPAD) {
      std::copy_n(copy_.data(), bytes_, home_);
    }
    return copy_.hasIntactGuards() &&
           (bytes_ == 0 || std::memcmp(home_, copy_.data(), bytes_) == 0);
  }

 private:
  std::byte* address() const {
    void* handle = nullptr;
    dnnl_memory_get_data_handle(argument_.memory, &handle);
    return static_cast<std::byte*>(handle);
  }

  size_t size() const {
    const_dnnl_memory_desc_t description = nullptr;
    dnnl_memory_get_memory_desc(argument_.memory, &description);
    return dnnl_memory_desc_get_size(description);
  }

  dnnl_exec_arg_t argument_;
  std::byte* home_ = address();
  size_t bytes_ = size();
  GuardedCopy copy_;
};

}  // namespace

GuardedCopy::GuardedCopy(const void* data, size_t bytes, Edge edge)
    : bytes_(bytes), pageBytes_((bytes / getpagesize() + 1) * getpagesize()) {
  void* start =
      mmap(nullptr, pageBytes_ + 2 * kUnmappedBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  pages_ = static_cast<std::byte*>(start) + kUnmappedBytes;
  if (mprotect(pages_, pageBytes_, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  std::memset(pages_, kGuardByte, pageBytes_);
  data_ = edge == Edge::Start ? pages_ : pages_ + pageBytes_ - bytes;
  if (data != nullptr) std::memcpy(data_, data, bytes);
}

GuardedCopy::~GuardedCopy() { munmap(pages_ - kUnmappedBytes, pageBytes_ + 2 * kUnmappedBytes); }

bool GuardedCopy::hasIntactGuards() const {
  const std::byte* guards = data_ == pages_ ? data_ + bytes_ : pages_;
  return guards[0] == std::byte{kGuardByte} &&
         std::memcmp(guards, guards + 1, pageBytes_ - bytes_ - 1) == 0;
}

GuardedOnednn::GuardedOnednn(GuardedCopy::Edge edge) { onednnEdge = edge; }
GuardedOnednn::~GuardedOnednn() { onednnEdge.reset(); }
int64_t GuardedOnednn::runs() { return onednnRuns; }

/// The engine's calls arrive here, since a program's own symbols come before those of a library.
// NOLINTNEXTLINE(readability-identifier-naming): the name is oneDNN's.
extern "C" dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive,
                                                dnnl_stream_t stream, int nargs,
                                                const dnnl_exec_arg_t* args) {
  static const auto kExecute = reinterpret_cast<decltype(&::dnnl_primitive_execute)>(
      dlsym(RTLD_NEXT, "dnnl_primitive_execute"));
  ++onednnRuns;
  std::deque<MovedArgument> moved;
  for (const dnnl_exec_arg_t& argument : std::span(args, nargs)) {
    if (onednnEdge) moved.emplace_back(argument, *onednnEdge);
  }
  const dnnl_status_t status = kExecute(primitive, stream, nargs, args);
  return std::ranges::all_of(moved, &MovedArgument::moveBack) ? status : dnnl_runtime_error;
}

}  // namespace tapeless::kernels
