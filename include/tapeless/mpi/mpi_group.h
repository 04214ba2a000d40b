#pragma once

// Link tapeless::mpi for this header.

#include <memory>

#include <mpi.h>

#include "tapeless/training/process_group.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The ranks of `communicator`, for `distribute`. Every one of them must call it. A program that
/// was not started by `mpirun` is a group of one.
///
/// If MPI has not been started, this starts it, and ends it when the program exits. The group works
/// on a private copy of the communicator, which lasts until MPI ends. It ends the job with a
/// message, rather than wait for ever, if a rank exits early or the ranks make different calls.
std::shared_ptr<ProcessGroup> mpiGroup(MPI_Comm communicator = MPI_COMM_WORLD);

}  // namespace tapeless
