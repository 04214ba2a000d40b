#pragma once

#include <string>

#include "tapeless/ops/builder.h"

namespace [[gnu::visibility("default")]] tapeless {

/// While it lives, the new names of a graph start with "name/".
class NameScope : Builders {
 public:
  NameScope(Graph& graph, Name name);
  ~NameScope();
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;

 private:
  std::string outer_;
};

}  // namespace tapeless
