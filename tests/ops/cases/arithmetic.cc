#include "tests/ops/harness/entry.h"

namespace tapeless::testing {
namespace {

// clang-format off
const Family kArithmetic("arithmetic", {
    ENTRY("math.add", sd.math().add(x, y)),
    ENTRY("math.add/number", sd.math().add(x, c.num("y"))),
    ENTRY("math.sub", sd.math().sub(x, y)),
    ENTRY("math.sub/number", sd.math().sub(x, c.num("y"))),
    ENTRY("math.rsub", sd.math().rsub(x, y)),
    ENTRY("math.rsub/number", sd.math().rsub(x, c.num("y"))),
    ENTRY("math.mul", sd.math().mul(x, y)),
    ENTRY("math.mul/number", sd.math().mul(x, c.num("y"))),
    ENTRY("math.div", sd.math().div(x, y)),
    ENTRY("math.div/number", sd.math().div(x, c.num("y"))),
    ENTRY("math.rdiv", sd.math().rdiv(x, y)),
    ENTRY("math.rdiv/number", sd.math().rdiv(x, c.num("y"))),
    ENTRY("math.floorDiv", sd.math().floorDiv(x, y)),
    ENTRY("math.floorDiv/number", sd.math().floorDiv(x, c.num("y"))),
    ENTRY("math.floorMod", sd.math().floorMod(x, y)),
    ENTRY("math.floorMod/number", sd.math().floorMod(x, c.num("y"))),
    ENTRY("math.mod", sd.math().mod(x, y)),
    ENTRY("math.mod/number", sd.math().mod(x, c.num("y"))),
    ENTRY("math.squaredDifference", sd.math().squaredDifference(x, y)),
    ENTRY("math.squaredDifference/number", sd.math().squaredDifference(x, c.num("y"))),
    ENTRY("math.pow", sd.math().pow(x, y)),
    ENTRY("math.pow/number", sd.math().pow(x, c.num("y"))),
    ENTRY("math.pow/base", sd.math().pow(c.num("base"), x)),
    ENTRY("math.atan2", sd.math().atan2(x, y)),
    ENTRY("max/pair", sd.max(x, y)),
    ENTRY("min/pair", sd.min(x, y)),
    ENTRY("math.max", sd.math().max(x, y)),
    ENTRY("math.min", sd.math().min(x, y)),
    ENTRY("scalarMax", sd.scalarMax(x, c.num("y"))),
    ENTRY("scalarMin", sd.scalarMin(x, c.num("y"))),
    ENTRY("scalarFloorMod", sd.scalarFloorMod(x, c.num("y"))),

    ENTRY("math.logicalAnd", sd.math().logicalAnd(x, y)),
    ENTRY("math.logicalOr", sd.math().logicalOr(x, y)),
    ENTRY("math.logicalXor", sd.math().logicalXor(x, y)),
    ENTRY("math.bitShift", sd.math().bitShift(x, y)),
    ENTRY("math.bitShiftRight", sd.math().bitShiftRight(x, y)),
    ENTRY("math.bitRotl", sd.math().bitRotl(x, y)),
    ENTRY("math.bitRotr", sd.math().bitRotr(x, y)),
    ENTRY("bitwise.bitAnd", sd.bitwise().bitAnd(x, y)),
    ENTRY("bitwise.bitOr", sd.bitwise().bitOr(x, y)),
    ENTRY("bitwise.bitXor", sd.bitwise().bitXor(x, y)),
    ENTRY("bitwise.bitsHammingDistance", sd.bitwise().bitsHammingDistance(x, y)),
});
// clang-format on

}  // namespace
}  // namespace tapeless::testing
