#pragma once

#include <filesystem>
#include <string>

namespace tapeless {

/// The regular file that `owner` refers to by `name`, a path from its own folder. With all links
/// followed, it must lie in or below that folder, or the one that `owner` itself leads to: a
/// download cache links both into one store. Throws FileError, which begins with the name.
std::filesystem::path companionFile(const std::filesystem::path& owner, const std::string& name);

}  // namespace tapeless
