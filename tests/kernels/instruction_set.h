#pragma once

#include <cstdint>

#include <catch2/catch_message.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include "kernels/targets-inl.h"

namespace tapeless::kernels {

/// Declaring one repeats the rest of the test for each instruction set that is built and that
/// this CPU has. Kernels that are looked up while it lives use that set.
class EachInstructionSet {
 public:
  EachInstructionSet() { hwy::SetSupportedTargetsForTest(target_); }
  ~EachInstructionSet() { hwy::SetSupportedTargetsForTest(0); }
  EachInstructionSet(const EachInstructionSet&) = delete;
  EachInstructionSet& operator=(const EachInstructionSet&) = delete;

 private:
  static int64_t nextTarget() { return GENERATE(from_range(hwy::SupportedAndGeneratedTargets())); }

  int64_t target_ = nextTarget();
  Catch::ScopedMessage note_{
      Catch::MessageBuilder("INFO", CATCH_INTERNAL_LINEINFO, Catch::ResultWas::Info)
      << "instruction set " << hwy::TargetName(target_)};
};

}  // namespace tapeless::kernels
