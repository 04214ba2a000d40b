#include "ops/elementwise/table.h"

#include <algorithm>
#include <array>

#include "kernels/tiles/tile_program.h"
#include "ops/building/families.h"
#include "ops/complex/arithmetic.h"
#include "ops/elementwise/simplify.h"
#include "ops/shape/size_lists.h"

namespace tapeless {
namespace {

using kernels::TileProgram;

/// A tile program of one routine; with `None`, of a cast.
Kernel bindRoutine(Routine routine, const BindContext& c) {
  const Operand& output = c.output();
  TileProgram program(output.shape.size());
  std::vector<TileProgram::Register> arguments;
  arguments.reserve(c.inputs.size());
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    arguments.push_back(
        program.load(i, c.input(i).broadcastTo(output.shape), TileProgram::Extent::Full));
  }
  program.store(0,
                routine == Routine::None ? program.cast(arguments[0], output.dtype)
                                         : program.map(routine, arguments, output.dtype),
                TileProgram::Extent::Full);
  return program.compile(c.options);
}

/// Whether broadcasting with `other` can make `shape` any larger.
bool mayEnlarge(const Shape& other, const Shape& shape) {
  if (other.isScalar()) return false;
  if (other.isUnknown() || other.rank() > shape.rank()) return true;
  for (int64_t back = 1; back <= other.rank(); ++back) {
    if (other[-back] != 1 && (shape[-back] == 1 || shape[-back] == Shape::kUnknown)) return true;
  }
  return false;
}

/// A value whose shape `id` has on every run, found a few element-wise ops back.
ValueId shapeOrigin(const Graph& graph, ValueId id, int depth = 5) {
  id = graph.behindSwitches(id);
  const Node* node = graph.producer(id);
  if (node == nullptr || depth == 0) return id;
  const OpTraits::Kind kind = node->op->traits().kind;
  if (kind != OpTraits::Kind::Elementwise && kind != OpTraits::Kind::Cast) return id;
  ValueId shared = kNoValue;
  for (const ValueId input : node->inputs) {
    if (graph.type(input).shape.isScalar()) continue;
    const ValueId origin = shapeOrigin(graph, input, depth - 1);
    if (shared != kNoValue && origin != shared) return id;
    shared = origin;
  }
  return shared == kNoValue ? id : shared;
}

/// Sums the gradient of input `i`, which has the output's shape, down to the input's own.
void setBroadcastGradient(GradContext& g, size_t i, const SDVariable& gradient) {
  const SDVariable x = g.input(i);
  bool isBroadcast = false;
  for (size_t other = 0; other < g.inputCount(); ++other) {
    const SDVariable y = g.input(other);
    isBroadcast |= other != i && mayEnlarge(y.getShape(), x.getShape()) &&
                   shapeOrigin(x.graph(), y.id()) != shapeOrigin(x.graph(), x.id());
  }
  const Node* last = x.graph().producer(gradient.id());
  if (isBroadcast && applies(last, Routine::Neg)) {
    g.set(i, -sumToShapeOf({x.graph(), last->inputs[0]}, x));  // On fewer elements.
  } else {
    g.set(i, isBroadcast ? sumToShapeOf(gradient, x) : gradient);
  }
}

/// What the ops of this file share. `Self` is the op.
template <class Self>
struct ElementwiseOp {
  SDVariable appliedTo(const Vars& inputs) const {
    return addNode(static_cast<const Self&>(*this), inputs);
  }

  Rewrite::Result simplify(const Rewrite& r) const {
    return moveBeforeViews(r, [this](const Vars& inputs) { return appliedTo(inputs); });
  }
  SDVariable overSteps(const OverSteps& s) const { return appliedTo(s.alignedInputs()); }
  static bool acceptsStrides(size_t /*input*/, const Operand& /*layout*/) { return true; }
};

struct Unary : ElementwiseOp<Unary> {
  explicit Unary(const UnaryRow& of) : row(&of) {}

  static constexpr size_t kInputs = 1;
  const UnaryRow* row;

  std::string_view name() const { return row->op.name(); }
  OpTraits traits() const { return {OpTraits::Kind::Elementwise, row->op.routine()}; }
  TensorType infer(const InferContext& c) const {
    c.require(0, row->op.types());
    return c.input(0);
  }
  Kernel bind(const BindContext& c) const { return bindRoutine(row->op.routine(), c); }
  void gradient(GradContext& g) const {
    if (row->dx.apply == nullptr) return;
    g.set(0, row->dx.apply({widened(g.input(0)), {}, widened(g.output()), g.wideDy(), g.reach()}));
  }
};

struct Binary : ElementwiseOp<Binary> {
  explicit Binary(const BinaryRow& of) : row(&of) {}

