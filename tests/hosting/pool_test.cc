#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <fstream>
#include <functional>
#include <latch>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <pthread.h>
#include <unistd.h>

#include "kernels/threads/thread_pool.h"

namespace tapeless::kernels {
namespace {

using Task = std::function<void(int)>;

ThreadPool poolOf(int threads) { return {CoreSet::ofThisThread(), threads}; }

void runOn(ThreadPool& pool, int tasks, const Task& body) {
  const auto call = [](const void* erased, int task) { (*static_cast<const Task*>(erased))(task); };
  pool.run(tasks, call, &body);
}

/// The thread that ran each task.
std::vector<pid_t> threadsOf(ThreadPool& pool, int tasks, const Task& body) {
  std::vector<pid_t> threads(tasks);
  runOn(pool, tasks, [&](int task) {
    threads[task] = gettid();
    body(task);
  });
  return threads;
}

/// The same, but the tasks wait for each other, so that the caller can take none over.
std::vector<pid_t> threadsOfMeeting(ThreadPool& pool, int tasks, const Task& body = [](int) {}) {
  std::latch meeting(tasks);
  return threadsOf(pool, tasks, [&](int task) {
    meeting.arrive_and_wait();
    body(task);
  });
}

/// Gives up after a minute or more.
bool fallsAsleep(pid_t thread) {
  for (int attempt = 0; attempt < 60'000; ++attempt) {
    std::string stat;
    std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), stat);
    if (stat.find(") S ") != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

bool isBlocked(int signal) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, signal) == 1;
}

/// While one lives, a worker is held in a signal handler, as if it had lost its core.
class HeldWorker {
 public:
  explicit HeldWorker(pid_t worker) : previous_(std::signal(SIGSYS, hold)) {
    tgkill(getpid(), worker, SIGSYS);
    while (!isHeld) std::this_thread::yield();
  }
  ~HeldWorker() {
    isHeld = false;
    std::signal(SIGSYS, previous_);
  }

 private:
  static void hold(int /*signal*/) {
    isHeld = true;
    while (isHeld) {
    }
  }

  static inline std::atomic<bool> isHeld = false;
  void (*previous_)(int);
};

/// While one lives, a new thread asks for a stack that no machine can give.
class NoNewThreads {
 public:
  NoNewThreads() {
    pthread_getattr_default_np(&previous_);
    pthread_attr_t huge;
    pthread_attr_init(&huge);
    pthread_attr_setstacksize(&huge, size_t{1} << 60);
    pthread_setattr_default_np(&huge);
    pthread_attr_destroy(&huge);
  }
  ~NoNewThreads() {
    pthread_setattr_default_np(&previous_);
    pthread_attr_destroy(&previous_);
  }

 private:
  pthread_attr_t previous_{};
};

}  // namespace

TEST_CASE("idle workers sleep, and wake for the tasks that they had before", "[races]") {
  ThreadPool pool = poolOf(4);
  const std::vector<pid_t> threads = threadsOfMeeting(pool, 4);
  CHECK(threads[0] == gettid());
  CHECK(std::set(threads.begin(), threads.end()).size() == 4);
  CHECK(threadsOfMeeting(pool, 4) == threads);
  for (int task = 1; task < 4; ++task) CHECK(fallsAsleep(threads[task]));
  CHECK(threadsOfMeeting(pool, 4) == threads);
  CHECK(threadsOfMeeting(pool, 2) == std::vector{threads[0], threads[1]});
}

TEST_CASE("a caller sleeps through a long task, and wakes at its end", "[races]") {
  ThreadPool pool = poolOf(2);
  const pid_t caller = gettid();
  std::atomic<bool> isCallerDone = false;
  bool hasSlept = false;
  threadsOfMeeting(pool, 2, [&](int task) {
    if (task == 0) isCallerDone = true;
    while (!isCallerDone) std::this_thread::yield();
    if (task == 1) hasSlept = fallsAsleep(caller);
  });
  CHECK(hasSlept);
}

TEST_CASE("the caller runs the task of a worker that gets no core") {
  ThreadPool pool = poolOf(2);
  const std::vector<pid_t> threads = threadsOfMeeting(pool, 2);
  {
    const HeldWorker held(threads[1]);
    CHECK(threadsOf(pool, 2, [](int) {}) == std::vector(2, gettid()));
  }
  CHECK(threadsOfMeeting(pool, 2) == threads);
}

TEST_CASE("a pool that cannot start a thread goes on with those that it has") {
  ThreadPool empty = poolOf(4);
  ThreadPool small = poolOf(4);
  const std::vector<pid_t> two = threadsOfMeeting(small, 2);
  const NoNewThreads limit;
  CHECK(threadsOf(empty, 4, [](int) {}) == std::vector(4, gettid()));

  // The caller is busy until the worker has done all the other tasks.
  std::latch others(3);
  const auto body = [&](int task) { task == 0 ? others.wait() : others.count_down(); };
  CHECK(threadsOf(small, 4, body) == std::vector{two[0], two[1], two[1], two[1]});
}

TEST_CASE("callers get different workers, but no more than the pool may have", "[races]") {
  ThreadPool pool = poolOf(3);
  std::vector<pid_t> second;
  std::vector<pid_t> third;
  const std::vector<pid_t> first = threadsOfMeeting(pool, 2, [&](int outer) {
    if (outer != 0) return;
    second = threadsOfMeeting(pool, 2, [&](int inner) {
      if (inner == 0) third = threadsOf(pool, 2, [](int) {});
    });
  });
  CHECK(first[1] != second[1]);
  CHECK(third == std::vector(2, gettid()));
}

TEST_CASE("workers take none of the host's signals, but for their own faults") {
  ThreadPool pool = poolOf(2);
  std::vector<std::vector<bool>> blocked(2);
  threadsOfMeeting(pool, 2, [&](int task) {
    blocked[task] = {isBlocked(SIGINT), isBlocked(SIGTERM), isBlocked(SIGCHLD), isBlocked(SIGSEGV)};
  });
  CHECK(blocked[0] == std::vector{false, false, false, false});
  CHECK(blocked[1] == std::vector{true, true, true, false});
}

TEST_CASE("tasks round to nearest, even if the thread that started the workers does not") {
  ThreadPool pool = poolOf(2);
  std::vector<int> modes(2);
  std::fesetround(FE_UPWARD);
  threadsOfMeeting(pool, 2, [&](int task) { modes[task] = std::fegetround(); });
  const int hostMode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(modes == std::vector(2, FE_TONEAREST));
  CHECK(hostMode == FE_UPWARD);
}

TEST_CASE("many callers share a pool, with tasks that nest and throw", "[races]") {
  ThreadPool pool = poolOf(4);
  const auto isRight = [&](int tasks) {
    std::vector<int> runs(tasks * 2);
    try {
      runOn(pool, tasks, [&](int outer) {
        std::this_thread::yield();  // Lets workers in, where there are few cores.
        runOn(pool, 2, [&](int inner) { ++runs[outer * 2 + inner]; });
        if (outer >= 2) throw std::out_of_range(std::to_string(outer));
      });
    } catch (const std::out_of_range& error) {
      return error.what() == std::string("2") && runs == std::vector(tasks * 2, 1);
    }
    return tasks == 2 && runs == std::vector(4, 1);
  };
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> callers;
  for (int tasks = 2; tasks <= 5; ++tasks) {
    callers.emplace_back([&, tasks] {
      for (int run = 0; run < 200; ++run) wrong += isRight(tasks) ? 0 : 1;
    });
  }
  callers.clear();
  CHECK(wrong == 0);
}

}  // namespace tapeless::kernels
