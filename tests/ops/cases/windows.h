#pragma once

#include "tests/ops/harness/entry.h"

namespace tapeless::testing {

/// A config of SDCNN, from those of the case's arguments k, s, p, d, mode, format, groups and
/// countPadding that it gives. The first four have a number for each axis.
template <class Config>
Config windowOf(const Given& c) {
  using enum DataFormat;
  Config config;
  const auto read = [&](const char* name, std::initializer_list<int64_t*> fields) {
    for (size_t i = 0; c.has(name) && i < fields.size(); ++i) {
      *fields.begin()[i] = c.ints(name).at(i);
    }
  };
  if constexpr (requires { config.kD; }) {
    read("k", {&config.kD, &config.kH, &config.kW});
    read("s", {&config.sD, &config.sH, &config.sW});
    read("p", {&config.pD, &config.pH, &config.pW});
    read("d", {&config.dD, &config.dH, &config.dW});
  } else if constexpr (requires { config.kH; }) {
    read("k", {&config.kH, &config.kW});
    read("s", {&config.sH, &config.sW});
    read("p", {&config.pH, &config.pW});
    read("d", {&config.dH, &config.dW});
  } else {
    read("k", {&config.k});
    read("s", {&config.s});
    read("p", {&config.p});
    read("d", {&config.d});
  }
  config.paddingMode =
      c.choice<PaddingMode>("mode", {{"same", PaddingMode::SAME}, {"causal", PaddingMode::CAUSAL}});
  config.dataFormat = c.choice<DataFormat>("format", {{"NCW", NCW},
                                                      {"NWC", NWC},
                                                      {"NCHW", NCHW},
                                                      {"NHWC", NHWC},
                                                      {"NCDHW", NCDHW},
                                                      {"NDHWC", NDHWC}});
  if constexpr (requires { config.groups; }) {
    if (c.has("groups")) config.groups = c.integer("groups");
  } else {
    config.countPadding = c.has("countPadding");
  }
  return config;
}

}  // namespace tapeless::testing
