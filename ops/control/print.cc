#include <cstring>
#include <iostream>

#include "ops/building/families.h"
#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

struct Print {
  static constexpr std::string_view kName = "print";
  static constexpr size_t kInputs = 1;
  std::string label;

  void fields(FieldVisitor& v) { v("label", label); }
  /// So that it runs neither early, nor on a guess, nor again for a loop's gradient.
  static OpTraits traits() {
    return {.canFail = true, .isUnbounded = true, .isCostly = true, .watchesInput = true};
  }
  static TensorType infer(const InferContext& c) {
    c.require(0, {"any dtype but text", [](DataType dtype) { return dtype != DataType::UTF8; }});
    return c.input(0);
  }
  Kernel bind(const BindContext& c) const {
    const auto run = [label = label, x = c.input(0)](const KernelArgs& args) {
      const NDArray array = NDArray::wrap(
          x.shape, DataBuffer::wrapRaw(args.in<std::byte>(0), x.dtype, x.shape.size()));
      if (array.size() > 0) std::memcpy(args.out<std::byte>(), array.rawData(), array.byteSize());
      std::cout << message(label, ": ", array, '\n') << std::flush;
    };
    return {.run = run, .allocates = true};
  }
  static void gradient(GradContext& g) { g.set(0, g.dy()); }
};

}  // namespace

SDVariable SDBaseMath::printImpl(const SDVariable& x, const std::string& label) const {
  return addNode(Print{label}, {x});
}

// Like a user's op, it does more than give a result, so it must be neither merged nor prepared.
void registerPrintOps(OpRegistry& ops) { ops.addCustom<Print>(); }

}  // namespace tapeless
