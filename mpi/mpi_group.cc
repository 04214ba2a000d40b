#include "tapeless/mpi/mpi_group.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iostream>
#include <vector>

#include <unistd.h>

namespace tapeless {
namespace {

/// Keeps counts within an `int`, and MPI's own buffers small.
constexpr size_t kMostMessageBytes = size_t{32} << 20;

bool hasMpiEnded() {
  int hasEnded = 0;
  MPI_Finalized(&hasEnded);
  return hasEnded != 0;
}

/// What a rank is about to do. The ranks compare that first: MPI itself would wait for ever for a
/// call that one of them never makes.
class Intent {
 public:
  enum Kind : uint8_t { kSum, kBroadcast, kExit };

  /// Starts the comparison. Each number goes with its negative, so that one maximum gives both
  /// ends.
  void announce(MPI_Comm communicator, Kind kind, int64_t bytes, int64_t detail,
                MPI_Request& request) {
    ends_ = {kind, -kind, bytes, -bytes, detail, -detail};
    MPI_Iallreduce(MPI_IN_PLACE, ends_.data(), static_cast<int>(ends_.size()), MPI_INT64_T, MPI_MAX,
                   communicator, &request);
  }
  bool isShared() const {
    return ends_[0] == -ends_[1] && ends_[2] == -ends_[3] && ends_[4] == -ends_[5];
  }
  bool anyExits() const { return ends_[0] == kExit; }

 private:
  std::array<int64_t, 6> ends_{};
};

/// Tells the other ranks of every group that this one is done. MPI calls it as it ends.
int announceExit(MPI_Comm /*self*/, int /*key*/, void* attribute, void* /*state*/) {
  auto& communicators = *static_cast<std::vector<MPI_Comm>*>(attribute);
  std::vector<Intent> intents(communicators.size());
  std::vector<MPI_Request> requests(communicators.size());
  for (size_t i = 0; i < communicators.size(); ++i) {
    intents[i].announce(communicators[i], Intent::kExit, 0, 0, requests[i]);
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  for (MPI_Comm& communicator : communicators) MPI_Comm_free(&communicator);
  return MPI_SUCCESS;
}

MPI_Comm privateCopy(MPI_Comm communicator) {
  // Never freed, as MPI may end after static objects have.
  static std::vector<MPI_Comm>* const kCopies = [] {
    auto* copies = new std::vector<MPI_Comm>();
    int key = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, announceExit, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, copies);
    return copies;
  }();
  MPI_Comm& copy = kCopies->emplace_back();
  MPI_Comm_dup(communicator, &copy);
  MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
  return copy;
}

void startMpi() {
  int isStarted = 0;
  MPI_Initialized(&isStarted);
  if (isStarted != 0) return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  static const pid_t kRank = ::getpid();  // A forked child inherits the handler, but is no rank.
  const auto end = [] {
    if (::getpid() == kRank && !hasMpiEnded()) MPI_Finalize();
  };
  if (std::atexit(end) != 0) throw MemoryError("mpiGroup: cannot arrange for MPI to end");
}

class MpiGroup final : public ProcessGroup {
 public:
  explicit MpiGroup(MPI_Comm communicator) : communicator_(privateCopy(communicator)) {
    MPI_Comm_rank(communicator_, &rank_);
    MPI_Comm_size(communicator_, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void sum(const NDArray& values) override {
    const DataType dtype = values.dataType();
    if (dtype != DataType::FLOAT && dtype != DataType::DOUBLE) {
      throw TypeError("ranks cannot sum ", dtype);
    }
    inMessages(values, Intent::kSum, static_cast<int64_t>(dtype), [&](void* data, size_t bytes) {
      MPI_Allreduce(MPI_IN_PLACE, data, static_cast<int>(bytes / sizeOf(dtype)),
                    dtype == DataType::FLOAT ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, communicator_);
    });
  }

  void broadcast(const NDArray& values, int root) override {
    if (values.dataType() == DataType::UTF8) throw TypeError("ranks cannot broadcast text");
    if (root < 0 || root >= size_) throw IndexError("there is no rank ", root, " among ", size_);
    inMessages(values, Intent::kBroadcast, root, [&](void* data, size_t bytes) {
      MPI_Bcast(data, static_cast<int>(bytes), MPI_BYTE, root, communicator_);
    });
  }

  void abort(const std::string& reason) override {
    std::cerr << message("error on rank ", rank_, ": ", reason, "\n") << std::flush;
    MPI_Abort(communicator_, EXIT_FAILURE);
  }

 private:
  template <class Send>
  void inMessages(const NDArray& values, Intent::Kind kind, int64_t detail, const Send& send) {
    if (hasMpiEnded()) throw ValueError("the ranks cannot talk any more: MPI has ended");
    auto* data = static_cast<std::byte*>(values.mutableRawData());
    const size_t bytes = values.byteSize();
    Intent intent;
    MPI_Request request = MPI_REQUEST_NULL;
    intent.announce(communicator_, kind, static_cast<int64_t>(bytes), detail, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (intent.anyExits()) abort("another rank has exited while this one still has work");
    if (!intent.isShared()) {
      abort(
          "the ranks are out of step. Each must make the same calls, on the same number of "
          "batches");
    }
    for (size_t done = 0; done < bytes; done += kMostMessageBytes) {
      send(data + done, std::min(kMostMessageBytes, bytes - done));
    }
  }

  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace

std::shared_ptr<ProcessGroup> mpiGroup(MPI_Comm communicator) {
  if (hasMpiEnded()) throw ValueError("mpiGroup: MPI has ended");
  if (communicator == MPI_COMM_NULL) throw ValueError("mpiGroup: the communicator is null");
  startMpi();
  if (communicator != MPI_COMM_WORLD) return std::make_shared<MpiGroup>(communicator);
  static const auto kWorld = std::make_shared<MpiGroup>(communicator);
  return kWorld;
}

}  // namespace tapeless
