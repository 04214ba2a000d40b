#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <tapeless/tapeless.h>

namespace tapeless {

/// How often the steps ran that consist of just these `ops`.
inline int64_t callsOf(std::string_view ops, const Profile& profile) {
  int64_t calls = 0;
  for (const Profile::Row& row : profile.rows()) calls += row.ops == ops ? row.calls : 0;
  return calls;
}

/// That of one call.
inline Profile profileOf(Function& function, const std::vector<NDArray>& inputs) {
  const auto profile = std::make_shared<Profile>();
  function.setProfile(profile);
  function.run(inputs);
  function.setProfile(nullptr);
  return *profile;
}

}  // namespace tapeless
