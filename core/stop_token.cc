#include "tapeless/core/stop_token.h"

#include <chrono>
#include <limits>

#include "tapeless/core/errors.h"

namespace tapeless {

double steadySeconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

StopToken StopToken::afterSeconds(double timeout) {
  StopToken token;
  token.deadline_ = steadySeconds() + timeout;
  return token;
}

void StopToken::check() const {
  if (cancelled_->load()) throw CancelledError("the run was cancelled");
  if (deadline_ != std::numeric_limits<double>::infinity() && !(steadySeconds() < deadline_)) {
    throw CancelledError("the run passed its deadline");
  }
}

}  // namespace tapeless
