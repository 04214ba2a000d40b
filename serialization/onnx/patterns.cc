#include "serialization/onnx/patterns.h"

namespace tapeless::onnx {

Vars operandsOf(V x, std::string_view op) {
  const Node* node = x.isNull() ? nullptr : x.graph().producer(x.id());
  return node != nullptr && node->op->name() == op ? variablesOf(x.graph(), node->inputs) : Vars();
}

Vars operandsOf(V x, Routine routine) { return operandsOf(x, ElementOp(routine).name()); }

SDVariable behindIdentities(SDVariable x) {
  for (Vars source; !(source = operandsOf(x, "identity")).empty();) x = source[0];
  return x;
}

SDVariable behindCopies(SDVariable x) {
  for (;;) {
    x = behindIdentities(x);
    const Vars source = operandsOf(x, "cast");
    if (source.empty() || !isFloating(source[0].dataType())) return x;
    x = source[0];
  }
}

SDVariable behindWidening(SDVariable x, DataType dtype) {
  const auto isAmong = [&](V y) {
    return y.dataType() == dtype || y.dataType() == computeType(dtype);
  };
  for (;;) {
    x = behindIdentities(x);
    const Vars source = operandsOf(x, "cast");
    if (source.empty() || !isAmong(x) || !isAmong(source[0])) return x;
    x = source[0];
  }
}

ReduceOver reductionOf(V x) {
  ReduceOver over;
  FieldVisitor::read(x.graph().producer(x.id())->op->attributes(), over);
  return over;
}

bool isScalarOf(V x, double number) {
  const std::optional<double> value = x.getShape().isScalar() ? uniformValue(x) : std::nullopt;
  if (x.dataType() == DataType::DOUBLE) return value == number;
  return value && static_cast<float>(*value) == static_cast<float>(number);
}

SDVariable besideNumber(V x, Routine op, double number) {
  const Vars pair = operandsOf(x, op);
  if (pair.empty()) return {};
  if (isScalarOf(pair[1], number)) return pair[0];
  return op != Routine::Div && isScalarOf(pair[0], number) ? pair[1] : SDVariable();
}

}  // namespace tapeless::onnx
