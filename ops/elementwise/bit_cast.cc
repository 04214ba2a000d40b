#include "ops/elementwise/bit_cast.h"

#include <cstring>

#include "ops/building/families.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

/// It is a primitive because arithmetic could not keep the bits of a NaN.
struct BitCast {
  static constexpr std::string_view kName = "bit_cast";
  static constexpr size_t kInputs = 1;
  DataType to{};

  void fields(FieldVisitor& v) { v("to", to); }
  TensorType infer(const InferContext& c) const {
    c.require(0, kNumeric);
    if (!kNumeric.contains(to) || sizeOf(to) != sizeOf(c.dataType(0))) {
      throw TypeError("the bits of ", c.describe(0), " cannot be read as ", to);
    }
    return {to, c.shape(0)};
  }
  Kernel bind(const BindContext& c) const {
    return {.run = [bytes = c.input(0).shape.size() * sizeOf(to)](const KernelArgs& args) {
      std::memcpy(args.out<char>(), args.in<char>(0), bytes);
    }};
  }
};

}  // namespace

SDVariable bitCast(const SDVariable& x, DataType dtype) {
  const SDBase sd = x.sd();
  if (x.dataType() == dtype) return sd.stopGradient(x);
  // A BOOL must be 0 or 1, whatever the byte was.
  if (dtype == DataType::BOOL) return sd.castTo(bitCast(x, DataType::UINT8), dtype);
  if (x.dataType() == DataType::BOOL) return bitCast(sd.castTo(x, DataType::UINT8), dtype);
  return addNode(BitCast{dtype}, {sd.stopGradient(x)});
}

void registerBitCastOps(OpRegistry& ops) { ops.add<BitCast>(); }

}  // namespace tapeless
