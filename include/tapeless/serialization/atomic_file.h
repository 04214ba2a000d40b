#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace [[gnu::visibility("default")]] tapeless {

/// Takes the next bytes of a file. Throws FileError if they cannot be written.
using ByteSink = std::function<void(std::string_view bytes)>;

/// Replaces the file at `path` with what `write` produces. The bytes go to a temporary file beside
/// it, which is synced and then renamed, so the old file stays whole whatever happens before that.
/// A symbolic link is followed, also to a file that is new. The old file's permissions are kept,
/// and one that is read-only is refused.
void writeFileAtomically(const std::filesystem::path& path,
                         const std::function<void(const ByteSink&)>& write);

/// Throws the FileError that saving to `path` would begin with, and changes nothing. It is for
/// finding that out before long work.
void requireWritable(const std::filesystem::path& path);

/// Whether the file exists and its mode forbids writing. That is heeded for root too.
bool isWriteProtected(const std::filesystem::path& path);

}  // namespace tapeless
