#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/windows/winograd_transforms.h"

namespace tapeless::kernels {

inline constexpr int64_t kTileSide = WinogradTransforms::kOutputSide;
inline constexpr int64_t kSpectrumSide = WinogradTransforms::kSpectrumSide;
inline constexpr int64_t kFilterSide = WinogradTransforms::kFilterSide;
inline constexpr int64_t kTilePixels = kTileSide * kTileSide;
inline constexpr int64_t kFrequencies = kSpectrumSide * kSpectrumSide;
inline constexpr int64_t kFilterTaps = kFilterSide * kFilterSide;

template <class T>
using TileEntries = std::array<T*, kFrequencies>;

template <class T>
TileEntries<T> evenlySpaced(T* first, int64_t stride, int64_t count = kFrequencies) {
  TileEntries<T> entries;
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) entries[i] = first + i * stride;
  return entries;
}

/// How tiles lie on the inputs or on the outputs.
struct Tiling {
  int64_t height, width, channels;
  int64_t side, top, left;
  int64_t down, across;

  int64_t firstRowOf(int64_t tile) const { return tile / across % down * kTileSide - top; }
  int64_t firstColumnOf(int64_t tile) const { return tile % across * kTileSide - left; }
  /// The part of a tile of outputs that lies inside the image.
  int64_t rowsOf(int64_t tile) const { return std::min(side, height - firstRowOf(tile)); }
  int64_t columnsOf(int64_t tile) const { return std::min(side, width - firstColumnOf(tile)); }

  /// Asks for the part of a tile that the one to its left does not share. A tile's rows lie too far
  /// apart for the processor to foresee them.
  void prefetch(int64_t tile, const float* images) const {
    constexpr int64_t kLine = 16;
    const int64_t firstRow = firstRowOf(tile);
    const int64_t endColumn = std::min(firstColumnOf(tile) + side, width);
    const int64_t firstColumn = std::max<int64_t>(endColumn - kTileSide, 0);
    const float* image = images + tile / across / down * height * width * channels;
    for (int64_t row = std::max<int64_t>(firstRow, 0); row < std::min(firstRow + side, height);
         ++row) {
      for (int64_t at = firstColumn * channels; at < endColumn * channels; at += kLine) {
        __builtin_prefetch(image + row * width * channels + at, 0, 2);
      }
    }
  }

  /// Entries that fall outside the image point to `spare`.
  template <class T>
  TileEntries<T> entriesOf(int64_t tile, T* images, T* spare) const {
    const int64_t firstRow = firstRowOf(tile);
    const int64_t firstColumn = firstColumnOf(tile);
    T* image = images + tile / across / down * height * width * channels;
    TileEntries<T> entries;
    const int64_t inside = std::max<int64_t>(-firstColumn, 0);
    const int64_t beyond = std::min(side, width - firstColumn);
    entries.fill(spare);
    for (int64_t row = std::max<int64_t>(-firstRow, 0); row < std::min(side, height - firstRow);
         ++row) {
      const int64_t start = (firstRow + row) * width + firstColumn;
      for (int64_t column = inside; column < beyond; ++column) {
        entries[row * side + column] = image + (start + column) * channels;
      }
    }
    return entries;
  }
};

}  // namespace tapeless::kernels
