// The calls of SameDiff that apply, join and edit models.

#include <algorithm>

#include "ops/composing/replacement.h"
#include "ops/composing/substitution.h"
#include "tapeless/api/same_diff.h"
#include "training/session.h"

namespace tapeless {
namespace {

/// Makes `copy` one call, so that it leaves nothing behind if it fails.
Vars copyAsCall(std::string_view builder, const Graph& from, Graph& to, const Bindings& bindings,
                const std::function<ValueIds(Substitution&)>& copy) {
  BuilderCall call(to, builder, {}, {});
  try {
    const ValueId firstNew = to.valueCount();
    Substitution substitution(from, to);
    for (const auto& [key, value] : bindings) {
      substitution.bind(key.resolve(from), {to, value.resolve(to)});
    }
    Vars results;
    for (const ValueId id : copy(substitution)) {
      const bool isOwn = id >= firstNew && to.isNamed(id);
      results.push_back(isOwn ? SDVariable(to, id) : call.finish(SDVariable(to, id)));
    }
    call.finish(Vars());
    return results;
  } catch (Error& error) {
    call.explain(error);
    throw;
  }
}

}  // namespace

Vars SameDiff::substitute(const Names& outputs, const Bindings& bindings) const {
  return copyAsCall("substitute", graph(), graph(), bindings,
                    [&](Substitution& each) { return each.apply(outputs.resolve(graph())); });
}

Vars SameDiff::include(Name scope, const SameDiff& other, const Names& outputs,
                       const Bindings& bindings) const {
  return copyAsCall("include", other.graph(), graph(), bindings, [&](Substitution& each) {
    return each.include(outputs.resolve(other.graph()), scope.text);
  });
}

void SameDiff::replace(const VarRef& old, const VarRef& next) const {
  const Vars both = {getVariable(old), getVariable(next)};
  const auto& trainers = Session::of(graph()).trainers;
  const bool isMarked = std::ranges::any_of(trainers, [&](const auto& trainer) {
    return std::ranges::count(trainer.second->state().losses, both[0].id()) > 0;
  });
  BuilderCall(graph(), "replace", {}, {both}).run([&] {
    replaceValue(both[0], both[1], isMarked);
    return Vars();
  });
  if (both[0].isSameAs(both[1])) return;
  for (const auto& [name, runner] : trainers) {
    redirectLoss(runner->configuredLosses(), both[0].id(), both[1].id());
  }
}

}  // namespace tapeless
