#include "kernels/threads/teamwork.h"

#include <algorithm>
#include <exception>

namespace tapeless::kernels {
namespace {

/// The clock's epoch if this thread's run has workers.
thread_local Teamwork::Clock::time_point aloneUntil;

}  // namespace

Teamwork::Run::Run(Teamwork& teamwork)
    : teamwork_(teamwork), outerDeadline_(aloneUntil), exceptions_(std::uncaught_exceptions()) {
  const Clock::duration alone = teamwork.timeAlone();
  const bool isAlone = alone > Clock::duration::zero();
  if (isAlone || teamwork.needsTime()) start_ = Clock::now();
  if (isAlone) aloneUntil = start_ + alone;
}

Teamwork::Run::~Run() {
  aloneUntil = outerDeadline_;
  if (std::uncaught_exceptions() > exceptions_) return;  // It stopped early.
  teamwork_.finishRun(teamwork_.needsTime() ? Clock::now() - start_ : Clock::duration());
}

bool Teamwork::isAloneOnThisThread() {
  return aloneUntil != Clock::time_point() && Clock::now() < aloneUntil;
}

Teamwork::Clock::duration Teamwork::timeAlone() const {
  return isAlone_ == isInTrial() ? Clock::duration() : 2 * usual_;
}

void Teamwork::finishRun(Clock::duration time) {
  const int before = runsBeforeTrial_--;
  if (before > kSamples) return;
  if (before > 0) {
    usual_ = before == kSamples ? time : std::min(usual_, time);
    return;
  }
  // The first run of a trial has to move its data between the cores, and to wake the workers.
  tried_ = before == 0 ? time : std::min(tried_, time);
  const bool isHopeless = before < 0 && !isAlone_ && tried_ > usual_ + usual_ / 3;
  if (isHopeless || before == 1 - kSamples) endTrial();
}

void Teamwork::endTrial() {
  // A tie goes to the workers.
  const bool changes = isAlone_ ? tried_ <= usual_ : tried_ < usual_ - usual_ / 16;
  if (changes) {
    isAlone_ = !isAlone_;
    usual_ = tried_;
  }
  // A change may have come from a passing disturbance, so it is soon looked at again.
  pause_ = changes ? kShortestPause : std::min(4 * pause_, kLongestPause);
  runsBeforeTrial_ = pause_;
}

}  // namespace tapeless::kernels
