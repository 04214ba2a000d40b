// Convolution and pooling. ONNX has the channels first, and our primitives have them last.

#include <algorithm>
#include <array>
#include <utility>

#include "ops/cnn/window.h"
#include "ops/indexing/rows.h"
#include "ops/shape/permute.h"
#include "serialization/onnx/quantized.h"

namespace tapeless::onnx {
namespace {

SDVariable imagesOf(V x) {
  return moveAxis(isFloating(x.dataType()) ? widened(x) : x.sd().castTo(x, DataType::DOUBLE), 1,
                  -1);
}

SDVariable likeInput(N n, V images) { return moveAxis(castLike(images, n[0]), -1, 1); }

/// [a, b, taps...] as [taps..., b, a].
SDVariable filtersOf(N n, V w) {
  List order = axesBetween(2, knownRank(w));
  order.insert(order.end(), {1, 0});
  const SDVariable filters = n.sd.permute(widened(w), order);
  if (n.hasAttribute("kernel_shape") &&
      !filters.getShape().take(knownRank(w) - 2).isCompatibleWith(n.integers("kernel_shape"))) {
    throw ShapeError("the kernel_shape is not that of ", w);
  }
  return filters;
}

int64_t groupsOf(N n) {
  const int64_t groups = n.integer("group", 1);
  if (groups < 1) throw ValueError("there cannot be ", groups, " groups");
  return groups;
}

SDVariable withBias(V images, V bias) {
  return bias.isNull() ? images : images + requireVector(widened(bias));
}

/// The images whose convolution by `window` has the shape of `x`, with `extra` more along each
/// axis.
SDVariable spreadOut(N n, V x, V w, const Window& window, const List& extra) {
  std::vector<SDInteger> sizes = {n.sd.sizeAt(x, 0)};
  for (const int64_t axis : axesBetween(0, window.rank())) {
    sizes.emplace_back(window.inputSize(axis, n.sd.sizeAt(x, axis + 1), n.sd.sizeAt(w, axis)) +
                       extra[axis]);
  }
  sizes.emplace_back(n.sd.sizeAt(w, -2) * groupsOf(n));
  return convolveTransposed(x, w, Sizes(sizes).toVariable(x.graph()), window, groupsOf(n));
}

SDVariable convTranspose(N n) {
  const int64_t rank = knownRank(n[0]) - 2;
  const Window window = windowOf(n, rank);
  const SDVariable x = imagesOf(n[0]);
  const SDVariable w = filtersOf(n, n[1]);
  const List extra = n.integers("output_padding", List(rank, 0));
  const List wanted = n.integers("output_shape", List());
  if (std::ssize(extra) != rank || (!wanted.empty() && std::ssize(wanted) < rank)) {
    throw RankError("the output_padding and output_shape need an entry for each of ", rank,
                    " axes");
  }
  const bool isGiven = window.mode == Window::kGiven && wanted.empty();
  const auto isWithin = [](int64_t more, int64_t stride) { return more >= 0 && more < stride; };
  if (isGiven && std::ranges::equal(extra, window.strides, isWithin)) {
    return likeInput(n, withBias(spreadOut(n, x, w, window, extra), n.inputOrNull(2)));
  }

  SDVariable y = spreadOut(n, x, w, {window.strides, window.dilations, List(2 * rank)}, List(rank));
  for (const int64_t axis : axesBetween(0, rank)) {
    const SDVariable whole = n.sd.sizeAt(y, axis + 1);
    SDVariable size = window.inputSize(axis, n.sd.sizeAt(x, axis + 1), n.sd.sizeAt(w, axis));
    if (isGiven) size += extra[axis];
    if (!wanted.empty()) size = n.sd.constant(wanted[wanted.size() - rank + axis]);
    const SDVariable excess = n.sd.scalarMax(whole + extra[axis] - size, 0);
    const SDVariable cut = isGiven ? n.sd.constant(window.padding[axis])
                                   : (excess + (window.mode == Window::kSame ? 0 : 1)) / 2;
    y = padAxis(y, axis + 1, 0 - cut, size + cut - whole, "constant", numberLike(y, 0));
  }
  return likeInput(n, withBias(y, n.inputOrNull(2)));
}

struct Pool {
  explicit Pool(N n)
      : taps(n.integers("kernel_shape")),
        declared(windowOf(n, std::ssize(taps))),
        window(declared) {
    requireTaps(taps, window);
    checkRank(n[0], window.rank() + 2);
    images = imagesOf(n[0]);
    if (!n.flag("ceil_mode") || window.mode != Window::kGiven) return;
    // Rounding up adds a window at the end, unless that would start in the padding.
    for (const int64_t axis : axesBetween(0, window.rank())) {
      int64_t& after = window.padding[window.rank() + axis];
      after = std::min(after + window.strides[axis] - 1, (taps[axis] - 1) * window.dilations[axis]);
    }
  }

