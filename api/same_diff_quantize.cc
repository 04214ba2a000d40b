// The call of SameDiff that copies it with narrow weights.

#include <algorithm>
#include <map>

#include "core/float_mode.h"
#include "graph/dependencies.h"
#include "graph/weights.h"
#include "kernels/movement/strided_copy.h"
#include "ops/quantized/dequantize.h"
#include "ops/quantized/encoding.h"
#include "ops/quantized/matrix_uses.h"
#include "ops/shape/permute.h"
#include "serialization/graph_file.h"
#include "tapeless/api/same_diff.h"
#include "training/extremes.h"
#include "training/session.h"

namespace tapeless {
namespace {

bool isFloatFormat(WeightFormat format) {
  return format == WeightFormat::HALF || format == WeightFormat::BFLOAT16;
}

NDArray transposed(const NDArray& matrix) {
  const int64_t columns = matrix.shape()[1];
  const Operand turned{matrix.dataType(), {columns, matrix.shape()[0]}, {1, columns}};
  const NDArray result = NDArray::uninitialized(turned.shape, turned.dtype);
  kernels::StridedCopy(turned, Operand::dense(turned.dtype, turned.shape), 1)(
      static_cast<const std::byte*>(matrix.rawData()),
      static_cast<std::byte*>(result.mutableRawData()));
  return result;
}

class NarrowCopier {
 public:
  NarrowCopier(const Graph& from, const QuantizeOptions& options)
      : from_(from), options_(options), axes_(findReadingAxes(from)), copies_(from.valueCount()) {
    constexpr int64_t kGranule = 32;
    if (options.blockSize < 0 || options.blockSize % kGranule != 0) {
      throw ValueError("the block size must be a multiple of ", kGranule, ", not ",
                       options.blockSize);
    }
    for (const ValueId id : options.keep.resolve(from)) axes_[id].reset();
  }

  std::shared_ptr<Graph> copy() && {
    for (ValueId id = 0; id < from_.valueCount(); ++id) {
      if (from_.value(id).retired || from_.producer(id) != nullptr) continue;
      copies_[id] = isNarrowed(id) ? addNarrow(id) : addLeaf(id);
    }
    for (const NodeId id : liveNodes(from_)) addNode(from_.node(id));
    for (ValueId id = 0; id < from_.valueCount(); ++id) {
      if (from_.isNamed(id)) to_->setName(copies_[id], *from_.value(id).name);
    }
    if (wide_.empty()) {
      throw ValueError("no matrix of a product or an embedding is a variable that can be narrowed");
    }
    for (const ValueId id : from_.losses) to_->losses.push_back(copies_[id]);
    for (const ValueId id : from_.outputs) to_->outputs.push_back(copies_[id]);
    to_->annotations = from_.annotations;
    to_->random->seed = from_.random->seed.load();
    to_->random->initializations = from_.random->initializations;
    to_->random->streams = from_.random->streams;
    to_->random->runs = from_.random->runs.load();
    return to_;
  }

 private:
  bool isNarrowed(ValueId id) const {
    const Value& value = from_.value(id);
    const DataType dtype = value.type.dtype;
    const bool shrinks =
        dtype == DataType::FLOAT || (isHalfWidth(dtype) && !isFloatFormat(options_.weights));
    return value.kind == VariableType::VARIABLE && axes_[id] && shrinks &&
           value.type.shape.size() > 0 && !from_.annotations.contains("feedable/" + *value.name);
  }

  /// A constant is never written to, so the two graphs share it.
  ValueId addLeaf(ValueId id) const {
    Value leaf = from_.value(id);
    if (leaf.kind == VariableType::VARIABLE) leaf.array = from_.dataOf(id).dup();
    return to_->addLeaf(std::move(leaf));
  }

  SDVariable addPart(ValueId weight, std::string_view part, const NDArray& array) const {
    const std::string name = message(*from_.value(weight).name, "/", part);
    from_.names().requireFree(name);
    const ValueId id = to_->addLeaf(Value::constant(array));
    to_->setName(id, name);
    return {*to_, id};
  }