  static constexpr size_t kInputs = 2;
  const BinaryRow* row;

  const kernels::RoutineInfo& info() const { return kernels::infoOf(row->op.routine()); }
  std::string_view name() const { return row->op.name(); }
  OpTraits traits() const {
    return {.kind = OpTraits::Kind::Elementwise,
            .routine = row->op.routine(),
            .canFailOnIntegers = info().throws == kernels::Throws::OnIntegers,
            .isSum = row->op == Routine::Add};
  }
  TensorType infer(const InferContext& c) const {
    c.require(0, row->op.types());
    c.requireSameType(0, 1);
    return {info().resultType(c.dataType(0)), c.broadcastInputs()};
  }
  /// Lets sizes be computed with, and still be known while building.
  std::optional<KnownInts> knownInts(const InferContext& c) const {
    const std::optional<KnownInts> x = shortInts(c, 0);
    const std::optional<KnownInts> y = shortInts(c, 1);
    if (!x || !y) return std::nullopt;
    const kernels::MapRoutine map = kernels::findMap(row->op.routine(), DataType::INT64);
    KnownInts result(c.broadcastInputs().size());
    for (size_t i = 0; i < result.size(); ++i) {
      const std::optional<int64_t> a = (*x)[i % x->size()];
      const std::optional<int64_t> b = (*y)[i % y->size()];
      if (row->op == Routine::Mul && (a == 0 || b == 0)) result[i] = 0;
      if (!a || !b || (traits().canFailOnIntegers && *b <= 0)) continue;
      const std::array<kernels::RoutineInput, 2> inputs = {{{&*a, 1}, {&*b, 1}}};
      map(inputs.data(), &result[i].emplace(), 1);
    }
    return result;
  }
  Rewrite::Result simplify(const Rewrite& r) const {
    const Rewrite::Result simpler = row->simplify == nullptr ? Rewrite::Result() : row->simplify(r);
    return simpler.ids ? simpler : ElementwiseOp::simplify(r);
  }
  SDVariable overSteps(const OverSteps& s) const {
    return s.isCarried(0) ? s.input(0) + sumOfSlices(s.input(1)) : ElementwiseOp::overSteps(s);
  }
  Kernel bind(const BindContext& c) const { return bindRoutine(row->op.routine(), c); }
  void gradient(GradContext& g) const {
    const ElementGradient given{widened(g.input(0)), widened(g.input(1)), widened(g.output()),
                                g.wideDy(), g.reach()};
    if (g.needs(0) && row->dx.apply != nullptr) setBroadcastGradient(g, 0, row->dx.apply(given));
    if (g.needs(1) && row->dy.apply != nullptr) setBroadcastGradient(g, 1, row->dy.apply(given));
  }
};

/// (condition, ifTrue, ifFalse)
struct Select : ElementwiseOp<Select> {
  static constexpr std::string_view kName = ElementOp(Routine::Select).name();
  static constexpr size_t kInputs = 3;

  static OpTraits traits() {
    return {.kind = OpTraits::Kind::Elementwise, .routine = Routine::Select, .actsOnParts = true};
  }
  static TensorType infer(const InferContext& c) {
    c.require(0, kBool);
    c.requireSameType(1, 2);
    return {c.dataType(1), c.broadcastInputs()};
  }
  Rewrite::Result simplify(const Rewrite& r) const {
    const std::optional<double> condition = uniformValue(r.input(0));
    if (!condition) return ElementwiseOp::simplify(r);
    const SDVariable taken = r.input(*condition != 0 ? 1 : 2);
    return broadcastTo(taken, Sizes(r.output().shape).toVariable(taken.graph()));
  }
  static Kernel bind(const BindContext& c) { return bindRoutine(Routine::Select, c); }
  static void gradient(GradContext& g) {
    const ElementGradient given{.incoming = g.wideDy(), .reach = g.reach()};
    if (g.needs(1)) setBroadcastGradient(g, 1, given.where(g.input(0), true));
    if (g.needs(2)) setBroadcastGradient(g, 2, given.where(g.input(0), false));
  }
};

/// (mask, x). See `finiteUnless`.
struct FiniteUnless : ElementwiseOp<FiniteUnless> {
  static constexpr std::string_view kName = ElementOp(Routine::FiniteUnless).name();
  static constexpr size_t kInputs = 2;

