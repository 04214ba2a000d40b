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
constexpr double kRoundSeconds = 0.15;

nlohmann::ordered_json measure(const std::string& name, const std::function<bench::Steps()>& build,
                               bool profiles) {
  const bench::MemoryWatch memory;
  const bench::Steps steps = build();
  const double firstSeconds = bench::secondsOf(steps.run);
  std::vector<double> checks = steps.values();
  for (int step = 2; step <= kCheckedStep; ++step) steps.run();
  std::ranges::copy(steps.values(), std::back_inserter(checks));
  for (int step = 0; step < steps.warmUp; ++step) steps.run();

  std::vector<double> rounds(kRounds);
  for (double& round : rounds) round = bench::secondsEach(steps.run, kRoundSeconds);
  std::ranges::sort(rounds);
  if (profiles) std::cerr << name << '\n' << steps.profile();
  return {{"workload", name},
          {"engine", "tapeless"},
          {"step_us", std::round(rounds[kRounds / 2] * 1e8) / 100},
          {"first_step_ms", std::round(firstSeconds * 1e5) / 100},
          {"peak_mb", std::round(memory.peakMegabytes() * 10) / 10},
          {"checks", checks}};
}

bench::Workloads allWorkloads() {
  bench::Workloads all;
  for (const auto family : {bench::networks, bench::convolutionalNetworks, bench::simulations,
                            bench::science, bench::naturalForms}) {
    std::ranges::move(family(), std::back_inserter(all));
  }
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Workloads workloads = allWorkloads();
  std::vector<std::string> known;
  for (const bench::Workload& workload : workloads) known.push_back(workload.name);

  CLI::App app("Times tapeless on the benchmark's workloads.");
  std::vector<std::string> chosen = known;
  bool list = false;
  app.add_option("workload", chosen, "By default, all of them")->check(CLI::IsMember(known));
  app.add_flag("--list", list, "Print the workloads' names");
  bool byHand = false;
  app.add_flag("--by-hand", byHand, "Where a workload has been rewritten by hand, time that");
  bool profiles = false;
  app.add_flag("--profile", profiles, "Also print where the time goes");
  std::string model;
  app.add_option("--onnx", model, "Times NAME.onnx on the inputs in NAME.npz instead")
      ->type_name("NAME")
      ->excludes("--profile");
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
    std::cout << measure(model, bench::importedModel(model).build, false).dump() << '\n';
    return 0;
  }

  for (const std::string& name : chosen) {
    const auto workload = std::ranges::find(workloads, name, &bench::Workload::name);
    const auto& build = byHand && workload->byHand ? workload->byHand : workload->build;
    std::cout << (list ? name : measure(name, build, profiles).dump()) << '\n' << std::flush;
  }
}