  SDVariable addHalves(ValueId id, const NDArray& matrix) const {
    const NDArray halves =
        matrix.castTo(options_.weights == WeightFormat::HALF ? DataType::HALF : DataType::BFLOAT16);
    if (const std::optional<double> number = findOverflow(matrix, halves)) {
      throw ValueError("it holds ", *number, ", which ", halves.dataType(), " cannot");
    }
    return widened(addPart(id, "codes", halves));
  }

  SDVariable addCodes(ValueId id, const NDArray& matrix) const {
    const int64_t columns = matrix.shape()[1];
    const bool isNibbles = options_.weights == WeightFormat::INT4 && columns % 2 == 0;
    const int64_t usual = options_.weights == WeightFormat::INT4 ? 32 : 64;
    const int64_t block = std::min(options_.blockSize == 0 ? usual : options_.blockSize, columns);
    const auto [codes, scales, zeros] =
        (isNibbles ? encodeInNibbles : encodeInBytes)(matrix, block);
    const Vars parts = {addPart(id, "codes", codes), addPart(id, "scales", scales),
                        isNibbles ? addPart(id, "zeros", zeros) : SDVariable()};
    return dequantize(parts[0], parts[1], parts[2], {isNibbles ? 4 : 8, 1, block});
  }

  /// The axis that is read along becomes that of the stored rows.
  ValueId addNarrow(ValueId id) {
    const Value& weight = from_.value(id);
    const CallScope call(*to_, std::make_shared<const Call>(Call{"quantize"}));
    const bool turns = axes_[id] == 0;
    NDArray matrix = turns ? transposed(from_.dataOf(id)) : from_.dataOf(id);
    if (matrix.dataType() != DataType::FLOAT) matrix = matrix.castTo(DataType::FLOAT);
    try {
      const SDVariable stored =
          isFloatFormat(options_.weights) ? addHalves(id, matrix) : addCodes(id, matrix);
      const SDVariable wide = wide_[id] = turns ? transposeMatrices(stored) : stored;
      return wide.sd().castTo(wide, weight.type.dtype).id();
    } catch (Error& error) {
      error.addContext(message("the variable ", weight.describe()));
      throw;
    }
  }

  /// Products and casts to FLOAT read a weight of a half type before it is rounded to that, and so
  /// as it is stored.
  void addNode(const Node& node) {
    const CallScope call(*to_, node.call);
    Vars inputs;
    Vars unrounded;
    for (const ValueId id : node.inputs) {
      inputs.emplace_back(*to_, copies_[id]);
      unrounded.push_back(wide_.contains(id) ? wide_.at(id) : inputs.back());
    }
    const bool readsRounded = idsOf(*to_, inputs) != idsOf(*to_, unrounded);
    if (readsRounded && node.op->traits().work == OpTraits::Work::Product) {
      std::ranges::transform(unrounded, unrounded.begin(), widened);
      copies_[node.firstOutput] =
          castLike(addNodeOutputs(*to_, node.op, unrounded)[0], inputs[0]).id();
      return;
    }
    if (readsRounded && node.op->traits().kind == OpTraits::Kind::Cast &&
        from_.type(node.firstOutput).dtype == DataType::FLOAT) {
      copies_[node.firstOutput] = unrounded[0].sd().identity(unrounded[0]).id();
      return;
    }
    if (const auto order = readsRounded ? orderOfPermutation(from_, node) : std::nullopt) {
      wide_[node.firstOutput] = permuteAxes(unrounded[0], *order);
    }
    std::ranges::copy(to_->addNode(node.op, idsOf(*to_, inputs)),
                      copies_.begin() + node.firstOutput);
  }

  const Graph& from_;
  const QuantizeOptions& options_;
  std::vector<std::optional<int64_t>> axes_;
  std::shared_ptr<Graph> to_ = Graph::make();
  ValueIds copies_;
  std::map<ValueId, SDVariable> wide_;  ///< The narrowed weights and their transposes, as FLOAT.
};

}  // namespace

SameDiff SameDiff::quantize(const QuantizeOptions& options) const {
  try {
    const StandardFloatMode mode;
    SameDiff narrow(GraphFile{NarrowCopier(graph(), options).copy()}, false);
    *Session::of(narrow.graph()).execution = *Session::of(graph()).execution;
    return narrow;
  } catch (Error& error) {
    error.addContext("quantize");
    throw;
  }
}

}  // namespace tapeless
