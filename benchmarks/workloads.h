#pragma once

#include <functional>
#include <string>
#include <vector>

/// The workloads, built with the public API as a user would write them. The peers have the same
/// models, with the same numbers.
namespace bench {

struct Steps {
  /// One whole step. The first includes all compiling and planning.
  std::function<void()> run;
  /// The loss of the last step, or a digest of each of its results.
  std::function<std::vector<double>()> values;
  /// A table of where the time of some further steps goes.
  std::function<std::string()> profile;
  int warmUp = 0;  ///< Steps to run between the check and the timing.
};

struct Workload {
  std::string name;
  std::function<Steps()> build;
  /// For a workload that is written the natural way: the same work, rewritten to be fast.
  std::function<Steps()> byHand = {};
};

using Workloads = std::vector<Workload>;

Workloads networks();
Workloads convolutionalNetworks();
Workloads simulations();
Workloads science();
Workloads naturalForms();

/// Has the workloads that are built from now on multiply in bfloat16. False if the CPU cannot.
bool useBFloat16();

/// Inference with the model `stem`.onnx, on the inputs in `stem`.npz.
Workload importedModel(const std::string& stem);

}  // namespace bench
