#include "ops/random/keys.h"

#include "ops/building/families.h"
#include "ops/building/toolkit.h"
#include "tapeless/core/random.h"

namespace tapeless {
namespace {

// These two have no kernel: the program that is made for a run has a constant or an input instead.

struct IsTraining {
  static constexpr std::string_view kName = "is_training";

  static OpTraits traits() { return {OpTraits::Kind::IsTraining}; }
  static TensorType infer(const InferContext& /*c*/) { return {DataType::BOOL, {}}; }
};

struct RandomKey {
  static constexpr std::string_view kName = "random_key";
  static constexpr size_t kInputs = 0;

  static OpTraits traits() { return {OpTraits::Kind::RandomKey}; }
  static TensorType infer(const InferContext& /*c*/) { return {DataType::UINT64, {}}; }
};

struct BranchKey {
  static constexpr std::string_view kName = "branch_key";
  static constexpr size_t kInputs = 2;

  static TensorType infer(const InferContext& c) {
    if (c.input(0) != TensorType{DataType::UINT64, {}} ||
        c.input(1) != TensorType{DataType::INT64, {}}) {
      throw TypeError("it takes a uint64 and an int64 scalar, not ", c.describe(0), " and ",
                      c.describe(1));
    }
    return c.input(0);
  }
  static Kernel bind(const BindContext& /*c*/) {
    return {.run = [](const KernelArgs& args) {
      *args.out<uint64_t>() =
          RandomStream(*args.in<uint64_t>(0)).branch(*args.in<int64_t>(1)).key();
    }};
  }
};

}  // namespace

SDVariable isTraining(Graph& graph) { return addNodeOutputs(graph, makeOp(IsTraining{}), {})[0]; }
SDVariable isBeingTrained(const Vars& weights) { return addNode(IsTraining{}, weights); }
SDVariable randomKey(Graph& graph) { return addNodeOutputs(graph, makeOp(RandomKey{}), {})[0]; }

SDVariable branchKey(const SDVariable& key, const SDVariable& number) {
  return addNode(BranchKey{}, {key, number});
}

void registerKeyOps(OpRegistry& ops) {
  ops.add<IsTraining>();
  ops.add<RandomKey>();
  ops.add<BranchKey>();
}

}  // namespace tapeless
