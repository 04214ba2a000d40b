#pragma once

#include <concepts>
#include <functional>

#include "tapeless/ops/sd_variable.h"

/// Control flow, as `SameDiff` offers it. Each body is called once, to build.
namespace [[gnu::visibility("default")]] tapeless {

/// Code that builds, and returns one variable or a list of them.
template <class... Arguments>
class Body {
 public:
  template <std::invocable<Arguments...> Code>
  Body(Code code)
      : code_([code = std::move(code)](Arguments... arguments) mutable {
          return Vars{code(arguments...)};
        }) {}

  Vars operator()(Arguments... arguments) const { return code_(arguments...); }

 private:
  std::function<Vars(Arguments...)> code_;
};

/// What a scan's body gives for one step, and what the scan gives: the last carries, and the
/// outputs of all steps stacked along a new axis 0.
struct ScanResult {
  Vars carry = {};
  Vars outputs = {};
};

struct ScanOptions {
  /// Whether to start at the last slice. Each output still lies where the slice of its step does.
  bool reverse = false;
};
using ScanBody = std::function<ScanResult(const Vars& carry, const Vars& item)>;
/// Gives a gradient for each input, from the inputs, the outputs and the outputs' gradients.
using GradientRule = Body<const Vars&, const Vars&, const Vars&>;

namespace control {

// These are the parts of builders: the caller makes the `BuilderCall`.

Vars ifCond(const SDVariable& condition, const Body<>& ifTrue, const Body<>& ifFalse);
/// The same for branches that are part of a builder, and not the user's code.
Vars choose(const SDVariable& condition, const Body<>& ifTrue, const Body<>& ifFalse);
Vars whileLoop(Graph& graph, const Vars& start, const Body<const Vars&>& condition,
               const Body<const Vars&>& body);
ScanResult scan(Graph& graph, const Vars& start, const Vars& inputs, const ScanBody& body,
                const ScanOptions& options = {});
Vars recompute(Graph& graph, const Vars& inputs, const Body<const Vars&>& body);
Vars customGradient(Graph& graph, const Vars& inputs, const Body<const Vars&>& body,
                    const GradientRule& rule);

}  // namespace control
}  // namespace tapeless
