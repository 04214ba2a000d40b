#pragma once

#include <cstddef>
#include <initializer_list>
#include <utility>
#include <vector>

#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/threads/openmp.h"

namespace tapeless::kernels {

/// For Arm it has kernels only where there is SVE, and those are untested.
#ifdef __x86_64__
inline constexpr bool kUsesOnednn = true;
#else
inline constexpr bool kUsesOnednn = false;
#endif

const dnnl::engine& onednnEngine();

/// Strict, deterministic float32 whatever the environment says, with a scratchpad of our own:
/// oneDNN's default one is not thread-safe.
dnnl::primitive_attr strictAttributes();

/// Whether the process may still make memory executable, which oneDNN needs.
bool mayGenerateCode();

/// What `make` builds from oneDNN's primitives, or an empty one if oneDNN cannot serve.
template <class Make>
auto tryOnednn(const Make& make) -> decltype(make()) {
  if (!kUsesOnednn || !mayGenerateCode()) return {};
  const SerialScope serial;
  try {
    return make();
  } catch (const dnnl::error&) {
    return {};
  }
}

/// Whether oneDNN has a kernel of its own for the problem, and one that is complete once it is
/// made. Its reference code is slow. Its "gemm" generates code while it runs, too late to give way.
bool isOptimized(const dnnl::primitive_desc& choice);

/// Whether 32 bits reach every byte. Generated code holds many of its offsets in no more.
bool hasShortOffsets(std::initializer_list<dnnl::memory::desc> buffers);

/// A primitive that was made for one thread, to be run from any number of them at once.
class OnednnCall {
 public:
  using Argument = std::pair<int, dnnl::memory::desc>;

  OnednnCall(dnnl::primitive primitive, const dnnl::primitive_desc_base& choice,
             std::vector<Argument> arguments);

  size_t scratchBytes() const { return scratchpad_.get_size(); }
  /// Takes a buffer for each argument, in order.
  void operator()(std::initializer_list<const void*> buffers, std::byte* scratch) const;

 private:
  dnnl::primitive primitive_;
  dnnl::memory::desc scratchpad_;
  std::vector<Argument> arguments_;
};

}  // namespace tapeless::kernels
