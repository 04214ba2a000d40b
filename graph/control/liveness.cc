#include "graph/control/liveness.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tapeless {

void Liveness::dropImpliedDisjunctions(std::vector<Test>& all) const {
  if (disjunctions_.empty()) return;
  const std::vector<Test> given = all;
  const auto holds = [&](Id side) { return std::ranges::includes(given, tests(side)); };
  std::erase_if(all, [&](const Test& test) {
    const auto sides = disjunctions_.find(test);
    return sides != disjunctions_.end() && std::ranges::any_of(sides->second, holds);
  });
}

Liveness::Id Liveness::intern(std::vector<Test> tests) {
  std::ranges::sort(tests);
  if (std::ranges::adjacent_find(tests, {}, &Test::predicate) != tests.end()) return kNever;
  dropImpliedDisjunctions(tests);
  conjunctions_.resize(ids_.size() + 1);  // First, so that a failed allocation leaves no gap.
  const auto entry = ids_.emplace(std::move(tests), static_cast<Id>(ids_.size())).first;
  conjunctions_[entry->second] = &entry->first;
  return entry->second;
}

Liveness::Id Liveness::when(ValueId predicate, bool expected) {
  const auto known = equivalents_.find({predicate, expected});
  return known != equivalents_.end() ? known->second : intern({{predicate, expected}});
}

void Liveness::noteChoice(ValueId choice, Id first, Id second) {
  equivalents_[{choice, false}] = first;
  equivalents_[{choice, true}] =
      both(first, second) == kNever ? second : both(second, intern({{choice, true}}));
}

Liveness::Id Liveness::both(Id a, Id b) {
  if (a == kNever || b == kNever) return kNever;
  if (a == b || b == kAlways) return a;
  if (a == kAlways) return b;
  std::vector<Test> all;
  std::ranges::set_union(tests(a), tests(b), std::back_inserter(all));
  return intern(std::move(all));
}

Liveness::Id Liveness::either(Id a, Id b, const std::function<Test()>& disjunction) {
  if (a == kNever || b == kNever) return a == kNever ? b : a;
  std::vector<Test> common;
  std::vector<Test> differing;
  std::ranges::set_intersection(tests(a), tests(b), std::back_inserter(common));
  std::ranges::set_symmetric_difference(tests(a), tests(b), std::back_inserter(differing));
  const bool oneImpliesOther = common == tests(a) || common == tests(b);
  const bool areBranches =
      differing.size() == 2 && differing[0].predicate == differing[1].predicate;
  if (!oneImpliesOther && !areBranches) disjunctions_[common.emplace_back(disjunction())] = {a, b};
  return intern(std::move(common));
}

}  // namespace tapeless
