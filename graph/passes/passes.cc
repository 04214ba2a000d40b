#include "graph/passes/passes.h"

#include <array>

namespace tapeless {
namespace {

using Pass = Program (*)(Program);

constexpr std::array<Pass, 3> kWithoutSizes = {guardBranches, joinLoops, shareNodes};
/// Only once a loop is trimmed is it clear what can leave it, and that leaves more to trim.
constexpr std::array<Pass, 3> kWithSizes = {trimLoops, moveWorkOutOfLoops, trimLoops};

}  // namespace

Program normalize(Program program) {
  for (const Pass pass : kWithoutSizes) program = pass(std::move(program));
  return program;
}

Specialized optimize(const Program& program, std::span<const KnownInput> inputs) {
  Specialized result = specialize(program, inputs);
  if (result.firstOpenNode) return result;
  for (const Pass pass : kWithSizes) result.program = pass(std::move(result.program));
  return result;
}

}  // namespace tapeless
