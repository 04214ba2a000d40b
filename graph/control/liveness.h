#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "tapeless/graph/value_id.h"

namespace tapeless {

/// The conditions under which values are alive, each a conjunction of tests on predicates.
/// Conditions that are the same test the same way have the same id.
class Liveness {
 public:
  using Id = int32_t;
  static constexpr Id kAlways = 0;
  static constexpr Id kNever = -1;

  struct Test {
    ValueId predicate;
    bool expected;
    auto operator<=>(const Test&) const = default;
  };

  Liveness() { intern({}); }

  Id when(ValueId predicate, bool expected);
  /// Notes that `choice` records which input a merge took, so that a switch on it, as in the
  /// merge's gradient, leads back into the same branches.
  void noteChoice(ValueId choice, Id first, Id second);
  Id both(Id a, Id b);
  /// Two branches of one switch rejoin. Anything else needs a new test, which `disjunction` gives.
  Id either(Id a, Id b, const std::function<Test()>& disjunction);
  /// Sorted by predicate. Not for `kNever`.
  const std::vector<Test>& tests(Id id) const { return *conjunctions_[id]; }

 private:
  void dropImpliedDisjunctions(std::vector<Test>& all) const;
  Id intern(std::vector<Test> tests);

  std::map<std::vector<Test>, Id> ids_;
  std::vector<const std::vector<Test>*> conjunctions_;
  std::map<Test, Id> equivalents_;
  std::map<Test, std::array<Id, 2>> disjunctions_;
};

}  // namespace tapeless
