#pragma once

#include <vector>

#include <tapeless/tapeless.h>

/// Small graphs that between them reach most families of ops. Each has the placeholder "x", the
/// variable "w" and the output "y".
namespace tapeless::fuzz {

std::vector<SameDiff> exportableGraphs();
std::vector<SameDiff> graphsBeyondOnnx();

}  // namespace tapeless::fuzz
