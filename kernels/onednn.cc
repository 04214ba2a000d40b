#include "kernels/onednn.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <unordered_map>

#include <sys/mman.h>

#include "tapeless/core/errors.h"

namespace tapeless::kernels {

const dnnl::engine& onednnEngine() {
  // Never destroyed, since a user's static graph may outlive it.
  static const auto* const kEngine = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *kEngine;
}

dnnl::primitive_attr strictAttributes() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  attributes.set_deterministic(true);
  return attributes;
}

bool mayGenerateCode() {
  // Not remembered, since a process can give up the right at any time.
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  const bool isAllowed = mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
  munmap(page, 1);
  return isAllowed;
}

bool isOptimized(const dnnl::primitive_desc& choice) {
  if (!choice) return false;
  const std::string_view name = choice.impl_info_str();
  return name.starts_with("jit") || name.starts_with("br");
}

bool hasShortOffsets(std::initializer_list<dnnl::memory::desc> buffers) {
  return std::ranges::all_of(buffers, [](const dnnl::memory::desc& buffer) {
    return buffer.get_size() <= size_t{std::numeric_limits<int32_t>::max()};
  });
}

OnednnCall::OnednnCall(dnnl::primitive primitive, const dnnl::primitive_desc_base& choice,
                       std::vector<Argument> arguments)
    : primitive_(std::move(primitive)),
      scratchpad_(choice.scratchpad_desc()),
      arguments_(std::move(arguments)) {}

void OnednnCall::operator()(std::initializer_list<const void*> buffers, std::byte* scratch) const {
  const SerialScope serial;
  try {
    const dnnl::engine& engine = onednnEngine();
    std::unordered_map<int, dnnl::memory> memory;
    const auto* buffer = buffers.begin();
    for (const auto& [role, description] : arguments_) {
      memory.emplace(role, dnnl::memory(description, engine, const_cast<void*>(*buffer++)));
    }
    memory.emplace(DNNL_ARG_SCRATCHPAD, dnnl::memory(scratchpad_, engine, scratch));
    primitive_.execute(dnnl::stream(engine), memory);
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) throw MemoryError("oneDNN ran out of memory");
    throw Error("oneDNN failed: ", error.what());
  }
}

}  // namespace tapeless::kernels
