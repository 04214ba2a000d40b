#include "tests/support/checks.h"
#include "tests/support/profiles.h"

namespace tapeless {

TEST_CASE("a function's profile has a row for each step inside its nested loops") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::FLOAT, {4, 4});
  const auto repeat = [&](int times, const SDVariable& start, const auto& body) {
    return sd.whileLoop(
        {sd.constant(0), start}, [&](const Vars& v) { return v[0] < times; },
        [&](const Vars& v) { return Vars{v[0] + 1, body(v[1])}; })[1];
  };
  const SDVariable y = repeat(3, x, [&](const SDVariable& outer) {
    return repeat(5, outer, [&](const SDVariable& h) { return sd.mmul("inner", h, h); });
  });
  Function function = sd.compile({x}, {y});
  const auto profile = std::make_shared<Profile>();
  function.setProfile(profile);
  const double start = steadySeconds();
  for (int run = 0; run < 2; ++run) function.run({NDArray::zeros({4, 4})});
  const double taken = steadySeconds() - start;
  function.setProfile(nullptr);
  function.run({NDArray::zeros({4, 4})});

  CAPTURE(profile->table());
  CHECK(profile->runs() == 2);
  CHECK(callsOf("matmul", *profile) == 2 * 3 * 5);
  CHECK(profile->table().find("mmul 'inner'") != std::string::npos);
  CHECK(profile->seconds() <= taken);  // No time counts twice.
}

}  // namespace tapeless
