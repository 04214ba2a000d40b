#pragma once

#include <string>

#include "graph/scheduler/schedule.h"

namespace tapeless {

/// The kernel of one step. An error says which of the user's calls it belongs to.
Kernel bindStep(const ProgramSchedule& schedule, const ProgramSchedule::Step& step,
                const KernelOptions& options);

/// What writes a step's input back from its result. It is empty unless the step is a copy that
/// takes each element of one run of memory once, as that of a transpose does.
std::function<void(const KernelArgs&)> undoingOf(const ProgramSchedule::Step& step);

/// Two steps with the same text give the same bytes from the same inputs.
std::string identityOf(const ProgramSchedule::Step& step, const KernelOptions& options);

}  // namespace tapeless
