#include "graph/control/branch_ops.h"

#include <cstring>

namespace tapeless {
namespace {

/// Each throw is of a new object, because those who catch it add their context.
template <class Kind, class... Others>
Raise raiseAsFirstMatch(const Error& error) {
  if (const auto* match = dynamic_cast<const Kind*>(&error)) {
    return {[copy = *match] { throw Kind(copy); }};
  }
  if constexpr (sizeof...(Others) > 0) return raiseAsFirstMatch<Others...>(error);
  return {};
}

}  // namespace

std::vector<TensorType> Switch::infer(const InferContext& c) {
  c.require(1, kBool);
  if (!c.shape(1).isScalar()) {
    throw RankError("the predicate ", c.describe(1),
                    " must be a scalar. Reduce it with all or any");
  }
  return {c.input(0), c.input(0)};
}

std::vector<TensorType> Merge::infer(const InferContext& c) {
  c.requireSameType(0, 1);
  return {{c.dataType(0), eitherShape(c.shape(0), c.shape(1))}, {DataType::BOOL, {}}};
}

Kernel AllOf::bind(const BindContext& /*c*/) const {
  return {.run = [wanted = expected](const KernelArgs& args) {
    size_t i = 0;
    while (i < wanted.size() && *args.in<uint8_t>(i) == wanted[i]) ++i;
    *args.out<bool>() = i == wanted.size();
  }};
}

TensorType Choose::infer(const InferContext& c) {
  if (const NDArray* flag = c.constant(0)) return c.input(flag->item<bool>() ? 1 : 2);
  return {c.dataType(1), eitherShape(c.shape(1), c.shape(2))};
}

Kernel Choose::bind(const BindContext& c) {
  const auto run = [bytes = c.output().denseBytes()](const KernelArgs& args) {
    const std::byte* chosen = args.in(*args.in<bool>(0) ? 1 : 2);
    if (chosen != args.out()) std::memcpy(args.out(), chosen, bytes);
  };
  return {.run = run, .inPlace = {{0, 1}, {0, 2}}};
}

Raise Raise::copyOf(const Error& error) {
  return raiseAsFirstMatch<RankError, ShapeError, IndexError, TypeError, ValueError, MemoryError,
                           Error>(error);
}

Kernel Raise::bind(const BindContext& /*c*/) const {
  return {.run = [raise = throwError](const KernelArgs&) { raise(); }};
}

ValueError deadValueError(const Value& value) {
  return ValueError("the value ", value.describe(),
                    " is dead: it lies in a branch that was not taken. Fetch it through a merge");
}

}  // namespace tapeless
