// Winograd's method needs 36 multiplications for a tile of 16 outputs, where the direct one needs
// 144. Summed over the channels, each of the 36 is a matrix product over a block of tiles.
//
// It spreads the rounding error of a large value, or a NaN, over its whole tile. `WinogradBounds`
// finds where that would show, and there the tiles are done directly.

#include <algorithm>
#include <array>
#include <numbers>
#include <numeric>
#include <span>

#include "kernels/matmul/product.h"
#include "kernels/parallel.h"
#include "kernels/shared_units.h"
#include "kernels/task_sums.h"
#include "kernels/windows/convolution.h"
#include "kernels/windows/winograd_bounds.h"
#include "kernels/windows/winograd_tiling.h"

namespace tapeless::kernels {
namespace {

// Each factor of the products, and their result, is a series of planes: the frequencies and these.
constexpr int64_t kPeakPlane = kFrequencies;
constexpr int64_t kFloorPlane = kPeakPlane + 1;
constexpr int64_t kPlanes = kFloorPlane + 1;

template <class T>
struct Planes {
  T* first;
  int64_t stride;

  T* operator[](int64_t plane) const { return first + plane * stride; }
  TileEntries<T> spectrumAt(int64_t offset) const { return evenlySpaced(first + offset, stride); }
  std::array<T*, 2> measuresAt(int64_t offset) const {
    return {(*this)[kPeakPlane] + offset, (*this)[kFloorPlane] + offset};
  }
  Planes<const T> reading() const { return {first, stride}; }
};

/// The distance between two planes: an odd number of cache lines, so that they do not compete for
/// the same places in the cache.
int64_t planeOf(int64_t size) {
  constexpr int64_t kLine = kAlignment / sizeof(float);
  return (ceilDiv(size, kLine) | 1) * kLine;
}

class WinogradConvolution {
 public:
  WinogradConvolution(const Convolution& c, const KernelOptions& options)
      : channels_(c.windows.channels), filters_(c.filters) {
    const WindowAxis& rows = c.windows.axes[1];
    const WindowAxis& columns = c.windows.axes[2];
    const int64_t down = ceilDiv(rows.output, kTileSide);
    const int64_t across = ceilDiv(columns.output, kTileSide);
    inputs_ = {rows.input,   columns.input,   channels_, kSpectrumSide,
               rows.padding, columns.padding, down,      across};
    outputs_ = {rows.output, columns.output, filters_, kTileSide, 0, 0, down, across};
    tiles_ = c.windows.images * down * across;
    tasks_ = static_cast<int>(
        std::min<int64_t>(taskCountOfProducts(c.multiplications() / 4, options.threads), tiles_));

    // A block should stay in the cache, but also pay for reading the filters' spectra.
    constexpr int64_t kCachedFloats = int64_t{56} * 1024;
    constexpr int64_t kGranule = 12;
    const int64_t least = c.result == Convolution::Result::Output ? 3 : 5;
    const int64_t fitting = kCachedFloats / kFrequencies / (channels_ + filters_) / kGranule;
    block_ = std::min(
        {ceilDiv(tiles_, tasks_), (fitting >= 2 ? fitting : least) * kGranule, kLargestBlock});
    inputPlane_ = planeOf(std::max(block_, kDirectTiles * kTileSide) * channels_);
    outputPlane_ = planeOf(std::max(block_, kDirectTiles) * filters_);
  }

  /// Whether the tiles are many enough, and full enough, to beat the direct way.
  bool pays(const Convolution& c) const {
    const int64_t leastTiles = c.filtersAreWeights ? 16 : 64;
    return tiles_ >= leastTiles && 2 * c.outputPixels() >= tiles_ * kTilePixels;
  }

