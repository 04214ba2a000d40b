#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/ops/harness/case_file.h"
#include "tests/ops/harness/entry.h"

namespace tapeless::testing {

/// How a case's inputs enter its graph.
enum class Leaves : uint8_t {
  Constants,
  Shaped,
  UnknownSizes,
  UnknownRank,
  Transposed,  ///< Through `transpose`, so that the op reads strided views.
  Parts,       ///< A complex input is joined from two floating ones, which can be differentiated.
};

/// "x", "y", "z", "input3" and so on.
std::string inputName(size_t i);

/// An entry, built for one case.
class CaseGraph {
 public:
  CaseGraph(const Entry& entry, const Case& source, Leaves leaves);

  /// Adds the gradients, for each floating input, of a weighted sum of `realOutputs`.
  /// The weights are inputs too, and are all 1 if the case gives its gradients.
  void addGradients();

  SameDiff sd;
  Feeds feeds;  ///< By name, so that they serve a loaded copy too.
  Vars inputs;
  Vars outputs;
  Vars floatingInputs;
  Vars realOutputs;  ///< Those that are weighted. Of a complex one, the stack of its parts.
  Vars weights;
  Vars gradients;

 private:
  SDVariable addInput(const std::string& name, const Case::Input& input);

  const Case& case_;
  Leaves leaves_;
};

}  // namespace tapeless::testing
