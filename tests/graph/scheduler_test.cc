#include "tests/support/checks.h"
#include "training/session.h"

namespace tapeless {

TEST_CASE("the plan cache drops what was used longest ago, and stays within its size") {
  struct Entry {
    static size_t bytes() { return 30; }
  };
  PlanCache cache(100);
  int made = 0;
  const auto use = [&](int64_t key) {
    cache.get<Entry>({key}, [&] {
      ++made;
      return Entry{};
    });
  };
  for (const int64_t key : {1, 2, 3, 1, 4, 1, 3}) use(key);
  CHECK(made == 4);
  use(2);
  CHECK(made == 5);
  CHECK(cache.bytes() == 90);
}

TEST_CASE("a plan is made once for each shape, and outlives new nodes") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1});
  const SDVariable y = sd.sum(x);
  const PlanCache& cache = *Session::of(sd.graph()).cache;
  for (const int size : {3, 5, 3, 5}) {
    CHECK(y.eval({{x, NDArray::ones({size})}}).item() == size);
    sd.math().exp(y);
  }
  CHECK(cache.entryCount() == 3);  // The program, and two plans.
}

TEST_CASE("a shape that is fed is followed on every run") {
  const SameDiff sd = eachWayToRun();
  const SDVariable x = sd.var("x", NDArray::vectorOf({1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}));
  const SDVariable shape = sd.placeHolder("shape", DataType::INT32, {2});
  const SDVariable y = sd.max("y", sd.reshape("grid", x * 2, shape), 0).markAsLoss();
  CHECK(y.eval({{shape, NDArray::vectorOf({2, 3})}}) == NDArray::vectorOf({8.0F, 10.0F, 12.0F}));
  CHECK(y.eval({{shape, NDArray::vectorOf({-1, 2})}}) == NDArray::vectorOf({10.0F, 12.0F}));
  CHECK(sd.calculateGradients({{shape, NDArray::vectorOf({3, 2})}}, {x}).at(x) ==
        NDArray::of<float>({0, 0, 0, 0, 2, 2}));
  CHECK_ERROR(ShapeError, y.eval({{shape, NDArray::vectorOf({4, 2})}}), "reshape 'grid'",
              "6 elements");
}

}  // namespace tapeless
