// A plugin that uses the library's workers, also while it is unloaded or the process exits.

#include <cstdlib>

#include <tapeless/tapeless.h>

extern "C" bool multiplies() {
  using namespace tapeless;
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::DOUBLE, {300, 300});
  const NDArray ones = NDArray::full({300, 300}, 1.0);
  return sd.mmul(x, x).eval({{x, ones}}) == ones * 300;
}

namespace {

const struct LastUse {
  ~LastUse() {
    if (!multiplies()) std::_Exit(1);
  }
} kLastUse;

}  // namespace