  static OpTraits traits() { return {OpTraits::Kind::Elementwise, Routine::FiniteUnless}; }
  static TensorType infer(const InferContext& c) {
    c.require(0, kBool);
    c.require(1, kFloating);
    return {c.dataType(1), c.broadcastInputs()};
  }
  Rewrite::Result simplify(const Rewrite& r) const {
    const bool keepsAll = uniformValue(r.input(0)) == 1 && r.shape(1) == r.output().shape;
    return keepsAll ? r.input(1) : ElementwiseOp::simplify(r);
  }
  static Kernel bind(const BindContext& c) { return bindRoutine(Routine::FiniteUnless, c); }
  static void gradient(GradContext& g) {
    setBroadcastGradient(g, 1, finiteUnless(g.input(0), g.wideDy()));
  }
};

struct Cast : ElementwiseOp<Cast> {
  static constexpr std::string_view kName = "cast";
  static constexpr size_t kInputs = 1;
  DataType to{};

  void fields(FieldVisitor& v) { v("to", to); }
  static OpTraits traits() { return {OpTraits::Kind::Cast}; }
  TensorType infer(const InferContext& c) const {
    if (kernels::findCast(c.dataType(0), to) == nullptr) {
      throw TypeError("the data of ", c.describe(0), " cannot be cast to ", to);
    }
    return {to, c.shape(0)};
  }
  static std::optional<KnownInts> knownInts(const InferContext& c) { return shortInts(c, 0); }
  /// Truth values come back from any numbers as they were, and FLOAT from DOUBLE.
  Rewrite::Result simplify(const Rewrite& r) const {
    Graph& graph = r.input(0).graph();
    const Node* node = graph.producer(r.input(0).id());
    const bool isExact = to == DataType::BOOL ||
                         (to == DataType::FLOAT && r.input(0).dataType() == DataType::DOUBLE);
    const bool returns = isExact && node != nullptr &&
                         node->op->traits().kind == OpTraits::Kind::Cast &&
                         graph.type(node->inputs[0]).dtype == to;
    return returns ? SDVariable(graph, node->inputs[0]) : ElementwiseOp::simplify(r);
  }
  static Kernel bind(const BindContext& c) { return bindRoutine(Routine::None, c); }
  static void gradient(GradContext& g) {
    const DataType from = computeType(g.input(0).dataType());
    const SDVariable dy = g.wideDy();
    g.set(0, (isComplex(from) ? dy : dy.math().real(dy)).castTo(from));
  }
};

}  // namespace

SDVariable elementwise(ElementOp op, const Vars& inputs) {
  if (hasComplex(inputs)) {
    if (SDVariable result = complexElementwise(op, inputs); !result.isNull()) return result;
  }
  if (inputs.size() == 1) {
    const auto row = std::ranges::find(unaryRows(), op, &UnaryRow::op);
    if (row != unaryRows().end()) return addNode(Unary(*row), inputs);
  } else {
    const auto row = std::ranges::find(binaryRows(), op, &BinaryRow::op);
    if (row != binaryRows().end()) return addNode(Binary(*row), inputs);
  }
  throw ValueError("no element-wise op '", op.name(), "' takes ", inputs.size(), " inputs");
}

bool applies(const Node* node, ElementOp op) {
  if (node == nullptr || node->op->traits().routine != op.routine()) return false;
  if (const auto* unary = opAs<Unary>(*node->op)) return unary->row->op == op;
  const auto* binary = opAs<Binary>(*node->op);
  return binary == nullptr || binary->row->op == op;
}

OpPtr castOp(DataType to) { return makeOp(Cast{{}, to}); }

SDVariable ElementGradient::where(const SDVariable& condition, bool side) const {
  const SDVariable zero = numberLike(incoming, 0);
  return addNode(Select{}, {condition, side ? incoming : zero, side ? zero : incoming});
}

SDVariable finiteUnless(const SDVariable& mask, const SDVariable& x) {
  return addNode(FiniteUnless{}, {mask, x});
}

SDVariable SDBase::whereImpl(const SDVariable& x, const SDVariable& y,
                             const SDVariable& condition) const {
  return addNode(Select{}, {condition, x, y});
}

SDVariable SDBase::whereImpl(const SDVariable& x, Num y, const SDVariable& condition) const {
  return where(x, numberLike(require(x, kArithmetic), y), condition);
}

SDVariable SDBase::whereImpl(Num x, const SDVariable& y, const SDVariable& condition) const {
  return where(numberLike(require(y, kArithmetic), x), y, condition);
}

SDVariable SDBaseMath::castToImpl(const SDVariable& x, DataType dtype) const {
  if (x.dataType() == dtype) return x;
  if (isComplex(dtype) && x.dataType() != DataType::UTF8) return castToComplex(x, dtype);
  return addNode(Cast{{}, dtype}, {x});
}

void registerElementwiseOps(OpRegistry& ops) {
  for (const UnaryRow& row : unaryRows()) ops.add(Unary(row));
  for (const BinaryRow& row : binaryRows()) ops.add(Binary(row));
  ops.add<Select>();
  ops.add<FiniteUnless>();
  ops.add<Cast>();
}

}  // namespace tapeless
