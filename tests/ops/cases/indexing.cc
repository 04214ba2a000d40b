#include "tests/ops/harness/entry.h"

namespace tapeless::testing {
namespace {

// clang-format off
const Family kIndexing("indexing", {
    ENTRY("gather", sd.gather(x, y, c.integer("axis"))),
    ENTRY("gather/numbers", sd.gather(x, c.ints("at"), c.integer("axis"))),
    ENTRY("gatherNd", sd.gatherNd(x, y)),
    ENTRY("scatterAdd", sd.scatterAdd(x, y, z)),
    ENTRY("scatterSub", sd.scatterSub(x, y, z)),
    ENTRY("scatterMul", sd.scatterMul(x, y, z)),
    ENTRY("scatterDiv", sd.scatterDiv(x, y, z)),
    ENTRY("scatterMax", sd.scatterMax(x, y, z)),
    ENTRY("scatterMin", sd.scatterMin(x, y, z)),
    ENTRY("scatterUpdate", sd.scatterUpdate(x, y, z)),
    ENTRY("sparseToDense", sd.sparseToDense(x, y, z)),
    ENTRY("sparseToDense/default", sd.sparseToDense(x, y, z, c.input(3))),
    ENTRY("dynamicPartition", sd.dynamicPartition(x, y, c.integer("num"))),
    ENTRY("dynamicStitch", sd.dynamicStitch({x, y}, c.inputs(2, 2))),
    ENTRY("where", sd.where(x, y, z)),
    ENTRY("where/orNumber", sd.where(x, c.num("number"), y)),
    ENTRY("where/numberOr", sd.where(c.num("number"), x, y)),
    ENTRY("where/elements", sd.where(x, y)),
    ENTRY("where/coordinates", sd.where(x)),
});
// clang-format on

}  // namespace
}  // namespace tapeless::testing
