// Float16 and bfloat16 weights train through a float32 copy.

#include <cmath>
#include <sstream>

#include "tests/support/checks.h"

namespace tapeless {
namespace {

/// A weight of 1 whose gradient is 1.
struct HalfWeight {
  /// What is right, rounded once.
  NDArray rounded(double value) const { return NDArray::full({}, dtype, value); }

  static void repeat(const Trainer& trainer, int steps) {
    for (int i = 0; i < steps; ++i) trainer.step({});
  }

  SameDiff sd = eachWayToRun();
  DataType dtype = GENERATE(DataType::HALF, DataType::BFLOAT16);
  SDVariable w = sd.var("w", NDArray::ones({}, dtype)).markAsLoss();
  Trainer fine = sd.trainer("fine", {.updater = Sgd(0x1p-14)});
};

}  // namespace

TEST_CASE_METHOD(HalfWeight, "steps that a half weight would round away add up") {
  repeat(sd.trainer("t", {.updater = Adam(1e-3)}), 200);
  CHECK(w.getArr() == rounded(0.8));
}

TEST_CASE_METHOD(HalfWeight, "two trainers of a half weight lose nothing of each other's steps") {
  const Trainer other = sd.trainer("other", {.updater = Sgd(0x3p-14)});
  for (int i = 0; i < 256; ++i) {
    fine.step({});
    other.step({});
  }
  CHECK(w.getArr().item() == 1 - 0x1p-4);
}

TEST_CASE_METHOD(HalfWeight, "a half weight goes on from just the value that it is given") {
  repeat(fine, 3);
  REQUIRE(w.getArr().item() == 1);
  const double given = GENERATE(1.0, 0x1p-10);
  w.setArray(rounded(given));
  repeat(fine, 4);
  CHECK(w.getArr() == rounded(given - 0x1p-12));
}

TEST_CASE_METHOD(HalfWeight, "the float32 copy is saved with the updaters' state") {
  repeat(fine, 3);
  const bool withState = GENERATE(true, false);
  std::stringstream bytes;
  sd.save(bytes, withState);
  const SameDiff loaded = SameDiff::load(bytes);
  loaded.trainer("fine", {.updater = Sgd(1 - 0x1p-10)}).step({});
  CHECK(loaded.getArrForVarName("w").item() == (withState ? 0x1p-10 - 0x3p-14 : 0x1p-10));
}

TEST_CASE_METHOD(HalfWeight, "a half target network follows at a small tau") {
  const SDVariable source = sd.var(rounded(2));
  for (int i = 0; i < 500; ++i) sd.copyVariables({source}, {w}, 2e-4);
  CHECK(w.getArr() == rounded(2 - std::pow(1 - 2e-4, 500)));
}

}  // namespace tapeless
