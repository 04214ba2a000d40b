#include "tests/ops/harness/entry.h"

namespace tapeless::testing {
namespace {

/// After the `others` come the mask, which is BOOL, and the bias.
AttentionOptions attentionOptions(const Given& c, size_t others) {
  AttentionOptions options{.causal = c.has("causal")};
  if (c.has("scale")) options.scale = c.real("scale");
  for (const SDVariable& x : c.inputs(others, c.inputs().size() - others)) {
    (x.dataType() == DataType::BOOL ? options.mask : options.bias) = x;
  }
  return options;
}

RotaryOptions rotaryOptions(const Given& c) {
  return {.base = c.has("base") ? c.real("base") : RotaryOptions().base,
          .interleaved = c.has("interleaved"),
          .features = c.has("features") ? c.integer("features") : 0};
}

// clang-format off
const Family kAttention("attention", {
    ENTRY("nn.dotProductAttention", sd.nn().dotProductAttention(x, y, z, attentionOptions(c, 3))),
    ENTRY("nn.groupedQueryAttention", sd.nn().groupedQueryAttention(x, y, z, attentionOptions(c, 3))),
    ENTRY("nn.rotaryEmbedding", sd.nn().rotaryEmbedding(x, y, rotaryOptions(c))),
    ENTRY("nn.multiHeadDotProductAttention", sd.nn().multiHeadDotProductAttention(x, y, z, c.input(3), c.input(4), c.input(5), c.input(6), c.integer("heads"), attentionOptions(c, 7))),
});
// clang-format on

}  // namespace
}  // namespace tapeless::testing
