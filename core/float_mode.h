#pragma once

#include <cfenv>

namespace tapeless {

/// While one lives, this thread rounds to nearest, keeps denormals and traps on nothing, whatever
/// the host program has set. The host's mode is back afterwards.
class StandardFloatMode {
 public:
  StandardFloatMode();
  ~StandardFloatMode();
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  bool isChanged_;
  std::fenv_t host_;
};

}  // namespace tapeless
