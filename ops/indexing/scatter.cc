#include <algorithm>
#include <iterator>

#include "ops/building/families.h"
#include "ops/indexing/rows.h"
#include "ops/shape/size_lists.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

struct CombineRow {
  Combine combine;
  std::string_view name;  ///< Stored in files.
  Routine routine;
};

constexpr CombineRow kCombineRows[] = {
    {Combine::Replace, "", Routine::None},       {Combine::Add, "add", Routine::Add},
    {Combine::Sub, "sub", Routine::Sub},         {Combine::Mul, "mul", Routine::Mul},
    {Combine::Div, "div", Routine::Div},         {Combine::Max, "maximum", Routine::Maximum},
    {Combine::Min, "minimum", Routine::Minimum},
};

void requireUpdates(const InferContext& c, size_t i, const Shape& rows) {
  if (c.shape(i).isCompatibleWith(rows)) return;
  throw ShapeError("to go with the indices ", c.describe(1), ", ", c.describe(i),
                   " must have the shape ", rows);
}

/// What both ops of this file share.
struct UpdatesTable {
  static bool acceptsStrides(size_t input, const Operand& /*layout*/) { return input == 0; }
};

/// (table, indices, factors, terms) makes each picked row in turn row * factor + term, and gives
/// the final table and each row as its pick found it. The terms may be a scalar.
/// Its gradient is itself, run the other way, so products and overwrites that are differentiated
/// through it need no division, at any order.
struct ScatterAffine : UpdatesTable {
  static constexpr std::string_view kName = "scatter_affine";
  static constexpr size_t kInputs = 4;
  RowIndexing indexing;
  bool reverse = false;

  void fields(FieldVisitor& v) {
    indexing.fields(v);
    v("reverse", reverse);
  }
  static OpTraits traits() { return {.canFail = true, .widensHalvesBy = castOp}; }
  std::vector<TensorType> infer(const InferContext& c) const {
    c.require(0, kFloating);
    c.requireSameType(0, 2);
    c.requireSameType(0, 3);
    const Shape rows = indexing.infer(c);
    requireUpdates(c, 2, rows);
    if (!c.shape(3).isScalar()) requireUpdates(c, 3, rows);
    return {c.input(0), c.input(2)};
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    const auto each = indexing.inEachStep(s);
    if (!each || (s.isStacked(3) && s.rank(3) != s.rank(2))) return {};
    const bool hasOneTerm = !s.isStacked(3) && s.rank(3) == 0;
    return addNodeOutputs(
        ScatterAffine{{}, each->first, reverse},
        {s.stacked(0), each->second, s.stacked(2), hasOneTerm ? s.input(3) : s.stacked(3)});
  }
  Kernel bind(const BindContext& c) const {
    return kernels::scatterAffine(c.input(0), indexing.picks(c.input(0).shape, c.input(1).shape),
                                  c.input(3).shape.isScalar(), reverse, c.options);
  }
  void gradient(GradContext& g) const {
    const SDVariable terms = g.hasDy(1) ? g.dy(1) : numberLike(g.input(0), 0);
    const Vars back = addNodeOutputs(ScatterAffine{{}, indexing, !reverse},
                                     {g.dy(0), g.input(1), g.input(2), terms});
    g.set(0, back[0]);
    if (g.needs(2)) g.set(2, g.times(back[1], g.output(1)));
    if (g.needs(3)) g.set(3, sumToShapeOf(back[1], g.input(3)));
  }
  static void reach(ReachContext& r) { r.applyToTallies(); }
};

/// (table, indices, updates)
struct Scatter : UpdatesTable {
  static constexpr std::string_view kName = "scatter";
  static constexpr size_t kInputs = 3;
  Combine combine{};
  ScatterOptions options;

