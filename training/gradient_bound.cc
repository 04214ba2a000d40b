#include "training/gradient_bound.h"

#include "kernels/matmul/matmul.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

/// It is an op so that it is decided on once the sizes are known.
struct GradientBound {
  static constexpr std::string_view kName = "gradient_bound";
  static constexpr bool kIsInternal = true;

  static TensorType infer(const InferContext& /*c*/) { return {DataType::DOUBLE, {}}; }

  static Rewrite::Result simplify(const Rewrite& r) {
    Graph& graph = r.input(0).graph();
    const Node* node = graph.producer(r.input(0).id());
    if (node == nullptr || node->op->traits().work != OpTraits::Work::Product ||
        !r.shape(0).isMatrix()) {
      return {};
    }
    const int64_t m = r.shape(0)[0];
    const int64_t n = r.shape(0)[1];
    const int64_t k = graph.type(node->inputs[0]).shape[1];
    if ((m + n) * k >= m * n || !kernels::streamsThroughEpilogue(r.input(0).dataType(), m, n, k)) {
      return {};
    }
    const SDBase sd(graph);
    const auto peakOf = [&](ValueId id) {
      return sd.castTo(sd.max(abs(SDVariable(graph, id))), DataType::DOUBLE);
    };
    // Twice the terms leave room for their rounding.
    return peakOf(node->inputs[0]) * peakOf(node->inputs[1]) * (2 * k);
  }

  static Rewrite::Result decompose(const Rewrite& r) {
    const SDBase sd = r.input(0).sd();
    return sd.castTo(sd.sum(abs(r.input(0))), DataType::DOUBLE);
  }
};

}  // namespace

SDVariable boundOf(const SDVariable& gradient) { return addNode(GradientBound{}, {gradient}); }

}  // namespace tapeless
