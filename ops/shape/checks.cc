#include "ops/shape/checks.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string>

#include "ops/building/families.h"

namespace tapeless {
namespace {

/// (x, margins)
struct RequireNonNegative {
  static constexpr std::string_view kName = "require_non_negative";
  static constexpr size_t kInputs = 2;
  std::string errorClass;
  std::string cause;

  void fields(FieldVisitor& v) {
    v("error", errorClass);
    v("cause", cause);
  }
  static OpTraits traits() { return {.canFail = true}; }
  TensorType infer(const InferContext& c) const {
    c.require(0, kInt64);
    c.require(1, kInt64);
    if (const NDArray* margins = c.constant(1)) {
      check(margins->data<const int64_t>());
    } else if (const std::optional<KnownInts> known = shortInts(c, 1)) {
      for (const std::optional<int64_t>& margin : *known) check({{margin.value_or(0)}});
    }
    return c.input(0);
  }
  /// A list that is all known becomes a constant, which must not happen before the check.
  static std::optional<KnownInts> knownInts(const InferContext& c) {
    const std::optional<KnownInts> known = shortInts(c, 0);
    return known && c.ints(0) && !c.ints(1) ? std::nullopt : known;
  }
  static Rewrite::Result simplify(const Rewrite& r) {
    return r.input(1).isConstant() ? r.input(0) : Rewrite::Result();
  }
  SDVariable overSteps(const OverSteps& s) const {
    return addNode(*this, {s.stacked(0), s.input(1)});
  }
  Kernel bind(const BindContext& c) const {
    const auto run = [*this, count = c.input(1).shape.size(),
                      bytes = c.output().denseBytes()](const KernelArgs& args) {
      check({args.in<int64_t>(1), static_cast<size_t>(count)});
      if (args.in(0) != args.out() && bytes > 0) std::memcpy(args.out(), args.in(0), bytes);
    };
    return {.run = run, .inPlace = {{0, 0}}};
  }

  void check(std::span<const int64_t> margins) const {
    if (std::ranges::none_of(margins, [](int64_t margin) { return margin < 0; })) return;
    if (errorClass == "shape") throw ShapeError(cause);
    if (errorClass == "index") throw IndexError(cause);
    throw ValueError(cause);
  }
};

/// Only its shape is ever read, so no plan computes it.
SDVariable standIn(const Sizes& shape, Graph& graph) {
  return SDBase(graph).create(shape, DataType::FLOAT);
}

}  // namespace

void requireOrder(char order) {
  if (order != 'c' && order != 'f') throw ValueError("the order must be 'c' or 'f'");
}

void requirePartCount(int64_t count, int64_t least) {
  constexpr int64_t kMostParts = 1 << 20;
  if (count >= least && count <= kMostParts) return;
  throw ValueError("the number of parts must be from ", least, " to ", kMostParts, ", not ", count);
}

SDVariable requireScalar(const SDVariable& x) {
  checkRank(x, 0);
  return x.getShape().isScalar() ? x : requireShapeOf(x, x.sd().constant(0));
}

SDVariable requireVector(const SDVariable& x) {
  checkRank(x, 1);
  return x.getShape().isVector() ? x : requireShapeOf(x, flattened(x));
}

SDVariable requireNonNegative(const SDVariable& x, const SDVariable& margins, const Error& error) {
  RequireNonNegative op{"value", error.what()};
  if (dynamic_cast<const ShapeError*>(&error) != nullptr) op.errorClass = "shape";
  if (dynamic_cast<const IndexError*>(&error) != nullptr) op.errorClass = "index";
  return addNode(op, {x, margins});
}

SDVariable requireEqual(const SDVariable& x, const SDVariable& a, const SDVariable& b,
                        const Error& error) {
  return requireNonNegative(x, x.sd().min(a - b, b - a), error);
}

SDVariable exactQuotient(const SDVariable& size, const SDInteger& divisor, const Error& error) {
  const SDVariable parts = divisor.toVariable(size.graph());
  const SDVariable quotient = size / parts;
  return requireEqual(quotient, quotient * parts, size, error);
}

SDVariable requireNone(const SDVariable& x, const SDVariable& isWrong, const Error& error) {
  const SDVariable margin = -x.sd().any(isWrong).castTo(DataType::INT64);
  return x - castLike(requireNonNegative(margin, margin, error), x);
}

SDVariable requireShape(const SDVariable& x, const Sizes& shape) {
  const SDVariable like = standIn(shape, x.graph());
  checkShape(x, like.getShape());
  const bool isSettled = !like.getShape().hasUnknownDimension() && x.getShape() == like.getShape();
  return isSettled ? x : requireShapeOf(x, like);
}

SDVariable requireRank(const SDVariable& x, int64_t rank) {
  checkRank(x, rank);
  if (!x.getShape().isUnknown()) return x;
  const SDVariable sizes = x.sd().shape(x);
  const SDVariable count =
      requireEqual(x.sd().constant(rank), x.sd().rank(x), x.sd().constant(rank),
                   ShapeError(toString(x), " must have rank ", rank));
  return x.sd().reshape(x, x.sd().reshape(x.sd().slice(sizes, {0}, {count}), {rank}));
}

Vars requirePlaneSize(const Sizes& size, Graph& graph) {
  const SDVariable given = requireShape(size.toVariable(graph), {2});
  const ValueError empty("the height and the width must be above 0");
  return SDBase(graph).unstack(requireNonNegative(given, given - 1, empty), 0, 2);
}

SDVariable jointShape(const Sizes& a, const Sizes& b, Graph& graph) {
  return SDBase(graph).shape(standIn(a, graph) + standIn(b, graph));
}

void registerCheckOps(OpRegistry& ops) { ops.add<RequireNonNegative>(); }

}  // namespace tapeless
