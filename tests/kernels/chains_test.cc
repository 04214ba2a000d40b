#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "instruction_set.h"
#include "kernels/routines.h"
#include "tests/support/checks.h"

namespace tapeless::kernels {
namespace {

template <class T>
void checkChains() {
  constexpr std::array<T, 9> kValues = {0,        -T{0},    1,         T(-0.3), T(7.7),
                                        T(1e-30), INFINITY, -INFINITY, NAN};
  constexpr auto kCount = static_cast<int64_t>(kValues.size() * kValues.size() * kValues.size());
  std::array<std::vector<T>, 3> in;
  for (int64_t i = 0; i < kCount; ++i) {
    in[0].push_back(kValues[i % 9]);
    in[1].push_back(kValues[i / 9 % 9]);
    in[2].push_back(kValues[i / 81]);
  }
  const std::array<RoutineInput, 3> inputs = {
      {{in[0].data(), 1}, {in[1].data(), 1}, {in[2].data(), 1}}};
  for (size_t pair = 0; pair < 2 * kRoutines.size() * kRoutines.size(); ++pair) {
    const Routine inner = kRoutines[pair / 2 % kRoutines.size()].routine;
    const Routine outer = kRoutines[pair / 2 / kRoutines.size()].routine;
    const bool isSecond = pair % 2 == 1;
    const MapRoutine chain = findChain({inner, outer, isSecond}, dataTypeOf<T>);
    if (chain == nullptr) continue;
    std::vector<T> apart(kCount);
    std::vector<T> together(kCount);
    findMap(inner, dataTypeOf<T>)(inputs.data(), apart.data(), kCount);
    applyMap(findMap(outer, dataTypeOf<T>), isSecond ? in[2].data() : apart.data(),
             isSecond ? apart.data() : in[2].data(), apart.data(), kCount);
    chain(inputs.data(), together.data(), kCount);
    CAPTURE(infoOf(inner).name, infoOf(outer).name, isSecond);
    CHECK(std::ranges::equal(apart, together, [](T a, T b) {
      return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
    }));
  }
}

template <class T>
void checkFlushedChain() {
  const MapRoutine chain =
      findChain({Routine::Mul, Routine::Add, false, Routine::FlushDenormal}, dataTypeOf<T>);
  if (chain == nullptr) return;
  const T least = std::numeric_limits<T>::min();
  const std::array<T, 3> a = {least, least, 3};
  const std::array<T, 3> b = {0.5, 0.5, 2};
  const std::array<T, 3> c = {0, least, -1};
  const std::array<RoutineInput, 3> inputs = {{{a.data(), 1}, {b.data(), 1}, {c.data(), 1}}};
  std::array<T, 3> results{};
  chain(inputs.data(), results.data(), 3);
  CHECK(results == std::array<T, 3>{0, least * T{1.5}, 5});
}

}  // namespace

TEST_CASE("a chain of two routines gives the bits that they give apart") {
  const EachInstructionSet set;
  checkChains<float>();
  checkChains<double>();
  checkFlushedChain<float>();
  checkFlushedChain<double>();
}

}  // namespace tapeless::kernels
