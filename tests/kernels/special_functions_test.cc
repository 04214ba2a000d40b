// The special functions against mpmath, to the accuracy that their builders state.

#include <cmath>
#include <fstream>
#include <iomanip>
#include <map>

#include <catch2/catch_template_test_macros.hpp>

#include "instruction_set.h"
#include "routine_runs.h"
#include "tests/support/checks.h"

namespace tapeless::kernels {
namespace {

struct Special {
  std::string name;
  int order = 0;
  auto operator<=>(const Special&) const = default;

  template <class T>
  std::vector<T> at(const std::vector<T>& xs) const {
    const SameDiff sd;
    const SDVariable x = sd.var(NDArray::vectorOf(xs));
    const SDVariable y = name == "lgamma"         ? sd.math().lgamma(x)
                         : name == "erfinv"       ? sd.math().erfinv(x)
                         : name == "logNormalCdf" ? sd.math().logNormalCdf(x)
                                                  : sd.math().polygamma(order, x);
    return y.eval().toVector<T>();
  }

  double mostUlps(double x) const {
    if (name == "erfinv") return 4;
    if (name == "logNormalCdf" && x > 0) return 8 + 2 * x * x;
    return order > 0 ? 16 : 8;
  }
};

using Points = std::vector<std::pair<double, long double>>;

std::map<Special, Points> specialValuesTable() {
  std::ifstream file(TAPELESS_SOURCE_DIR "/tests/kernels/special_values.txt");
  file.ignore(1000, '\n');
  std::map<Special, Points> table;
  Special function;
  Points::value_type point;
  while (file >> function.name >> function.order >> point.first >> point.second) {
    table[function].push_back(point);
  }
  REQUIRE(file.eof());
  REQUIRE(table.size() == 10);
  return table;
}

}  // namespace

TEMPLATE_TEST_CASE("Special functions are accurate over their whole range", "[kernels][math]",
                   float, double) {
  using T = TestType;
  const EachInstructionSet instructionSet;
  for (auto [function, points] : specialValuesTable()) {
    std::erase_if(points,
                  [](const auto& point) { return static_cast<T>(point.first) != point.first; });
    std::vector<T> x;
    for (const auto& [at, truth] : points) x.push_back(static_cast<T>(at));
    const std::vector<T> results = function.at(x);
    for (size_t i = 0; i < x.size(); ++i) {
      const double error = static_cast<double>(ulps(results[i], points[i].second));
      if (error <= function.mostUlps(x[i])) continue;
      FAIL_CHECK(std::setprecision(17) << function.name << " " << function.order << " at " << x[i]
                                       << " is off by " << error << " ULP");
    }
  }
}

TEMPLATE_TEST_CASE("Special functions have SciPy's values at their poles and ends",
                   "[kernels][math]", float, double) {
  using T = TestType;
  using Limits = std::numeric_limits<T>;
  const EachInstructionSet instructionSet;
  const auto check = [](const Special& function, const std::vector<T>& x,
                        const std::vector<T>& expected) {
    const std::vector<T> results = function.at(x);
    CAPTURE(function.name, function.order, results);
    CHECK(std::ranges::equal(results, expected, identical));
  };
  const T inf = INFINITY;
  const std::vector<T> poles = {0, -T{0}, -1, -2, -1000, Limits::lowest(), inf, NAN};
  check({"lgamma"}, poles, {inf, inf, inf, inf, inf, inf, inf, NAN});
  check({"lgamma"}, {1, 2, Limits::max()}, {0, 0, inf});
  check({"polygamma", 0}, poles, {-inf, inf, NAN, NAN, NAN, NAN, inf, NAN});
  check({"polygamma", 0}, {-inf, Limits::denorm_min()}, {NAN, -inf});
  for (const int order : {1, 3, 5}) {
    check({"polygamma", order}, poles, {inf, inf, inf, inf, inf, inf, 0, NAN});
    check({"polygamma", order + 1}, poles, {-inf, -inf, -inf, -inf, -inf, -inf, -T{0}, NAN});
  }
  check({"erfinv"}, {-1, 1, 0, 1 + Limits::epsilon(), -inf, NAN}, {-inf, inf, 0, NAN, NAN, NAN});
  check({"logNormalCdf"}, {-inf, Limits::lowest(), inf, NAN}, {-inf, -inf, -T{0}, NAN});
}

}  // namespace tapeless::kernels
