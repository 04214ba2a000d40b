#pragma once

#include <cstdint>
#include <string>

namespace tapeless::fuzz {

/// `bytes` with one field changed, at any depth, and the lengths around it made right again.
/// Changing bytes alone would seldom get a large number past those. It needs no schema, and returns
/// what is no message as it is.
std::string withOneFieldChanged(const std::string& bytes, uint64_t seed);

}  // namespace tapeless::fuzz