  List taps;
  Window declared;
  Window window;
  SDVariable images;
};

SDVariable averagePool(N n) {
  const Pool pool(n);
  const bool countsPadding = n.flag("count_include_pad");
  if (!countsPadding || pool.window.padding == pool.declared.padding) {
    return likeInput(n, meanPool(pool.images, pool.taps, pool.window, countsPadding));
  }
  // The declared padding counts, and that from rounding up does not.
  const int64_t rank = pool.window.rank();
  Window rest = pool.window;
  SDVariable x = pool.images;
  for (const int64_t axis : axesBetween(0, rank)) {
    const int64_t after = std::min(pool.declared.padding[rank + axis], rest.padding[rank + axis]);
    x = padAxis(x, axis + 1, n.sd.constant(std::exchange(rest.padding[axis], 0)),
                n.sd.constant(after), "constant", numberLike(x, 0));
    rest.padding[rank + axis] -= after;
  }
  return likeInput(n, meanPool(x, pool.taps, rest, false));
}

SDVariable lpPool(N n) {
  const Pool pool(n);
  const SDVariable patches = patchesOf(pool.images, pool.taps, pool.window);
  return likeInput(n, dropAxes(lpNorm(patches, n.integer("p", 2), {-2}), {-2}));
}

Vars maxPoolOf(N n) {
  const Pool pool(n);
  const bool isColumnMajor = n.flag("storage_order");
  const SDVariable maxima = maxPool(pool.images, pool.taps, pool.window);
  if (!n.wants(1)) return {likeInput(n, maxima)};
  List order = axesBetween(0, pool.window.rank() + 2);
  if (isColumnMajor) std::reverse(order.begin() + 2, order.end());
  const SDVariable counted = reshapeLike(positionsBelow(n.sd.size(n[0])), permuteAxes(n[0], order));
  const SDVariable places = placesOfMaxima(
      pool.images, maxima, imagesOf(permuteAxes(counted, order)), pool.taps, pool.window);
  return {likeInput(n, maxima), moveAxis(n.sd.castTo(places, DataType::INT64), -1, 1)};
}

SDVariable maxUnpool(N n) {
  const Pool pool(n);
  std::vector<SDInteger> sizes = {n.sd.sizeAt(n[0], 0), n.sd.sizeAt(n[0], 1)};
  for (const int64_t axis : axesBetween(0, pool.window.rank())) {
    sizes.emplace_back(
        pool.window.inputSize(axis, n.sd.sizeAt(n[0], axis + 2), n.sd.constant(pool.taps[axis])));
  }
  const SDVariable zeros = n.sd.create(
      n.has(2) ? Sizes(requireShape(n[2], {sizes.size()})) : Sizes(sizes), n[0].dataType());
  return reshapeLike(n.sd.scatterUpdate(flattened(zeros), flattened(n[1]), flattened(n[0])), zeros);
}

SDVariable localResponseNormalization(N n) {
  const int64_t size = n.integer("size");
  requireTaps({size}, {{1}});
  const SDVariable x = asDouble(imagesOf(n[0]));  // It has room for the square of any float32.
  const SDVariable lines = insertAxes(asMatrix(square(x), knownRank(x) - 1), {2});
  const SDVariable near = patchesOf(lines, {size}, {{1}, {1}, {(size - 1) / 2, size / 2}});
  const SDVariable squares = reshapeLike(n.sd.sum(near, -2), x);
  const SDVariable base =
      n.real("bias", 1) + n.real("alpha", 1e-4) / static_cast<double>(size) * squares;
  return likeInput(n, x * pow(base, -n.real("beta", 0.75)));
}

/// Adds each block back to the pixels that it would have been taken from.
SDVariable col2Im(N n) {
  const List plane = n.constantList(1);
  const List taps = n.constantList(2);
  const Window window = windowOf(n, std::ssize(plane));
  const int64_t pixels = Shape(plane).size();
  // Their numbers must be exact as DOUBLE.
  if (pixels < 0 || pixels > int64_t{1} << 53) {
    throw ShapeError("the image cannot have the sizes ", plane);
  }
  const SDVariable numbered =
      n.sd.reshape(n.sd.range(0, pixels, 1, DataType::DOUBLE), Shape(plane).prepend(1).append(1));
  // What lies in the padding goes to a spare pixel.
  const SDVariable patches = patchesOf(numbered, taps, window, static_cast<double>(pixels));
  const SDVariable places = n.sd.castTo(
      flattened(n.sd.transpose(n.sd.reshape(patches, {-1, Shape(taps).size()}))), DataType::INT64);
  const SDVariable batch = n.sd.sizeAt(n[0], 0);
  const SDVariable channels = n.sd.sizeAt(n[0], 1) / Shape(taps).size();
  const SDVariable sums =
      scatterRows(Combine::Add, n.sd.create({batch, channels, pixels + 1}, n[0].dataType()), places,
                  n.sd.reshape(n[0], {batch, channels, n.sd.size(places)}), {{.axis = 2}});
  return n.sd.reshape(sliceAxis(sums, 2, 0, pixels), {batch, channels, n[1]});
}

}  // namespace

Window windowOf(N n, int64_t rank) {
  if (rank < 1 || rank > 3) throw RankError("windows of ", rank, " axes are not supported");
  Window window{n.integers("strides", List(rank, 1)), n.integers("dilations", List(rank, 1)),
                n.integers("pads", List(2 * rank, 0))};
  if (window.rank() != rank) throw RankError("there must be ", rank, " strides");
  window.validate();
  const std::string_view mode =
      n.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (mode != "NOTSET") std::ranges::fill(window.padding, 0);
  if (mode == "SAME_UPPER") window.mode = Window::kSame;
  if (mode == "SAME_LOWER") window.mode = Window::kSameLower;
  return window;
}

SDVariable convolutionOf(N n, V x, V w, V bias) {
  requireSameType(require(x, kFloating), w);
  const Window window = windowOf(n, knownRank(x) - 2);
  const SDVariable exact = convolutionOfDequantized(n, x, w);
  const SDVariable y = exact.isNull() ? convolve(imagesOf(x), filtersOf(n, w), window, groupsOf(n))
                                      : moveAxis(exact, 1, -1);
  return moveAxis(castLike(withBias(y, bias), x), -1, 1);
}

SDVariable byteConvolutionOf(N n, const OffsetBytes& x, const OffsetBytes& w) {
  const SDVariable sums =
      convolveBytes({moveAxis(x.codes, 1, -1), x.zero}, {filtersOf(n, w.codes), w.zero},
                    windowOf(n, knownRank(x.codes) - 2));
  return moveAxis(sums, -1, 1);
}

Lowerings windowLowerings() {
  constexpr std::string_view kUpTo3d = "1 to 3 spatial axes";
  static constexpr auto kTable = std::to_array<Lowering>({
      {"AveragePool", averagePool, kUpTo3d},
      {"Col2Im", col2Im, kUpTo3d},
      {"Conv", [](N n) { return convolutionOf(n, n[0], n[1], n.inputOrNull(2)); }, kUpTo3d},
      {"ConvTranspose", convTranspose, kUpTo3d},
      {"LRN", localResponseNormalization},
      {"LpPool", lpPool, kUpTo3d},
      {"MaxPool", maxPoolOf, kUpTo3d},
      {"MaxUnpool", maxUnpool, kUpTo3d},
  });
  return kTable;
}

}  // namespace tapeless::onnx
