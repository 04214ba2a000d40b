#include "ops/complex/arithmetic.h"

#include "ops/elementwise/table.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

bool isReal(V x) { return !isComplex(x.dataType()); }

void requireOnePrecision(V x, V y) {
  if (realType(x.dataType()) != realType(y.dataType())) requireSameType(x, y);
}

SDVariable complexSum(Routine addOrSub, V x, V y) {
  requireOnePrecision(x, y);
  const Parts a = Parts::of(x);
  const Parts b = Parts::of(y);
  const SDVariable re = elementwise(addOrSub, {a.re, b.re});
  if (isReal(y)) return Parts{re, broadcastLike(a.im, re)}.joined();
  return Parts{re, elementwise(addOrSub, {a.im, b.im})}.joined();
}

SDVariable complexQuotient(V x, V y) {
  requireOnePrecision(x, y);
  if (isReal(y)) return Parts::of(x).map([&](V part) { return part / y; }).joined();
  const Parts given = Parts::of(y);
  const SDVariable size = commonSize(given.re, given.im);
  const Parts divisor = given.map([&](V part) { return part / size; });
  const SDVariable squares = square(divisor.re) + square(divisor.im);
  const Parts inverse = divisor.conjugate().map([&](V part) { return part / squares; });
  return Parts::of(x * inverse.joined()).map([&](V part) { return part / size; }).joined();
}

SDVariable complexEquality(Routine eqOrNeq, V x, V y) {
  requireSameType(x, y);
  const Parts a = Parts::of(x);
  const Parts b = Parts::of(y);
  return elementwise(eqOrNeq == Routine::Eq ? Routine::BitAnd : Routine::BitOr,
                     {elementwise(eqOrNeq, {a.re, b.re}), elementwise(eqOrNeq, {a.im, b.im})});
}

SDVariable complexFunction(ElementOp op, const Parts& z) {
  if (op == Routine::Neg) return Parts{-z.re, -z.im}.joined();
  if (op == Routine::Abs) return hypot(z.re, z.im);
  if (op == Routine::Log) return Parts{log(hypot(z.re, z.im)), atan2(z.im, z.re)}.joined();
  if (op != Routine::Exp) return {};
  const SDVariable size = exp(z.re);
  return Parts{gated(size, cos(z.im)), gated(size, sin(z.im))}.joined();
}

}  // namespace

SDVariable complexElementwise(ElementOp op, const Vars& inputs) {
  const SDVariable& x = inputs[0];
  if (inputs.size() == 1) return complexFunction(op, Parts::of(x));
  const SDVariable& y = inputs[1];
  if (op == Routine::Add || op == Routine::Sub) return complexSum(op.routine(), x, y);
  if (op == Routine::Mul) return complexProduct(x, y, [](V a, V b) { return a * b; });
  if (op == Routine::Div) return complexQuotient(x, y);
  if (op == Routine::Eq || op == Routine::Neq) return complexEquality(op.routine(), x, y);
  return {};
}

SDVariable complexProduct(V x, V y, SDVariable (*product)(V, V)) {
  requireOnePrecision(x, y);
  if (isReal(x)) return Parts::of(y).map([&](V part) { return product(x, part); }).joined();
  if (isReal(y)) return Parts::of(x).map([&](V part) { return product(part, y); }).joined();
  const Parts a = Parts::of(x);
  const Parts b = Parts::of(y);
  return Parts{product(a.re, b.re) - product(a.im, b.im), product(a.re, b.im) + product(a.im, b.re)}
      .joined();
}

SDVariable castToComplex(V x, DataType dtype) {
  const auto cast = [&](V part) { return part.castTo(realType(dtype)); };
  return (isReal(x) ? Parts::of(cast(x)) : Parts::of(x).map(cast)).joined();
}

}  // namespace tapeless
