#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace tapeless {

/// A file of numbers over time that TensorBoard opens. Its calls throw FileError.
class EventFile {
 public:
  /// Makes a new file in `folder`, and that too if it is missing. What older files there hold from
  /// `firstStep` on is hidden, as that part of the run is being done again.
  EventFile(const std::filesystem::path& folder, int64_t firstStep);

  void addScalars(int64_t step, const std::map<std::string, double>& values);
  /// Writes what has been added.
  void flush();

 private:
  void addEvent(int64_t step, const std::string& content);

  std::filesystem::path path_;
  std::string pending_;
};

}  // namespace tapeless
