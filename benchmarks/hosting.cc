// Prints what the engine costs those around it: the share of a core that 30 short calls a second
// use, and the share of its speed that each of two processes keeps.

#include <chrono>
#include <cstdio>
#include <ctime>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <tapeless/tapeless.h>
#include <unistd.h>

#include "measuring.h"

namespace {

using namespace tapeless;

constexpr int kSeconds = 2;

/// Two dense layers, large enough that their products are split over threads.
struct Network {
  explicit Network(int64_t width)
      : x(sd.placeHolder(DataType::FLOAT, {64, width})),
        y(Dense(sd, "output", width, 10)(tanh(Dense(sd, "hidden", width, width)(x)))),
        input(NDArray::ones({64, width})) {}

  SameDiff sd;
  SDVariable x;
  SDVariable y;
  NDArray input;
};

double coresUsedByThirtyCallsASecond() {
  const Network network(128);
  Function function = network.sd.compile({network.x}, {network.y});
  function.run({network.input});
  const std::clock_t start = std::clock();
  const double seconds = bench::secondsOf([&] {
    for (int call = 0; call < 30 * kSeconds; ++call) {
      std::this_thread::sleep_for(std::chrono::duration<double>(1.0 / 30));
      function.run({network.input});
    }
  });
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / seconds;
}

double secondsOfTrainingStep(int64_t width) {
  const Network network(width);
  const Trainer trainer = network.sd.trainer(
      "sgd", {.updater = Sgd(1e-6), .losses = {network.sd.mean(square(network.y))}});
  const Feeds feeds = {{network.x, network.input}};
  trainer.step(feeds);
  return bench::secondsEach([&] { trainer.step(feeds); }, kSeconds);
}

/// The same in so many processes at once. They start afresh, since a forked child has one thread.
std::vector<double> secondsOfTrainingSteps(int64_t width, int processes) {
  const std::string command = message("/proc/", getpid(), "/exe ", width);
  std::vector<std::FILE*> outputs(processes);
  for (std::FILE*& output : outputs) {
    output = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
    if (output == nullptr) throw std::runtime_error("cannot start " + command);
  }
  std::vector<double> seconds(processes);
  for (int i = 0; i < processes; ++i) {
    const size_t count = std::fread(&seconds[i], sizeof(double), 1, outputs[i]);
    if (pclose(outputs[i]) != 0 || count != 1) throw std::runtime_error(command + " failed");
  }
  return seconds;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2) {
    const double seconds = secondsOfTrainingStep(std::stoll(argv[1]));
    return std::fwrite(&seconds, sizeof(double), 1, stdout) == 1 ? 0 : 1;
  }
  std::printf("30 short calls a second use %.1f%% of a core.\n\n",
              coresUsedByThirtyCallsASecond() * 100);
  std::puts("| width | µs a step, alone | speed kept by each of two processes |\n|--:|--:|--:|");
  for (const int width : {128, 1024}) {
    const double alone = secondsOfTrainingSteps(width, 1)[0];
    const std::vector<double> together = secondsOfTrainingSteps(width, 2);
    std::printf("| %d | %.0f | %.2f and %.2f |\n", width, alone * 1e6, alone / together[0],
                alone / together[1]);
  }
}