  void fields(FieldVisitor& v) {
    std::string name(row().name);
    v("combine", name);
    const auto* found = std::ranges::find(kCombineRows, name, &CombineRow::name);
    if (found == std::end(kCombineRows)) throw ValueError("no scatter combines by '", name, "'");
    combine = found->combine;
    options.indexing.fields(v);
    v("startsEmpty", options.startsEmpty);
  }
  OpTraits traits() const {
    using enum OpTraits::Work;
    OpTraits all = options.indexing.traitsFor(combine == Combine::Add ? ScatterAdd : Other);
    all.actsOnParts =
        combine == Combine::Replace || combine == Combine::Add || combine == Combine::Sub;
    if (combine != Combine::Replace) all.widensHalvesBy = castOp;
    return all;
  }
  TensorType infer(const InferContext& c) const {
    if (combine != Combine::Replace) c.require(0, kNumeric);
    const bool widens = (combine == Combine::Add || combine == Combine::Mul) &&
                        c.dataType(0) == DataType::DOUBLE && c.dataType(2) == DataType::FLOAT;
    if (!widens) c.requireSameType(0, 2);
    requireUpdates(c, 2, options.indexing.infer(c));
    return c.input(0);
  }
  Rewrite::Result decompose(const Rewrite& r) const {
    const DataType dtype = r.output().dtype;
    if (combine == Combine::Sub && kReal.contains(dtype)) {
      return scatterRows(Combine::Add, r.input(0), r.input(1), -r.input(2), options);
    }
    // Where rows take many terms each, a wider table costs little and keeps the sums accurate.
    constexpr int64_t kLongSum = 32;
    if (combine != Combine::Add || dtype != DataType::FLOAT ||
        r.shape(2).size() / kLongSum <= r.shape(0).size()) {
      return {};
    }
    const SDBase sd = r.input(0).sd();
    const SDVariable wide = sd.castTo(r.input(0), DataType::DOUBLE);
    return sd.castTo(scatterRows(Combine::Add, wide, r.input(1), r.input(2), options), dtype);
  }
  Rewrite::Result overSteps(const OverSteps& s) const {
    const auto each = options.indexing.inEachStep(s);
    if (!each || s.wouldOutgrowResult(2)) return {};
    return scatterRows(combine, s.stacked(0), each->second, s.stacked(2),
                       {each->first, options.startsEmpty});
  }
  Kernel bind(const BindContext& c) const {
    return kernels::scatterRows(row().routine, c.input(0), c.input(2).dtype,
                                options.indexing.picks(c.input(0).shape, c.input(1).shape),
                                c.options);
  }
  void gradient(GradContext& g) const {
    if (combine == Combine::Add || combine == Combine::Sub) {
      sumGradient(g);
    } else if (combine == Combine::Max || combine == Combine::Min) {
      extremeGradient(g);
    } else {
      scalingGradient(g);
    }
  }

  void reach(ReachContext& r) const {
    if (r.mask(0).isNull()) return;
    const int64_t rowRank = options.indexing.rowRank(r.input(0));
    SDVariable table = tallyOfWholeRows(r.mask(0), r.input(0), rowRank);
    SDVariable terms = tallyOfWholeRows(r.mask(2), r.input(2), rowRank);
    if (table.isNull() || terms.isNull()) {
      table = r.tally(0);
      terms = r.tally(2);
    }
    r.setTally(0, scatterRows(Combine::Add, table, r.input(1), terms, {options.indexing}));
  }

  const CombineRow& row() const {
    return *std::ranges::find(kCombineRows, combine, &CombineRow::combine);
  }
  SDVariable picked(const SDVariable& table, const GradContext& g) const {
    return gatherRows(table, g.input(1), options.indexing);
  }

  void sumGradient(GradContext& g) const {
    g.set(0, g.dy());
    if (!g.needs(2)) return;
    const SDVariable rows = picked(castLike(g.dy(), g.input(2)), g);
    g.set(2, combine == Combine::Add ? rows : -rows);
  }

  /// All that equal the result share its gradient evenly.
  void extremeGradient(GradContext& g) const {
    const SDBase sd = g.dy().sd();
    const DataType dtype = g.dy().dataType();
    const auto equals = [&](const SDVariable& a, const SDVariable& b) {
      return sd.castTo(sd.eq(a, b), computeType(dtype));
    };
    const SDVariable updateWins = equals(g.input(2), picked(g.output(), g));
    SDVariable tableWins = equals(g.input(0), g.output());
    if (options.startsEmpty) tableWins = sd.zerosLike(tableWins);
    const SDVariable winners =
        scatterRows(Combine::Add, tableWins, g.input(1), updateWins, {options.indexing});
    const SDVariable share = widened(g.dy()) / sd.max(winners, numberLike(winners, 1));
    g.set(0, keptWhere(share, asTruth(tableWins)));
    g.set(2, keptWhere(picked(share, g), asTruth(updateWins)));
  }

