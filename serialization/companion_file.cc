#include "serialization/companion_file.h"

#include <algorithm>
#include <system_error>

#include "tapeless/core/errors.h"

namespace tapeless {

std::filesystem::path companionFile(const std::filesystem::path& owner, const std::string& name) {
  namespace fs = std::filesystem;
  const fs::path relative = fs::path(name).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      name.find('\0') != std::string::npos) {
    throw FileError("'", name, "' must lie in the model's folder");
  }
  std::error_code failure;
  const fs::path folder = fs::canonical(fs::absolute(owner, failure).parent_path(), failure);
  fs::path file = fs::canonical(folder / relative, failure);
  if (!fs::is_regular_file(file, failure)) {
    throw FileError("'", name, "' is missing, or is not a regular file");
  }
  const auto holdsFile = [&](const fs::path& place) {
    return !place.empty() && std::ranges::mismatch(place, file).in1 == place.end();
  };
  if (!holdsFile(folder) && !holdsFile(fs::canonical(owner, failure).parent_path())) {
    throw FileError("'", name, "' lies behind a symbolic link that leaves the model's folder");
  }
  return file;
}

}  // namespace tapeless
