#include <limits>

#include "ops/elementwise/simplify.h"
#include "ops/elementwise/table.h"

namespace tapeless {
namespace {

using V = const SDVariable&;
using G = const ElementGradient&;

/// For the input that is selected where a > b. A tie gives it half.
SDVariable throughLarger(G g, V a, V b) {
  return g.x.sd().where(0.5 * g.incoming, g.where(a > b), g.x.sd().eq(a, b));
}

/// For the input that is multiplied by `factor`, which does not select it where it is 0.
SDVariable throughFactor(G g, V factor) {
  return finiteUnless(factor.sd().neq(factor, 0), g.times(factor));
}

/// Where `x` is not a zero that a selection has put there. Null if it holds no such zeros.
SDVariable selectedIn(V x) {
  using Kind = OpTraits::Kind;
  Graph& graph = x.graph();
  const auto producerOf = [&](ValueId id) { return graph.producer(graph.behindSwitches(id)); };
  const auto isZero = [&](ValueId id) { return literalValue({graph, id}) == 0; };
  const Node* node = producerOf(x.id());
  if (applies(node, Variant::Relu) && isZero(node->inputs[1])) return x > 0;
  if (applies(node, Routine::Select)) {
    const SDVariable condition(graph, node->inputs[0]);
    if (isZero(node->inputs[2])) return condition;
    if (isZero(node->inputs[1])) return logicalNot(condition);
  }
  for (; node != nullptr; node = producerOf(node->inputs[0])) {  // Truth values as numbers.
    const Kind kind = node->op->traits().kind;
    if (kind != Kind::Cast && kind != Kind::Reshape && kind != Kind::Broadcast) break;
    if (graph.type(node->inputs[0]).dtype == DataType::BOOL) return asTruth(x);
  }
  return {};
}

SDVariable throughProduct(G g, V factor) {
  const SDVariable selected = selectedIn(factor);
  return selected.isNull() ? g.times(factor) : finiteUnless(selected, g.times(factor));
}

SDVariable powByBase(G g) { return g.times(mulOrZero(g.y, g.x.math().pow(g.x, g.y - 1))); }

SDVariable powByExponent(G g) {
  const SDVariable positiveBase = g.x.sd().where(numberLike(g.x, 1), g.x, g.x <= 0);
  return g.times(mulOrZero(g.result, log(positiveBase)));
}

/// a / (a * a + b * b), and 0 at the origin.
SDVariable overSquaredLength(V a, V b) {
  const SDVariable size = commonSize(a, b);
  return gated(a / size, 1 / (square(a / size) + square(b / size))) / size;
}

/// side / hypot, and 0 at the origin.
SDVariable throughHypot(G g, V side) {
  const double least = side.dataType() == DataType::DOUBLE
                           ? std::numeric_limits<double>::denorm_min()
                           : std::numeric_limits<float>::denorm_min();
  return g.times(side / elementwise(Variant::AtLeast, {g.result, numberLike(side, least)}));
}

/// `absSlope` is sign(x), in the gradient of abs(x) whose incoming gradient is y. If both are 0,
/// what follows may have smoothed the kink, as in cos(abs(x)), and a slope of 0 would hide its
/// curvature.
SDVariable throughAbsSlope(G g) {
  const SDBase sd = g.x.sd();
  const SDVariable isHidden = g.x.math().logicalAnd(sd.eq(g.x, 0), sd.eq(g.y, 0));
  return keptWhere(g.times(numberLike(g.x, std::numeric_limits<double>::quiet_NaN())), isHidden);
}

constexpr BinaryRow kBinaryRows[] = {
    {Routine::Add, [](G g) { return g.incoming; }, [](G g) { return g.incoming; }},
    {.op = Routine::Sub,
     .dx = [](G g) { return g.incoming; },
     .dy = [](G g) { return -g.incoming; },
     .simplify = simplifyDifference},
    {.op = Routine::Mul,
     .dx = [](G g) { return throughProduct(g, g.y); },
     .dy = [](G g) { return throughProduct(g, g.x); },
     .simplify = simplifyProduct},
    {.op = Routine::MulOrZero,
     .dx = [](G g) { return throughFactor(g, g.y); },
     .dy = [](G g) { return throughFactor(g, g.x); },
     .simplify = simplifyProduct},
    {.op = Variant::Gated,
     .dx = [](G g) { return g.times(g.y); },
     .dy = [](G g) { return g.times(g.x); },
     .simplify = simplifyProduct},
    {.op = Routine::Div,
     .dx = [](G g) { return g.over(g.y); },
     .dy = [](G g) { return -g.reach.over(g.times(g.result), g.y); },
     .simplify = simplifyQuotient},
    {Routine::FloorDiv, kZeroGradient, kZeroGradient},
    {.op = Routine::FloorMod,
     .dx = [](G g) { return g.incoming; },
     .dy = [](G g) { return g.times(-g.x.math().floorDiv(g.x, g.y)); }},
    {.op = Routine::Pow, .dx = powByBase, .dy = powByExponent, .simplify = simplifyPower},
    {Routine::Atan2, [](G g) { return g.times(overSquaredLength(g.y, g.x)); },
     [](G g) { return g.times(-overSquaredLength(g.x, g.y)); }},
    {Routine::Hypot, [](G g) { return throughHypot(g, g.x); },
     [](G g) { return throughHypot(g, g.y); }},
    {.op = Routine::Polygamma,
     .dx = kZeroGradient,
     .dy = [](G g) { return g.times(elementwise(Routine::Polygamma, {g.x + 1, g.y})); }},
    {Routine::Maximum, [](G g) { return throughLarger(g, g.x, g.y); },
     [](G g) { return throughLarger(g, g.y, g.x); }},
    {Routine::Minimum, [](G g) { return throughLarger(g, g.y, g.x); },
     [](G g) { return throughLarger(g, g.x, g.y); }},
    // The gradient reads the result, not x, which then need not be kept.
    {.op = Variant::Relu,
     .dx = [](G g) { return g.where(g.result > g.y); },
     .dy = [](G g) { return g.where(g.result > g.y, false); }},
    // These two give x the whole gradient at a tie.
    {.op = Variant::AtLeast,
     .dx = [](G g) { return g.where(g.y > g.x, false); },
     .dy = [](G g) { return g.where(g.y > g.x); }},
    {.op = Variant::AtMost,
     .dx = [](G g) { return g.where(g.x > g.y, false); },
     .dy = [](G g) { return g.where(g.x > g.y); }},
    {.op = Variant::AbsSlope, .dx = throughAbsSlope, .dy = kZeroGradient},
    {Routine::Step, kZeroGradient, kZeroGradient},
    {Routine::BitAnd, kZeroGradient, kZeroGradient},
    {Routine::BitOr, kZeroGradient, kZeroGradient},
    {Routine::BitXor, kZeroGradient, kZeroGradient},
    {Routine::ShiftLeft, kZeroGradient, kZeroGradient},
    {Routine::ShiftRight, kZeroGradient, kZeroGradient},
    {Routine::RotateLeft, kZeroGradient, kZeroGradient},
    {Routine::Eq, kZeroGradient, kZeroGradient},
    {Routine::Neq, kZeroGradient, kZeroGradient},
    {Routine::Lt, kZeroGradient, kZeroGradient},
    {Routine::Lte, kZeroGradient, kZeroGradient},
};
static_assert(hasEveryRoutine(kBinaryRows, kernels::Signature::Binary) &&
                  hasEveryRoutine(kBinaryRows, kernels::Signature::Comparison),
              "a routine lacks its row");

SDVariable operandFor(V x, Num number) { return numberLike(require(x, kNumeric), number); }

SDVariable applyWithNumber(Routine routine, V x, Num number, bool numberIsFirst = false) {
  return withNumber(x, number, [&](V wide, V y) {
    return elementwise(routine, numberIsFirst ? Vars{y, wide} : Vars{wide, y});
  });
}

}  // namespace

std::span<const BinaryRow> binaryRows() { return kBinaryRows; }

SDVariable mulOrZero(V a, V b) { return elementwise(Routine::MulOrZero, {a, b}); }
SDVariable gated(V a, V b) { return elementwise(Variant::Gated, {a, b}); }
SDVariable stepAbove(V a, V b) { return elementwise(Routine::Step, {a, b}); }

SDVariable commonSize(V a, V b) {
  const double limit = a.dataType() == DataType::DOUBLE ? 1e300 : 1e30;
  const SDBase sd = a.sd();
  return sd.stopGradient(sd.clipByValue(sd.max(abs(a), abs(b)), 1 / limit, limit));
}

SDVariable SDMath::addImpl(V x, V y) const { return elementwise(Routine::Add, {x, y}); }
SDVariable SDMath::subImpl(V x, V y) const { return elementwise(Routine::Sub, {x, y}); }
SDVariable SDMath::mulImpl(V x, V y) const { return elementwise(Routine::Mul, {x, y}); }
SDVariable SDMath::divImpl(V x, V y) const { return elementwise(Routine::Div, {x, y}); }
SDVariable SDMath::powImpl(V x, V y) const { return elementwise(Routine::Pow, {x, y}); }
SDVariable SDMath::floorDivImpl(V x, V y) const { return elementwise(Routine::FloorDiv, {x, y}); }
SDVariable SDMath::floorModImpl(V x, V y) const { return elementwise(Routine::FloorMod, {x, y}); }
SDVariable SDMath::atan2Impl(V y, V x) const { return elementwise(Routine::Atan2, {y, x}); }
SDVariable SDMath::hypotImpl(V x, V y) const { return elementwise(Routine::Hypot, {x, y}); }
SDVariable SDBaseMath::maxImpl(V x, V y) const { return elementwise(Routine::Maximum, {x, y}); }
SDVariable SDBaseMath::minImpl(V x, V y) const { return elementwise(Routine::Minimum, {x, y}); }

SDVariable SDMath::rsubImpl(V x, V y) const { return sub(y, x); }
SDVariable SDMath::rdivImpl(V x, V y) const { return div(y, x); }
SDVariable SDMath::modImpl(V x, V y) const { return floorMod(x, y); }
SDVariable SDMath::maxImpl(V x, V y) const { return x.sd().max(x, y); }
SDVariable SDMath::minImpl(V x, V y) const { return x.sd().min(x, y); }

SDVariable SDMath::squaredDifferenceImpl(V x, V y) const {
  requireSameType(require(x, kNumeric), y);
  return castLike(square(widened(x) - widened(y)), x);
}

SDVariable SDMath::addImpl(V x, Num y) const { return applyWithNumber(Routine::Add, x, y); }
SDVariable SDMath::subImpl(V x, Num y) const { return applyWithNumber(Routine::Sub, x, y); }
SDVariable SDMath::mulImpl(V x, Num y) const { return applyWithNumber(Routine::Mul, x, y); }
SDVariable SDMath::divImpl(V x, Num y) const { return applyWithNumber(Routine::Div, x, y); }
SDVariable SDMath::powImpl(V x, Num y) const { return applyWithNumber(Routine::Pow, x, y); }
SDVariable SDMath::powImpl(Num x, V y) const { return applyWithNumber(Routine::Pow, y, x, true); }
SDVariable SDMath::rsubImpl(V x, Num y) const { return applyWithNumber(Routine::Sub, x, y, true); }
SDVariable SDMath::rdivImpl(V x, Num y) const { return applyWithNumber(Routine::Div, x, y, true); }
SDVariable SDMath::floorDivImpl(V x, Num y) const {
  return applyWithNumber(Routine::FloorDiv, x, y);
}
SDVariable SDMath::floorModImpl(V x, Num y) const {
  return applyWithNumber(Routine::FloorMod, x, y);
}
SDVariable SDMath::modImpl(V x, Num y) const { return applyWithNumber(Routine::FloorMod, x, y); }

SDVariable SDMath::squaredDifferenceImpl(V x, Num y) const {
  return withNumber(require(x, kNumeric), y,
                    [this](V wide, V number) { return square(wide - number); });
}

SDVariable SDBaseMath::scalarMaxImpl(V x, Num value) const { return max(x, operandFor(x, value)); }
SDVariable SDBaseMath::scalarMinImpl(V x, Num value) const { return min(x, operandFor(x, value)); }
SDVariable SDBaseMath::scalarFloorModImpl(V x, Num value) const { return x.math().mod(x, value); }

}  // namespace tapeless