  Kernel output() const {
    const auto packedSize = static_cast<int64_t>(product_.packedBytes(channels_, filters_) / 4);
    const int64_t filterPlane = planeOf(packedSize);
    // The taps themselves follow the planes. The transform treats every number alike, so it can
    // work on taps that are packed already.
    const auto pack = [=, *this](const KernelArgs& args) {
      const Planes<float> planes{args.out<float>(), filterPlane};
      for (int64_t tap = 0; tap < kFilterTaps; ++tap) {
        product_.pack(timesFilters(1), args.in<float>(0) + tap * channels_ * filters_,
                      planes[kPlanes + tap]);
      }
      const auto taps = evenlySpaced<const float>(planes[kPlanes], filterPlane, kFilterTaps);
      transforms_.fromFilter(taps.data(), planes.spectrumAt(0).data(), packedSize);
      bounds_.ofFilter(taps.data(), planes.measuresAt(0).data(), packedSize);
    };
    const auto run = [=, *this](const KernelArgs& args) {
      // No block is longer than `block_`, and each task has equally many.
      const auto blocks = static_cast<int>(roundUp(ceilDiv(tiles_, block_), tasks_));
      SharedUnits units(blocks, tasks_);
      parallelFor(tasks_, [&](int task) {
        const Block block = blockAt(args, args.scratch + task * blockBytes());
        const Planes<const float> filters{args.in<float>(2), filterPlane};
        units.take(task, [&](int64_t unit) {
          forEachBlock({tiles_, static_cast<int>(unit), blocks}, [&](Tiles tiles) {
            const size_t even = putEvenFirst(tiles, filters, block);
            outputBySpectra(tiles.first(even), filters, block, args.out<float>());
            outputDirectly(tiles.subspan(even), filters, block, args.out<float>());
          });
        });
      });
    };
    Kernel::Preparation packing = product_.packingOf(1, timesFilters(1));
    packing.name += " Winograd";
    packing.bytes = (kPlanes + kFilterTaps) * filterPlane * sizeof(float);
    packing.run = pack;
    packing.undo = [filterPlane, tapSize = channels_ * filters_,
                    unpackTap = packing.undo](const KernelArgs& args) {
      for (int64_t tap = 0; tap < kFilterTaps; ++tap) {
        void* const from = static_cast<float*>(args.inputs[0]) + (kPlanes + tap) * filterPlane;
        void* const to = args.out<float>() + tap * tapSize;
        unpackTap({&from, &to});
      }
    };
    Kernel kernel{.run = run, .scratchBytes = blockBytes() * tasks_};
    kernel.pack(std::move(packing));
    return kernel;
  }

  Kernel filterGradient() const {
    const int64_t tapSize = channels_ * filters_;
    const int64_t sumPlane = planeOf(tapSize);
    const TaskSums terms(DataType::FLOAT, kFilterTaps * tapSize, tasks_);
    // The sums of the planes, and then those of some terms' magnitudes.
    const size_t sumBytes = (kPlanes + kFilterTaps) * sumPlane * sizeof(float);
    const size_t taskBytes = sumBytes + blockBytes();
    const auto run = [=, *this](const KernelArgs& args) {
      parallelFor(tasks_, [&](int task) {
        std::byte* scratch = args.scratch + terms.scratchBytes() + task * taskBytes;
        const Planes<float> sums{reinterpret_cast<float*>(scratch), sumPlane};
        const Block block = blockAt(args, scratch + sumBytes);
        auto* term = reinterpret_cast<float*>(terms.termOf(task, args));
        const float* dy = args.in<float>(1);
        const TaskRange range(tiles_, task, tasks_);
        forEachBlock(range, [&](Tiles tiles) {
          sumSpectra(tiles, dy, block, sums, tiles[0] > range.begin);
        });
        if (termsOutweighPeaks(range, dy, block, sums)) {
          transforms_.toFilter(sums.reading().spectrumAt(0).data(),
                               evenlySpaced(term, tapSize, kFilterTaps).data(), tapSize);
          return;
        }
        std::fill_n(term, kFilterTaps * tapSize, 0.0F);
        forEachBlock(range, [&](Tiles tiles) { sumDirectly(tiles, dy, block, term); });
      });
      terms.finish(args);
    };
    return {.run = run, .scratchBytes = terms.scratchBytes() + taskBytes * tasks_};
  }

