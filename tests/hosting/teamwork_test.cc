#include "kernels/threads/teamwork.h"

#include <array>
#include <chrono>
#include <thread>

#include "kernels/parallel.h"
#include "tests/support/checks.h"

namespace tapeless::kernels {
namespace {

using Time = Teamwork::Clock::duration;
using std::chrono::microseconds;

/// The mean of many imagined runs in µs, if one takes so long in each of the two ways.
double meanTime(Teamwork& teamwork, Time withWorkers, Time alone) {
  constexpr int kRuns = 20'000;
  Time total{};
  for (int run = 0; run < kRuns; ++run) {
    const Time allowed = teamwork.timeAlone();
    // The workers do the share of the run that is left at the deadline.
    const Time time = allowed >= alone
                          ? alone
                          : allowed + withWorkers * (alone - allowed).count() / alone.count();
    teamwork.finishRun(time);
    total += time;
  }
  return std::chrono::duration<double, std::micro>(total).count() / kRuns;
}

Teamwork aboutToTryAlone() {
  Teamwork teamwork;
  while (teamwork.timeAlone() == Time()) teamwork.finishRun(std::chrono::hours(1));
  return teamwork;
}

}  // namespace

TEST_CASE("repeated runs take the faster of the two ways, also when that changes") {
  Teamwork teamwork;
  CHECK(meanTime(teamwork, microseconds(470), microseconds(590)) < 475);
  CHECK(meanTime(teamwork, microseconds(810), microseconds(590)) < 600);
  CHECK(meanTime(teamwork, microseconds(470), microseconds(590)) < 475);
  CHECK(meanTime(teamwork, microseconds(100), microseconds(6400)) < 102);
}

TEST_CASE("a run that goes alone keeps all its tasks, and the next one is free again") {
  Teamwork teamwork = aboutToTryAlone();
  std::array<std::thread::id, 64> threads;
  {
    const Teamwork::Run run(teamwork);
    CHECK(Teamwork::isAloneOnThisThread());
    parallelFor(64, [&](int task) { threads[task] = std::this_thread::get_id(); });
  }
  for (const std::thread::id thread : threads) CHECK(thread == std::this_thread::get_id());
  CHECK_FALSE(Teamwork::isAloneOnThisThread());
}

TEST_CASE("a loop and a sum give the same bits with workers and without") {
  const SameDiff sd;
  const SDVariable start = sd.placeHolder(DataType::FLOAT, {333});
  const NDArray first = normalArray({333}, 1, DataType::FLOAT);
  const ScanResult swung = sd.scan({start}, {sd.var(normalArray({900, 333}, 2, DataType::FLOAT))},
                                   [](const Vars& x, const Vars& push) {
                                     const SDVariable next = sin(x[0] * 3) + push[0];
                                     return ScanResult{{next}, {next}};
                                   });
  Function function = sd.compile({start}, {swung.outputs[0], exp(swung.outputs[0]).sum()});
  const std::vector<NDArray> withWorkers = function.run({first});
  Teamwork teamwork = aboutToTryAlone();
  const Teamwork::Run run(teamwork);
  CHECK(function.run({first}) == withWorkers);
}

}  // namespace tapeless::kernels
