#include "graph/control/liveness.h"

#include <algorithm>
#include <iterator>

namespace tapeless {

Liveness::Id Liveness::intern(std::vector<Test> tests) {
  std::ranges::sort(tests);
  if (std::ranges::adjacent_find(tests, {}, &Test::predicate) != tests.end()) return kNever;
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
  if (both(first, second) == kNever) equivalents_[{choice, true}] = second;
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
  if (!oneImpliesOther && !areBranches) common.push_back(disjunction());
  return intern(std::move(common));
}

}  // namespace tapeless
