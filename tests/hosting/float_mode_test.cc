#include <algorithm>
#include <cfenv>
#include <cmath>

#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#else
#include <fpu_control.h>
#endif

namespace tapeless {
namespace {

#ifdef __x86_64__
constexpr unsigned kFlushing = _MM_MASK_MASK | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
constexpr unsigned kRoundingUp = _MM_MASK_MASK | _MM_ROUND_UP;
constexpr unsigned kTrapping = _MM_MASK_MASK & ~(_MM_MASK_INVALID | _MM_MASK_DIV_ZERO);

void setControls(unsigned controls) { _mm_setcsr(controls); }
unsigned presentControls() { return _mm_getcsr() & ~unsigned{_MM_EXCEPT_MASK}; }
#else
constexpr unsigned kFlushing = 1 << 24;
constexpr unsigned kRoundingUp = FE_UPWARD;
constexpr unsigned kTrapping = _FPU_FPCR_IEEE;  // Most Arm cores cannot trap, and ignore these.

void setControls(fpu_control_t controls) { _FPU_SETCW(controls); }
unsigned presentControls() {
  fpu_control_t controls = 0;
  _FPU_GETCW(controls);
  return controls;
}
#endif

/// What `compute` gives while the thread has these controls, which it must leave as they are.
template <class Compute>
auto resultUnder(unsigned controls, const Compute& compute) {
  setControls(controls);
  const unsigned before = presentControls();
  auto result = compute();
  const unsigned after = presentControls();
  std::fesetenv(FE_DFL_ENV);
  CHECK(after == before);
  return result;
}

}  // namespace

TEST_CASE("casts keep denormals and round to nearest, whatever the host has set") {
  const unsigned controls = GENERATE(as<unsigned>(), kFlushing, kRoundingUp);
  const auto cast = [&](double value, DataType from, DataType to) {
    const NDArray source = NDArray::scalarOf(value).castTo(from);
    return resultUnder(controls, [&] { return source.castTo(to); }).item();
  };
  CHECK(cast(0x1p-20, DataType::HALF, DataType::FLOAT) == 0x1p-20);
  CHECK(cast(0x1p-130, DataType::BFLOAT16, DataType::DOUBLE) == 0x1p-130);
  CHECK(cast(0x1p-130, DataType::FLOAT, DataType::BFLOAT16) == 0x1p-130);
  CHECK(cast(0x1p-149, DataType::DOUBLE, DataType::FLOAT) == 0x1p-149);
  CHECK(cast(1 + 0x1p-30, DataType::DOUBLE, DataType::FLOAT) == 1);
}

TEST_CASE("the half types convert and compare exactly in a host that flushes denormals") {
  const auto convertAll = [] {
    std::vector<uint32_t> results;
    for (int bits = 0; bits <= 0xFFFF; ++bits) {
      const Half half = Half::fromBits(bits);
      const BFloat16 brain = BFloat16::fromBits(bits);
      results.insert(results.end(), {std::bit_cast<uint32_t>(static_cast<float>(half)),
                                     std::bit_cast<uint32_t>(static_cast<float>(brain)),
                                     half == Half() ? 1U : 0U, brain == BFloat16() ? 1U : 0U});
    }
    return results;
  };
  CHECK((resultUnder(kFlushing, convertAll) == convertAll()));
}

TEST_CASE("float16 weights keep their denormals when such a host loads them") {
  const TemporaryFolder folder;
  const SameDiff stored;
  stored.var("w", NDArray::vectorOf({5e-5}).castTo(DataType::HALF));
  stored.saveWeights(folder.path() / "w.safetensors");
  const SameDiff sd;
  const SDVariable w = sd.var("w", DataType::FLOAT, {1});
  const NDArray loaded = resultUnder(kFlushing, [&] {
    sd.loadWeights(folder.path() / "w.safetensors");
    return w.getArr();
  });
  CHECK(loaded.item() == 839 * 0x1p-24);
}

TEST_CASE("arrays keep denormals in a host that flushes them") {
  const auto tiny = [] { return NDArray::full({1}, DataType::FLOAT, 0x1p-140); };
  CHECK(resultUnder(kFlushing, [&] { return tiny() * 2; }).item() == 0x1p-139);
  CHECK(resultUnder(kFlushing, [&] { return tiny() != NDArray::zeros({1}); }));
  CHECK(resultUnder(kFlushing, [&] { return toString(tiny()); }) == toString(tiny()));
}

TEST_CASE("a run gives the same bits on every thread, whatever the host has set") {
  const unsigned controls = GENERATE(as<unsigned>(), kFlushing, kRoundingUp, kTrapping);
  const bool optimize = GENERATE(true, false);
  const NDArray values = (normalArray({400'000}, 1) * 60).castTo(DataType::FLOAT);
  const auto compute = [&] {
    const SameDiff sd;
    sd.setOptimize(optimize);
    const SDVariable x = sd.placeHolder(DataType::FLOAT, {-1});
    return sd.concat(0, {exp(x) / 3, log(x)}).eval({{x, values}});
  };
  const NDArray result = resultUnder(controls, compute);
  CHECK((result == compute()));
  const std::vector<float> powers = result.toVector<float>();
  CHECK(std::ranges::any_of(powers, [](float x) { return std::fpclassify(x) == FP_SUBNORMAL; }));
}

}  // namespace tapeless
