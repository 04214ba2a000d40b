#include "kernels/threads/worker.h"

#include <algorithm>
#include <chrono>
#include <csignal>

#include <hwy/cache_control.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tapeless::kernels {
namespace {

using SpinClock = std::chrono::steady_clock;

/// A worker spins for as long as its burst of work has lasted, within these bounds; a gap above the
/// longest spin ends a burst. So a lone short call wastes little, and a stream of calls keeps its
/// workers through its serial steps. A wake-up costs some 20 microseconds.
constexpr SpinClock::duration kShortestSpin = std::chrono::microseconds(100);
constexpr SpinClock::duration kLongestSpin = std::chrono::microseconds(500);

/// How long a caller spins for a task to end. If the worker has lost its core, the caller's going
/// to sleep gives it another.
constexpr SpinClock::duration kCallerSpin = std::chrono::microseconds(200);

/// Long tasks end further apart, and a core that has slept takes a while to reach its speed again.
/// So after one, both sides spin for a share of the time that it took.
SpinClock::duration spinAfter(SpinClock::duration task) {
  return std::min<SpinClock::duration>(task / 2, std::chrono::milliseconds(2));
}

/// Spins for a microsecond or two at most.
template <class Condition>
bool becomesTrueSoon(const Condition& condition) {
  constexpr int kPolls = 64;
  for (int poll = 0; poll < kPolls; ++poll) {
    if (condition()) return true;
    hwy::Pause();
  }
  return false;
}

// The standard library's `wait` spins and yields by rules of its own.
template <class T>
void sleepWhile(const std::atomic<T>& word, T value) {
  static_assert(sizeof(word) == sizeof(uint32_t));
  while (word.load() == value) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
}

template <class T>
void wakeSleeperOn(const std::atomic<T>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

/// A thread that starts while one lives takes no signal but for its own faults, which the host's
/// crash handler must still see.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP}) {
      sigdelset(&blocked, fault);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  sigset_t previous_{};
};

}  // namespace

Worker::Worker(const CoreSet& cores) {
  const BlockedSignals blocked;
  thread_ = std::thread([this] { serve(); });
  cores.applyTo(thread_.native_handle());
  pthread_setname_np(thread_.native_handle(), "tapeless");
}

Worker::~Worker() {
  state_ = State::Stopping;
  wake();
  thread_.join();
}

bool Worker::tryReserve() {
  return !isReserved_.load(std::memory_order_relaxed) &&
         !isReserved_.exchange(true, std::memory_order_acquire);
}

void Worker::offer(Job& job, int task) {
  job_ = &job;
  task_ = task;
  state_.store(State::Offered, std::memory_order_release);
}

void Worker::wake() {
  if (isAsleep_.load() != 0 && isAsleep_.exchange(0) != 0) wakeSleeperOn(isAsleep_);
}

void Worker::runUnclaimedOffer() {
  State state = state_.load(std::memory_order_relaxed);
  if (state == State::Offered && state_.compare_exchange_strong(state, State::Idle)) {
    job_->runFrom(task_);
  }
}

void Worker::release(SpinClock::time_point jobStart) {
  const auto isDone = [&] { return state_.load(std::memory_order_acquire) == State::Idle; };
  if (!becomesTrueSoon(isDone)) {
    const SpinClock::time_point now = SpinClock::now();
    const SpinClock::time_point end = now + std::max(kCallerSpin, spinAfter(now - jobStart));
    while (!becomesTrueSoon(isDone) && SpinClock::now() < end) {
    }
    State state = state_.load();
    if (state == State::Running && state_.compare_exchange_strong(state, State::Awaited)) {
      sleepWhile(state_, State::Awaited);
    }
  }
  isReserved_.store(false, std::memory_order_release);
}

void Worker::serve() {
  const auto isNeeded = [&] { return state_.load(std::memory_order_relaxed) != State::Idle; };
  SpinClock::time_point burstStart = SpinClock::now();
  SpinClock::time_point lastSeenIdle = burstStart;
  for (;;) {
    const SpinClock::time_point gapStart = SpinClock::now();
    const auto spinEnd =
        gapStart + std::max(std::clamp(gapStart - burstStart, kShortestSpin, kLongestSpin),
                            spinAfter(gapStart - lastSeenIdle));
    lastSeenIdle = gapStart;
    while (!becomesTrueSoon(isNeeded)) {
      if (lastSeenIdle = SpinClock::now(); lastSeenIdle >= spinEnd) {
        sleepUnlessNeeded();
        lastSeenIdle = SpinClock::now();
        if (lastSeenIdle - gapStart > kLongestSpin) burstStart = lastSeenIdle;
        break;
      }
      std::this_thread::yield();  // Whoever waits for this core has better use for it.
    }
    State state = State::Offered;
    if (state_.compare_exchange_strong(state, State::Running)) {
      job_->runFrom(task_);
      if (state_.exchange(State::Idle) == State::Awaited) wakeSleeperOn(state_);
    } else if (state == State::Stopping) {
      return;
    }
  }
}

void Worker::sleepUnlessNeeded() {
  // A caller writes the state and then reads this flag, so one of the two sees the other's write.
  isAsleep_ = 1;
  if (state_ != State::Idle) isAsleep_ = 0;
  sleepWhile(isAsleep_, uint32_t{1});
}

}  // namespace tapeless::kernels