 private:
  static constexpr int64_t kLargestBlock = 60;
  /// So many tiles are done directly at a time. Their patches take the place of the spectra.
  static constexpr int64_t kDirectTiles = 3;
  static constexpr int64_t kDirectPixels = kDirectTiles * kTilePixels;
  using Tiles = std::span<int64_t>;

  /// The images, and a task's scratch memory.
  struct Block {
    const float* images;
    Planes<float> inputs;  ///< Each is [tile, channel].
    Planes<float> outputs;
    float* zeros;
    float* discarded;
    void* rest;
  };

  int64_t spareSize() const { return planeOf(std::max(channels_, filters_)); }

  size_t blockBytes() const {
    return (kPlanes * (inputPlane_ + outputPlane_) + 2 * spareSize()) * sizeof(float) +
           product_.mostScratchBytes;
  }

  Block blockAt(const KernelArgs& args, std::byte* scratch) const {
    const Planes<float> inputs{reinterpret_cast<float*>(scratch), inputPlane_};
    const Planes<float> outputs{inputs[kPlanes], outputPlane_};
    float* zeros = outputs[kPlanes];
    std::fill_n(zeros, spareSize(), 0.0F);
    return {args.in<float>(0),      inputs, outputs, zeros, zeros + spareSize(),
            zeros + 2 * spareSize()};
  }

  template <class Visit>
  void forEachBlock(const TaskRange& range, const Visit& visit) const {
    std::array<int64_t, kLargestBlock> numbers;
    for (int64_t first = range.begin; first < range.end; first += block_) {
      const Tiles tiles(numbers.data(), std::min(block_, range.end - first));
      std::iota(tiles.begin(), tiles.end(), first);
      visit(tiles);
    }
  }

  TileEntries<const float> inputsOf(int64_t tile, const Block& block) const {
    return inputs_.entriesOf<const float>(tile, block.images, block.zeros);
  }

  /// [rows, channels] by packed [channels, filters].
  ProductShape timesFilters(int64_t rows) const {
    return {DataType::FLOAT, rows, filters_, channels_, channels_, 1,
            filters_,        1,    filters_, false,     channels_};
  }

  /// The transpose of [rows, columns] by [rows, filters].
  ProductShape timesOutputs(int64_t rows, int64_t columns, bool accumulates) const {
    return {DataType::FLOAT, columns,  filters_, rows,     1,
            columns,         filters_, 1,        filters_, accumulates};
  }

  void multiplyPlanes(const ProductShape& shape, int64_t begin, int64_t end, const Block& block,
                      Planes<const float> factors, Planes<float> results) const {
    for (int64_t plane = begin; plane < end; ++plane) {
      product_.multiply(shape, block.inputs[plane], factors[plane], results[plane], block.rest);
    }
  }

  /// Copies what output `pixel` of a tile sees to `patch`, and gives the end of that.
  float* gatherPatch(const TileEntries<const float>& inputs, int64_t pixel, float* patch) const {
    const auto* window = &inputs[pixel / kTileSide * kSpectrumSide + pixel % kTileSide];
    for (int64_t tap = 0; tap < kFilterTaps; ++tap) {
      const float* seen = window[tap / kFilterSide * kSpectrumSide + tap % kFilterSide];
      patch = std::copy_n(seen, channels_, patch);
    }
    return patch;
  }

  /// For a few tiles at a time, gathers the patch of each output pixel in `block.inputs`, and calls
  /// `visit` with where those pixels lie in `outputs`.
  template <class T, class Visit>
  void forEachPatches(Tiles tiles, const Block& block, T* outputs, const Visit& visit) const {
    std::array<T*, kDirectPixels> pixels;
    for (int64_t first = 0; first < std::ssize(tiles); first += kDirectTiles) {
      size_t count = 0;
      float* patch = block.inputs.first;
      for (const int64_t tile :
           tiles.subspan(first, std::min(kDirectTiles, std::ssize(tiles) - first))) {
        const TileEntries<const float> inputs = inputsOf(tile, block);
        const TileEntries<T> places = outputs_.entriesOf<T>(tile, outputs, nullptr);
        for (int64_t i = 0; i < kTilePixels; ++i) {
          if (places[i] == nullptr) continue;
          pixels[count++] = places[i];
          patch = gatherPatch(inputs, i, patch);
        }
      }
      visit(std::span(pixels.data(), count));
    }
  }

