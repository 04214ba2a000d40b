#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tapeless/core/errors.h"

namespace [[gnu::visibility("default")]] tapeless {

/// A variable's name. Copies of a graph share it, so their messages follow a later rename.
using SharedName = std::shared_ptr<std::string>;

/// The call of a builder that a node came from. Errors name this rather than the node's own op,
/// which the user may never have heard of.
struct Call {
  std::string builder;
  SharedName result;
  std::vector<SharedName> arguments;
  /// Such as "at model.cc:42", if the user gave the result no name. Files do not hold it.
  std::string place = {};

  /// The first few, each after `quote` and before it again.
  std::string listOfArguments(std::string_view quote) const;

  /// Puts "gather 'picked'" before the message, with the arguments if it does not name them all.
  void explain(Error& error) const;
};

}  // namespace tapeless
