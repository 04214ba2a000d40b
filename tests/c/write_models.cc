// Writes the models of host.c: y = x w, for w = (1, 2).

#include <tapeless/tapeless.h>

int main() {
  using namespace tapeless;
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 2});
  const SDVariable y = sd.mmul("y", x, sd.var(NDArray::vectorOf({1.0F, 2.0F})));
  square(y - sd.placeHolder("target", DataType::FLOAT, {-1})).sum().markAsLoss();
  sd.setTrainingConfig({.updater = Sgd(0.25)});
  sd.setOutputs({y});
  sd.save("line.tlg");
  sd.exportOnnx("line.onnx");
}
