#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>

namespace tapeless {

/// Takes bytes for any place in a file. Throws FileError if they cannot be written.
using PlacedSink = std::function<void(uint64_t offset, std::string_view bytes)>;

/// `writeFileAtomically`, for a format whose writer goes back to fill in what it has learnt.
void writePlacesAtomically(const std::filesystem::path& path,
                           const std::function<void(const PlacedSink&)>& write);

}  // namespace tapeless
