// Times the workloads by the method of timing.py, and prints a line of JSON for each.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "measuring.h"
#include "workloads.h"

namespace {

constexpr int kCheckedStep = 5;
constexpr int kRounds = 7;
constexpr double kRoundSeconds = 0.25;

nlohmann::ordered_json measure(const bench::Workload& workload) {
  const bench::MemoryWatch memory;
  const bench::Steps steps = workload.build();
  const double firstSeconds = bench::secondsOf(steps.run);
  const double firstLoss = steps.value();
  for (int step = 2; step <= kCheckedStep; ++step) steps.run();
  const double checkedLoss = steps.value();

  std::vector<double> rounds(kRounds);
  for (double& round : rounds) round = bench::secondsEach(steps.run, kRoundSeconds);
  std::ranges::sort(rounds);
  return {{"workload", workload.name},
          {"engine", "tapeless"},
          {"step_us", std::round(rounds[kRounds / 2] * 1e8) / 100},
          {"first_step_ms", std::round(firstSeconds * 1e5) / 100},
          {"peak_mb", std::round(memory.peakMegabytes() * 10) / 10},
          {"loss_1", firstLoss},
          {"loss_5", checkedLoss}};
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> known;
  for (const bench::Workload& workload : bench::workloads()) known.push_back(workload.name);

  CLI::App app("Times tapeless on the benchmark's workloads.");
  std::vector<std::string> chosen = known;
  bool list = false;
  app.add_option("workload", chosen, "By default, all of them")->check(CLI::IsMember(known));
  app.add_flag("--list", list, "Print the workloads' names");
  std::string model;
  app.add_option("--onnx", model, "Times NAME.onnx on the inputs in NAME.npz instead")
      ->type_name("NAME");
  app.add_flag_callback(
         "--bfloat16",
         [] {
           if (!bench::useBFloat16()) {
             throw CLI::ValidationError("this CPU has no bfloat16 instructions");
           }
         },
         "Multiply in bfloat16")
      ->excludes("--onnx");
  CLI11_PARSE(app, argc, argv);

  if (!model.empty()) {
    std::cout << measure(bench::importedModel(model)).dump() << '\n';
    return 0;
  }

  for (const std::string& name : chosen) {
    const auto workload = std::ranges::find(bench::workloads(), name, &bench::Workload::name);
    std::cout << (list ? name : measure(*workload).dump()) << '\n' << std::flush;
  }
}
