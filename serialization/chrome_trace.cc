#include "serialization/chrome_trace.h"

#include <nlohmann/json.hpp>

#include "tapeless/serialization/atomic_file.h"

namespace tapeless {

void writeChromeTrace(std::span<const TraceSpan> spans, const std::filesystem::path& path) {
  nlohmann::json events = nlohmann::json::array();
  for (const TraceSpan& span : spans) {
    events.push_back({{"name", span.name},
                      {"ph", "X"},
                      {"ts", span.start * 1e6},
                      {"dur", span.seconds * 1e6},
                      {"pid", 0},
                      {"tid", 0},
                      {"args", {{"from", span.detail}}}});
  }
  const nlohmann::json trace = {{"traceEvents", std::move(events)}};
  writeFileAtomically(path, [&](const ByteSink& sink) { sink(trace.dump()); });
}

}  // namespace tapeless