  /// Each update scales its row: by itself, by its reciprocal, or by 0 before it is added.
  void scalingGradient(GradContext& g) const {
    const SDBase sd = g.dy().sd();
    const SDVariable dy = widened(g.dy());
    SDVariable factors = castLike(g.input(2), dy);
    if (combine == Combine::Replace) factors = sd.zerosLike(factors);
    if (combine == Combine::Div) factors = 1 / factors;
    const auto scaled = [&](const SDVariable& table, bool reverse) {
      return addNodeOutputs(ScatterAffine{{}, options.indexing, reverse},
                            {table, g.input(1), factors, numberLike(dy, 0)});
    };
    const Vars back = scaled(dy, true);
    g.set(0, castLike(back[0], g.dy()));
    if (!g.needs(2)) return;
    SDVariable rows = back[1];
    if (combine != Combine::Replace) rows = g.times(rows, scaled(widened(g.input(0)), false)[1]);
    if (combine == Combine::Div) rows = g.times(g.times(rows, factors), -factors);
    g.set(2, castLike(rows, g.input(2)));
  }
};

SDVariable scatterInto(Combine combine, const SDVariable& ref, const SDVariable& indices,
                       const SDVariable& updates, const RowIndexing& indexing = {}) {
  requireSameType(ref, updates);
  return scatterRows(combine, ref, asIndices(indices), updates, {indexing});
}

}  // namespace

SDVariable scatterRows(Combine combine, const SDVariable& table, const SDVariable& indices,
                       const SDVariable& updates, const ScatterOptions& options) {
  return addNode(Scatter{{}, combine, options}, {table, indices, updates});
}

std::optional<PlacedRows> termsOfRowSum(const SDVariable& table) {
  const Shape& shape = table.getShape();
  if (shape.hasUnknownDimension() || shape.size() == 0) return std::nullopt;
  Graph& graph = table.graph();
  std::vector<const Node*> additions;
  for (SDVariable sum = table; uniformValue(sum) != 0; sum = {graph, additions.back()->inputs[0]}) {
    const Node* node = additions.emplace_back(graph.producer(sum.id()));
    const Scatter* op = node == nullptr ? nullptr : opAs<Scatter>(*node->op);
    if (op == nullptr || op->combine != Combine::Add || op->options.indexing.coordinates ||
        normalizeAxis(op->options.indexing.axis, shape.rank()) != 0 ||
        graph.type(node->inputs[2]).dtype != table.dataType()) {
      return std::nullopt;
    }
  }
  if (additions.empty()) return std::nullopt;
  const SDBase sd(graph);
  std::vector<int64_t> anyRows = shape.dims();
  anyRows[0] = -1;
  Vars indices;
  Vars rows;
  for (auto node = additions.rbegin(); node != additions.rend(); ++node) {
    indices.push_back(flattened({graph, (*node)->inputs[1]}));
    rows.push_back(sd.reshape(SDVariable(graph, (*node)->inputs[2]), anyRows));
  }
  return PlacedRows{sd.concat(0, indices), sd.concat(0, rows)};
}

SDVariable SDBase::scatterAddImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Add, ref, indices, updates);
}

SDVariable SDBase::scatterSubImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Sub, ref, indices, updates);
}

SDVariable SDBase::scatterMulImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Mul, ref, indices, updates);
}

SDVariable SDBase::scatterDivImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Div, ref, indices, updates);
}

SDVariable SDBase::scatterMaxImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Max, ref, indices, updates);
}

SDVariable SDBase::scatterMinImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Min, ref, indices, updates);
}

SDVariable SDBase::scatterUpdateImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Replace, ref, indices, updates);
}

SDVariable SDBase::scatterNdAddImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Add, ref, indices, updates, {.coordinates = true});
}

SDVariable SDBase::scatterNdSubImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Sub, ref, indices, updates, {.coordinates = true});
}

SDVariable SDBase::scatterNdUpdateImpl(V ref, V indices, V updates) const {
  return scatterInto(Combine::Replace, ref, indices, updates, {.coordinates = true});
}

void registerScatterOps(OpRegistry& ops) {
  ops.add<Scatter>();
  ops.add<ScatterAffine>();
}

}  // namespace tapeless
