#include "tests/ops/harness/entry.h"

namespace tapeless::testing {
namespace {

// clang-format off
const Family kNormalization("normalization", {
    ENTRY("nn.layerNorm", sd.nn().layerNorm(x, y, z, c.ints("axes"), c.real("epsilon"))),
    ENTRY("nn.layerNorm/noBias", sd.nn().layerNorm(x, y)),
    ENTRY("nn.rmsNorm", sd.nn().rmsNorm(x, y, c.ints("axes"), c.real("epsilon"))),
    ENTRY("nn.groupNorm", sd.nn().groupNorm(x, y, z, c.integer("groups"), c.integer("axis"), 0.125)),
    ENTRY("nn.batchNorm", sd.nn().batchNorm(x, y, z, c.input(3), c.input(4), c.real("epsilon"), c.ints("axes"))),
    ENTRY("nn.batchNormLayer", sd.nn().batchNormLayer(x, y, z, c.ints("axes"), c.real("decay"))),
});
// clang-format on

}  // namespace
}  // namespace tapeless::testing
