#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "tapeless/graph/contexts.h"

namespace tapeless {

/// (x, predicate) gives x as output 0 if the predicate is false, or as output 1 if it is true.
/// The other output is dead, as is every output of a node that has a dead input.
struct Switch {
  static constexpr std::string_view kName = "switch";
  static constexpr size_t kInputs = 2;

  static OpTraits traits() { return {OpTraits::Kind::Switch}; }
  static std::vector<TensorType> infer(const InferContext& c);
};

/// (x, y) gives the first that is alive, and a BOOL scalar that says whether that was y.
struct Merge {
  static constexpr std::string_view kName = "merge";
  static constexpr size_t kInputs = 2;

  static OpTraits traits() { return {OpTraits::Kind::Merge}; }
  static std::vector<TensorType> infer(const InferContext& c);
};

// `guardBranches` replaces those two with guards on nodes and the three ops below, which no file
// holds.

/// Whether each BOOL scalar input is as expected. Those after the first that is not may be unset.
struct AllOf {
  static constexpr std::string_view kName = "all_of";
  std::vector<int64_t> expected;

  void fields(FieldVisitor& v) { v("expected", expected); }
  static OpTraits traits() { return {OpTraits::Kind::AllOf}; }
  static TensorType infer(const InferContext& /*c*/) { return {DataType::BOOL, {}}; }
  Kernel bind(const BindContext& c) const;
};

/// (flag, x, y) gives x if the flag is true, else y. The other one may be unset.
struct Choose {
  static constexpr std::string_view kName = "choose";

  static OpTraits traits() { return {OpTraits::Kind::Choose}; }
  static TensorType infer(const InferContext& c);
  static Kernel bind(const BindContext& c);
};

/// Throws, if it is ever run, an error that was found while planning a branch.
struct Raise {
  static constexpr std::string_view kName = "raise";
  std::function<void()> throwError;

  static Raise copyOf(const Error& error);
  static OpTraits traits() { return {.canFail = true}; }
  static TensorType infer(const InferContext& /*c*/) { return {DataType::BOOL, {}}; }
  Kernel bind(const BindContext& c) const;
};

/// What fetching a value from a branch that was not taken throws.
ValueError deadValueError(const Value& value);

}  // namespace tapeless