  // The output

  /// Moves to the front the tiles for which the bounds hold, and counts them.
  size_t putEvenFirst(Tiles tiles, Planes<const float> filters, const Block& block) const {
    for (int64_t i = 0; i < std::ssize(tiles); ++i) {
      bounds_.ofInput(inputsOf(tiles[i], block).data(), outputs_.rowsOf(tiles[i]),
                      outputs_.columnsOf(tiles[i]), block.inputs.measuresAt(i * channels_).data(),
                      channels_);
    }
    multiplyPlanes(timesFilters(std::ssize(tiles)), kPeakPlane, kPlanes, block, filters,
                   block.outputs);
    size_t even = 0;
    for (int64_t i = 0; i < std::ssize(tiles); ++i) {
      const auto [peaks, floors] = block.outputs.measuresAt(i * filters_);
      if (bounds_.holdsForFloors(peaks, floors, filters_)) std::swap(tiles[even++], tiles[i]);
    }
    return even;
  }

  void outputBySpectra(Tiles tiles, Planes<const float> filters, const Block& block,
                       float* outputs) const {
    if (tiles.empty()) return;
    for (int64_t i = 0; i < std::ssize(tiles); ++i) {
      outputs_.prefetch(tiles[i], outputs);
      transforms_.fromInput(inputsOf(tiles[i], block).data(),
                            block.inputs.spectrumAt(i * channels_).data(), channels_);
    }
    multiplyPlanes(timesFilters(std::ssize(tiles)), 0, kFrequencies, block, filters, block.outputs);
    for (int64_t i = 0; i < std::ssize(tiles); ++i) {
      if (tiles[i] + block_ < tiles_) inputs_.prefetch(tiles[i] + block_, block.images);
      transforms_.toOutput(block.outputs.reading().spectrumAt(i * filters_).data(),
                           outputs_.entriesOf(tiles[i], outputs, block.discarded).data(), filters_);
    }
  }

  void outputDirectly(Tiles tiles, Planes<const float> filters, const Block& block,
                      float* outputs) const {
    forEachPatches(tiles, block, outputs, [&](std::span<float*> pixels) {
      ProductShape s = timesFilters(std::ssize(pixels));
      s.aRow = kFilterTaps * channels_;
      for (int64_t tap = 0; tap < kFilterTaps; ++tap) {
        s.accumulates = tap > 0;
        product_.multiply(s, block.inputs.first + tap * channels_, filters[kPlanes + tap],
                          block.outputs.first, block.rest);
      }
      for (int64_t i = 0; i < s.m; ++i) {
        std::copy_n(block.outputs.first + i * filters_, filters_, pixels[i]);
      }
    });
  }

  // The filters' gradient

  void sumSpectra(Tiles tiles, const float* dy, const Block& block, Planes<float> sums,
                  bool accumulates) const {
    for (int64_t i = 0; i < std::ssize(tiles); ++i) {
      outputs_.prefetch(tiles[i], dy);
      const TileEntries<const float> tile = inputsOf(tiles[i], block);
      transforms_.fromInput(tile.data(), block.inputs.spectrumAt(i * channels_).data(), channels_);
      bounds_.peakOfInput(tile.data(), block.inputs.measuresAt(i * channels_).data(), channels_);
    }
    for (int64_t i = 0; i < std::ssize(tiles); ++i) {
      if (tiles[i] + block_ < tiles_) inputs_.prefetch(tiles[i] + block_, block.images);
      const auto tile = outputs_.entriesOf<const float>(tiles[i], dy, block.zeros);
      transforms_.fromOutput(tile.data(), block.outputs.spectrumAt(i * filters_).data(), filters_);
      bounds_.peakOfOutput(tile.data(), block.outputs.measuresAt(i * filters_).data(), filters_);
    }
    multiplyPlanes(timesOutputs(std::ssize(tiles), channels_, accumulates), 0, kFloorPlane, block,
                   block.outputs.reading(), sums);
  }

