// A program of its own, because it replaces `operator new` with one that fails on request.

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <new>

#include <catch2/generators/catch_generators.hpp>

#include "tests/support/checks.h"

namespace {

/// How many of this thread's allocations succeed before one fails. None does if it is negative.
thread_local int64_t allocationsLeft = -1;

bool failsNow() { return allocationsLeft >= 0 && allocationsLeft-- == 0; }

}  // namespace

void* operator new(size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}
// A sanitizer has its own of each form, so this one must be replaced too.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return failsNow() ? nullptr : std::malloc(std::max<size_t>(bytes, 1));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace tapeless {
namespace {

/// The loss is 16, and a step takes w from 2 to 1.
struct Model {
  Model() { sd.setTrainingConfig({.updater = Sgd(1.0 / 16, 0.5)}); }

  SameDiff sd;
  SDVariable x = sd.placeHolder("x", DataType::DOUBLE, {-1});
  SDVariable w = sd.var("w", NDArray::scalarOf(2.0));
  SDVariable loss = square(x * w).sum("loss").markAsLoss();
  Feeds feeds = {{x, NDArray::vectorOf({2.0})}};
};

/// Whether `action` throws if so many of its allocations succeed and the next one fails.
bool throwsAfter(int64_t successes, const std::function<void()>& action) {
  allocationsLeft = successes;
  try {
    action();
  } catch (const std::bad_alloc&) {
    return true;
  } catch (const Error&) {
    return true;
  }
  return false;
}

/// Has each allocation of `action` fail in turn. The model must be as good as new afterwards.
void failEachAllocation(const std::function<void(const Model&)>& action) {
  action(Model());  // What is made once for a process is not the subject.
  for (int64_t successes = 0;; ++successes) {
    CAPTURE(successes);
    const Model model;
    const bool hasThrown = throwsAfter(successes, [&] { action(model); });
    if (std::exchange(allocationsLeft, -1) >= 0) {
      REQUIRE((successes > 0 && !hasThrown));
      return;
    }
    if (!hasThrown) continue;
    REQUIRE(model.loss.eval(model.feeds).item() == 16);
    REQUIRE(reloaded(model.sd).outputSingle({{"x", model.feeds.at("x")}}, "loss").item() == 16);
    model.sd.trainer("default").step(model.feeds);
    REQUIRE(model.w.getArr().item() == 1);
    action(model);
  }
}

}  // namespace

TEST_CASE("a failed allocation while building leaves the graph usable") {
  failEachAllocation([](const Model& m) { m.sd.nn().softmax("y", m.x * 2); });
  failEachAllocation([](const Model& m) { m.sd.gradients(m.loss, {m.w}); });
  failEachAllocation([](const Model& m) {
    m.sd.ifCond(
        m.w > 0, [&] { return m.sd.vmap({m.x}, [&](const Vars& v) { return v[0] * m.w; }); },
        [&] { return Vars{m.x}; });
  });
}

TEST_CASE("a rename in which an allocation fails keeps the old name") {
  const std::string longName(40, 'n');
  failEachAllocation([&](const Model& m) {
    try {
      m.x.rename(longName);
    } catch (const std::bad_alloc&) {
      REQUIRE(m.sd.getVariable("x").isSameAs(m.x));
      throw;
    }
  });
}

TEST_CASE("a function that cannot refresh keeps all of its old weights") {
  const SameDiff sd;
  const SDVariable a = sd.var(NDArray::scalarOf(1.0));
  const SDVariable b = sd.var(NDArray::scalarOf(10.0));
  const SDVariable x = sd.placeHolder(DataType::DOUBLE, {});
  const SDVariable y = x * a + b;
  const bool needsNewPlans = GENERATE(false, true);
  for (int64_t successes = 0;; ++successes) {
    a.setArray(NDArray::scalarOf(1.0));
    b.convertToVariable().setArray(NDArray::scalarOf(10.0));
    Function function = sd.compile({x}, {y});
    a.setArray(NDArray::scalarOf(2.0));
    (needsNewPlans ? b.convertToConstant() : b).setArray(NDArray::scalarOf(20.0));
    const bool hasThrown = throwsAfter(successes, [&] { function.refresh(); });
    const bool hadEnough = std::exchange(allocationsLeft, -1) >= 0;
    REQUIRE(function.run({NDArray::scalarOf(1.0)})[0].item() == (hasThrown ? 11 : 22));
    if (hadEnough) break;
  }
}

TEST_CASE("a failed allocation while running leaves the graph usable") {
  failEachAllocation([](const Model& m) { m.sd.output(m.feeds, {m.loss}); });
  failEachAllocation([](const Model& m) { m.sd.calculateGradients(m.feeds, {m.w}); });
  failEachAllocation([](const Model& m) { m.sd.compile({m.x}, {m.loss}).run({m.feeds.at(m.x)}); });
}

TEST_CASE("a training step in which an allocation fails changes nothing") {
  failEachAllocation([](const Model& m) { m.sd.trainer("default").step(m.feeds); });
}

TEST_CASE("a failed allocation while saving or loading leaves the graph usable") {
  failEachAllocation([](const Model& m) { m.sd.dup(); });
}

TEST_CASE("an array that no machine could hold is a MemoryError, which leaves the graph usable") {
  const Model m;
  const SDVariable size = m.sd.placeHolder("size", DataType::INT64, {1});
  const SDVariable y = m.sd.cumsum(m.sd.fill(size, DataType::DOUBLE, 1)).max();
  constexpr int64_t kHuge = int64_t{1} << 50;
  CHECK_ERROR(MemoryError, m.sd.var("huge", DataType::DOUBLE, {kHuge}), "'huge'");
  CHECK_ERROR(MemoryError, y.eval({{size, NDArray::vectorOf({kHuge})}}), "");
  CHECK_FALSE(m.sd.hasVariable("huge"));
  CHECK(y.eval({{size, NDArray::vectorOf({int64_t{3}})}}).item() == 3);
}

}  // namespace tapeless
