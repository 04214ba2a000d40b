#pragma once

#include <filesystem>
#include <span>
#include <string_view>

namespace tapeless {

struct TraceSpan {
  std::string_view name;
  std::string_view detail;
  double start;  ///< In seconds.
  double seconds;
};

/// Writes the JSON that Perfetto and chrome://tracing open. Throws FileError if that fails.
void writeChromeTrace(std::span<const TraceSpan> spans, const std::filesystem::path& path);

}  // namespace tapeless