  /// Adds up the magnitudes of the terms at ever more pixels, which are spread over the tiles,
  /// until the bounds hold for every tap. A few in a hundred do for ordinary data.
  bool termsOutweighPeaks(const TaskRange& tiles, const float* dy, const Block& block,
                          Planes<float> sums) const {
    const int64_t pixels = (tiles.end - tiles.begin) * kTilePixels;
    const int64_t tapSize = channels_ * filters_;
    auto step = static_cast<int64_t>(static_cast<double>(pixels) / std::numbers::phi);
    while (std::gcd(step, pixels) != 1) ++step;  // So no pixel is taken twice.
    int64_t pixel = 0;
    int64_t tap = 0;
    for (int64_t taken = 0; taken < pixels / 8 && tap < kFilterTaps; taken += kDirectPixels) {
      const int64_t count = std::min(kDirectPixels, pixels - taken);
      float* patch = block.inputs.first;
      float* row = block.outputs.first;
      for (int64_t i = 0; i < count; ++i) {
        pixel = (pixel + step) % pixels;
        const int64_t tile = tiles.begin + pixel / kTilePixels;
        const auto gradients = outputs_.entriesOf<const float>(tile, dy, block.zeros);
        patch = gatherPatch(inputsOf(tile, block), pixel % kTilePixels, patch);
        row = std::copy_n(gradients[pixel % kTilePixels], filters_, row);
      }
      takeMagnitudes(block.inputs.first, patch);
      takeMagnitudes(block.outputs.first, row);
      product_.multiply(timesOutputs(count, kFilterTaps * channels_, taken > 0), block.inputs.first,
                        block.outputs.first, sums[kPlanes], block.rest);
      while (tap < kFilterTaps &&
             bounds_.holdsForTerms(sums[kPeakPlane], sums[kPlanes] + tap * tapSize, tapSize)) {
        ++tap;
      }
    }
    return tap == kFilterTaps;
  }

  void takeMagnitudes(float* begin, const float* end) const {
    applyMap(abs_, begin, begin, begin, end - begin);
  }

  void sumDirectly(Tiles tiles, const float* dy, const Block& block, float* total) const {
    forEachPatches(tiles, block, dy, [&](std::span<const float*> pixels) {
      float* row = block.outputs.first;
      for (const float* pixel : pixels) row = std::copy_n(pixel, filters_, row);
      product_.multiply(timesOutputs(std::ssize(pixels), kFilterTaps * channels_, true),
                        block.inputs.first, block.outputs.first, total, block.rest);
    });
  }

  WinogradTransforms transforms_ = WinogradTransforms::find();
  WinogradBounds bounds_ = WinogradBounds::find();
  MapRoutine abs_ = findMap(Routine::Abs, DataType::FLOAT);
  VectorProduct product_ = VectorProduct::find(DataType::FLOAT);
  int64_t channels_, filters_;
  Tiling inputs_{}, outputs_{};
  int64_t tiles_ = 0;
  int tasks_ = 1;
  int64_t block_ = 0;  ///< Tiles.
  int64_t inputPlane_ = 0, outputPlane_ = 0;
};

}  // namespace

Kernel convolveByWinograd(const Convolution& problem, const KernelOptions& options) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.taps == kFilterSide && axis.stride == 1 && axis.dilation == 1;
  };
  if (problem.mustBeDirect || problem.result == Convolution::Result::InputGradient ||
      problem.groups != 1 || !problem.windows.isFlat() || !suits(problem.windows.axes[1]) ||
      !suits(problem.windows.axes[2]) ||
      std::min(problem.windows.channels, problem.filters) < WinogradTransforms::kShortestRun) {
    return {};
  }
  const WinogradConvolution convolution(problem, options);
  if (!convolution.pays(problem)) return {};
  return problem.result == Convolution::Result::Output ? convolution.output()
                                                       : convolution.filterGradient();
}

}  // namespace tapeless::kernels
