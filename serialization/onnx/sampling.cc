// Ops that read images between their pixels.

#include <algorithm>
#include <array>

#include "serialization/onnx/node.h"
#include "tapeless/ops/control/control_flow.h"

namespace tapeless::onnx {
namespace {

/// The weight of a pixel at that distance, by Keys's cubic with the parameter `a`.
SDVariable cubicWeight(V distance, double a) {
  const SDVariable t = abs(distance);
  const SDVariable near = ((a + 2) * t - (a + 3)) * t * t + 1;
  const SDVariable far = a * (((t - 5) * t + 8) * t - 4);
  return t.sd().where(near, t.sd().where(numberLike(t, 0), far, t >= 2), t <= 1);
}

/// A pixel whose weight is 0 has no effect, even if it is not finite.
SDVariable weighted(V pixels, V weights) {
  const SDVariable counts =
      pixels.math().logicalOr(pixels.sd().neq(weights, 0), pixels.math().isFinite(pixels));
  return keptWhere(pixels, counts) * weights;
}

/// How one axis is resized. The numbers are DOUBLE scalars.
struct Stretch {
  int64_t axis;
  SDVariable from, to, scale;
  SDVariable cropBegin, cropEnd;
  SDVariable isCopied;  ///< BOOL: whether it stays as it is, whatever its scale.
};

class Resizer {
 public:
  explicit Resizer(N n)
      : n_(n),
        isOld_(n.opset < 11),
        mode_(n.choice("mode", {"nearest", "linear", "cubic"})),
        mapping_(isOld_ ? "asymmetric"
                        : n.choice("coordinate_transformation_mode",
                                   {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                    "align_corners", "asymmetric", "tf_crop_and_resize",
                                    "tf_half_pixel_for_nn"})),
        rounding_(
            n.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        policy_(n.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"})),
        cubic_(n.real("cubic_coeff_a", -0.75)),
        outside_(n.real("extrapolation_value", 0)),
        excludesOutside_(n.flag("exclude_outside")),
        isAntialiased_(n.flag("antialias")) {}

  SDVariable resize() const {
    if (mode_ != "nearest") require(n_[0], kFloating);
    SDVariable x = widened(n_[0]);
    SDVariable isInside;
    for (const Stretch& s : stretches()) {
      if (!crops()) {
        x = unlessUnchanged(x, s);
        continue;
      }
      const SDVariable places = sourcePlaces(s);
      const SDVariable within =
          alongAxisOf(n_.math.logicalAnd(places >= 0, places <= s.from - 1), x, s.axis);
      isInside = isInside.isNull() ? within : n_.math.logicalAnd(isInside, within);
      x = sampled(x, s);
    }
    return castLike(isInside.isNull() ? x : n_.sd.where(x, numberLike(x, outside_), isInside),
                    n_[0]);
  }

 private:
  bool crops() const { return mapping_ == "tf_crop_and_resize"; }
  bool hasSizes() const { return !isOld_ && n_.has(3) && n_[3].getShape().size() != 0; }

  std::vector<Stretch> stretches() const {
    const SDBase& sd = n_.sd;
    const List axes = n_.integers("axes", axesBetween(0, knownRank(n_[0])));
    const int64_t count = std::ssize(axes);
    const bool bySizes = hasSizes();
    const SDVariable given = bySizes ? n_[3] : scales();
    checkShape(given, {count});
    std::vector<Stretch> list;
    for (int64_t i = 0; i < count; ++i) {
      Stretch& s =
          list.emplace_back(Stretch{axes[i], asDouble(settled(sd.sizeAt(n_[0], axes[i])))});
      const SDVariable entry = asDouble(settled(entryOf(given, i)));
      s.scale =
          bySizes ? sd.where(entry / s.from, numberLike(entry, 1), sd.neq(entry, s.from)) : entry;
      // In float32, 10 times 0.7 is 7.
      s.to = bySizes ? entry : asDouble(floor(sd.castTo(s.from * entry, DataType::FLOAT)));
      s.cropBegin = crops() ? asDouble(entryOf(n_[1], i)) : SDVariable();
      s.cropEnd = crops() ? asDouble(entryOf(n_[1], count + i)) : SDVariable();
    }
    if (bySizes && policy_ != "stretch" && !list.empty()) keepAspectRatio(list);
    noteCopies(list);
    return list;
  }

  /// A scale a little above 1 may leave a size as it is. ONNX Runtime and PyTorch then agree on
  /// copying that axis if it is antialiased, and else on copying an image that keeps all its sizes.
  void noteCopies(std::vector<Stretch>& list) const {
    const SDVariable never = n_.sd.constant(false);
    SDVariable keepsAll = n_.sd.constant(mode_ != "cubic");
    for (const Stretch& s : list) keepsAll = n_.math.logicalAnd(keepsAll, n_.sd.eq(s.to, s.from));
    for (Stretch& s : list) {
      s.isCopied = crops() ? never : isAntialiased_ ? n_.sd.eq(s.to, s.from) : keepsAll;
    }
  }

  SDVariable scales() const {
    if (n_.hasAttribute("scales")) return n_.sd.constant(NDArray::vectorOf(n_.reals("scales")));
    return settled(n_[isOld_ ? 1 : 2]);
  }

  void keepAspectRatio(std::vector<Stretch>& list) const {
    SDVariable scale = list[0].scale;
    for (const Stretch& s : list) {
      scale = policy_ == "not_larger" ? n_.sd.min(scale, s.scale) : n_.sd.max(scale, s.scale);
    }
    for (Stretch& s : list) {
      s.scale = scale;
      s.to = floor(s.from * scale + 0.5);
    }
  }

  /// The batch and the channels are among the axes, and must cost nothing.
  SDVariable unlessUnchanged(V x, const Stretch& s) const {
    const SDVariable isSame = n_.sd.eq(s.scale, 1);
    if (const std::optional<double> known = uniformValue(isSame)) {
      return *known != 0 ? x : sampled(x, s);
    }
    return control::choose(isSame, [&] { return x; }, [&] { return sampled(x, s); })[0];
  }

  static SDVariable positionsOf(const Stretch& s) {
    return asDouble(positionsBelow(s.to.sd().castTo(s.to, DataType::INT64)));
  }

  /// Where in the input each position of the result lies.
  SDVariable roughPlaces(const Stretch& s) const {
    const SDVariable i = positionsOf(s);
    const auto unlessSingle = [&](V places, V single) {
      return n_.sd.where(places, single, s.to > 1);
    };
    const SDVariable zero = numberLike(i, 0);
    if (mapping_ == "asymmetric") return i / s.scale;
    if (mapping_ == "tf_half_pixel_for_nn") return (i + 0.5) / s.scale;
    if (mapping_ == "align_corners") return unlessSingle(i * (s.from - 1) / (s.to - 1), zero);
    if (crops()) {
      const SDVariable last = s.from - 1;
      const SDVariable along = unlessSingle(i * last / (s.to - 1), last / 2);
      return s.cropBegin * last + along * (s.cropEnd - s.cropBegin);
    }
    const SDVariable centred = (i + 0.5) / s.scale - 0.5;
    if (mapping_ == "pytorch_half_pixel") return unlessSingle(centred, zero);
    return mapping_ == "half_pixel" ? centred : centred + (s.from - s.to / s.scale) / 2;
  }

  /// A place counts as on a pixel, or as halfway between two, if only rounding has moved it away.
  /// PyTorch's scales are rounded to float32 on export, so for its mappings that counts too.
  SDVariable sourcePlaces(const Stretch& s) const {
    const SDVariable rough = roughPlaces(s);
    const bool isScaleRounded =
        !hasSizes() && (mapping_ == "asymmetric" || mapping_.ends_with("half_pixel"));
    const SDVariable slack = isScaleRounded ? (abs(rough) + 0.5) * 0x1.1p-24 : s.from * 0x1p-48;
    const SDVariable error = n_.sd.stopGradient(rough - round(2 * rough) / 2);
    return n_.sd.where(rough - error, rough, abs(error) <= slack);
  }

  SDVariable nearestTo(V places, const Stretch& s) const {
    if (isOld_) return n_.sd.where(ceil(places), floor(places), s.scale < 1);
    if (rounding_ == "floor") return floor(places);
    if (rounding_ == "ceil") return ceil(places);
    return rounding_ == "round_prefer_ceil" ? floor(places + 0.5) : ceil(places - 0.5);
  }

  SDVariable sampled(V x, const Stretch& s) const {
    const SDBase& sd = n_.sd;
    const int64_t axis = normalizeAxis(s.axis, knownRank(x));
    const auto pixelsAt = [&](V places) {
      const SDVariable clamped = sd.min(sd.scalarMax(places, 0), s.from - 1);
      return sd.gather(x, sd.castTo(clamped, DataType::INT64), axis);
    };
    const SDVariable places = sd.where(positionsOf(s), sourcePlaces(s), s.isCopied);
    if (mode_ == "nearest") return pixelsAt(nearestTo(places, s));

    // Against aliasing, the filter widens as much as the image shrinks.
    const SDVariable sharpness = isAntialiased_ ? sd.scalarMin(s.scale, 1) : numberLike(places, 1);
    const SDVariable reach = ceil((mode_ == "cubic" ? 2 : 1) / sharpness);
    const SDVariable offsets =
        sd.range(1 - reach, reach + 1, numberLike(reach, 1), DataType::DOUBLE);
    const SDVariable taps = insertAxes(offsets, {1}) + floor(places);
    const SDVariable distance = (taps - places) * sharpness;
    SDVariable weights =
        mode_ == "cubic" ? cubicWeight(distance, cubic_) : sd.scalarMax(1 - abs(distance), 0);
    if (excludesOutside_) {
      weights = keptWhere(weights, n_.math.logicalAnd(taps >= 0, taps < s.from));
    }
    weights = castLike(weights / sd.sum(weights, true, 0), x);
    const SDVariable aligned = insertAxes(weights, axesBetween(2, knownRank(x) - axis + 1));
    return sd.sum(weighted(pixelsAt(taps), aligned), axis);
  }

  N n_;
  bool isOld_;
  std::string_view mode_;
  std::string_view mapping_;
  std::string_view rounding_;
  std::string_view policy_;
  double cubic_;
  double outside_;
  bool excludesOutside_;
  bool isAntialiased_;
};

class GridSampler {
 public:
  explicit GridSampler(N n)
      : n_(n),
        mode_(n.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})),
        padding_(n.choice("padding_mode", {"zeros", "border", "reflection"})),
        alignsCorners_(n.flag("align_corners")),
        x_(widened(require(n[0], kFloating))),
        rank_(knownRank(x_) - 2) {
    if (rank_ < 1 || rank_ > 3) throw RankError("grids of ", rank_, " axes are not supported");
    checkShape(n[1], Shape(List(rank_ + 1, -1)).append(rank_));
  }

  SDVariable sample() const {
    const SDBase& sd = n_.sd;
    const auto size = [&](int64_t axis) { return sd.sizeAt(x_, axis); };
    // [batch, points, 1], times [batch, points, taps] for each axis in turn.
    const SDVariable grid = sd.reshape(
        castLike(n_[1], x_), {size(0), sizeOver(n_[1], axesBetween(1, rank_ + 1)), rank_});
    SDVariable places = sd.constant(int64_t{0});
    SDVariable weights = numberLike(x_, 1);
    for (const int64_t axis : axesBetween(0, rank_)) {
      const Taps taps = tapsAlong(sliceAxis(grid, 2, rank_ - 1 - axis, 1), size(axis + 2));
      const auto crossed = [&](V x) { return axis == 0 ? x : insertAxes(x, {-1}); };
      const auto added = [&](V x) { return insertAxes(x, axesBetween(2, axis + 2)); };
      places = crossed(places) * size(axis + 2) + added(taps.places);
      weights = crossed(weights) * added(taps.weights);
    }
    const SDVariable pixels =
        sd.reshape(x_, {size(0), size(1), sizeOver(x_, axesBetween(2, rank_ + 2))});
    const SDVariable picked =
        n_.math.takeAlongAxis(pixels, insertAxes(asMatrix(places, 1), {1}), 2);
    const SDVariable terms = sd.reshape(picked, {size(0), size(1), sizesAfter(places, 1)});
    const SDVariable sums =
        sd.sum(weighted(terms, insertAxes(weights, {1})), axesBetween(3, rank_ + 3));
    return castLike(sd.reshape(sums, {size(0), size(1), sliceAxis(sd.shape(n_[1]), 0, 1, rank_)}),
                    n_[0]);
  }

 private:
  struct Taps {
    SDVariable places, weights;
  };

  /// Brings places within an axis of `size`, as the padding says.
  SDVariable padded(SDVariable places, V size) const {
    if (padding_ == "reflection") {
      const double low = alignsCorners_ ? 0 : -0.5;
      const SDVariable span = n_.sd.scalarMax(alignsCorners_ ? size - 1 : size, 1);
      places = span - abs(n_.math.floorMod(places - low, 2 * span) - span) + low;
    }
    return n_.sd.clipByValue(places, numberLike(size, 0), size - 1);
  }

  /// Coordinates that read the same pixels, and do not overflow when they are scaled.
  SDVariable broughtNear(V coordinates) const {
    constexpr int kFar = 16;  // No tap from there reaches an image.
    constexpr int kPeriodOfReflections = 4;
    if (padding_ != "reflection") return n_.sd.clipByValue(coordinates, -kFar, kFar);
    const SDVariable period = numberLike(coordinates, kPeriodOfReflections);
    return n_.sd.where(n_.math.floorMod(coordinates, period), coordinates, abs(coordinates) > kFar);
  }

  Taps tapsAlong(V given, V count) const {
    const SDBase& sd = n_.sd;
    const SDVariable coordinates = broughtNear(given);
    const SDVariable size = castLike(count, x_);
    SDVariable place =
        alignsCorners_ ? (coordinates + 1) / 2 * (size - 1) : ((coordinates + 1) * size - 1) / 2;
    const bool isCubic = mode_.ends_with("cubic");
    if (!isCubic && padding_ != "zeros") place = padded(place, size);
    SDVariable taps = round(place);
    SDVariable weights = sd.where(taps, sd.onesLike(taps), n_.math.isNaN(taps));
    if (mode_ != "nearest") {
      const SDVariable offsets = sd.range(isCubic ? -1 : 0, isCubic ? 3 : 2, 1, x_.dataType());
      const SDVariable fraction = place - floor(place);
      taps = floor(place) + offsets;
      weights =
          isCubic ? cubicWeight(offsets - fraction, -0.75) : sd.concat(2, {1 - fraction, fraction});
    }
    const SDVariable isOutside = n_.math.logicalOr(taps < 0, taps >= size);
    if (padding_ == "zeros") weights = sd.where(numberLike(weights, 0), weights, isOutside);
    return {sd.castTo(padded(taps, size), DataType::INT64), weights};
  }

  N n_;
  std::string_view mode_;
  std::string_view padding_;
  bool alignsCorners_;
  SDVariable x_;
  int64_t rank_;
};

SDVariable affineGrid(N n) {
  const SDVariable theta = widened(n[0]);
  const int64_t rows = theta.getShape()[1];
  const int64_t rank = rows != Shape::kUnknown ? rows : n[1].getShape().size() - 2;
  if (rank != 2 && rank != 3) {
    throw ShapeError("the matrices ", n[0], " must be known to have 2 or 3 rows");
  }
  Vars lines;
  for (const int64_t axis : axesBetween(0, rank)) {
    const SDVariable count = entryOf(n[1], axis + 2);
    const SDVariable size = castLike(count, theta);
    const SDVariable i = castLike(positionsBelow(count), theta);
    lines.push_back(n.flag("align_corners") ? (2 * i + 1 - size) / n.sd.scalarMax(size - 1, 1)
                                            : (2 * i + 1) / size - 1);
  }
  Vars columns = n.math.meshgrid(false, lines);
  std::ranges::reverse(columns);
  columns.push_back(n.sd.onesLike(columns[0]));
  const SDVariable points = n.sd.reshape(n.sd.stack(-1, columns), {-1, rank + 1});
  const Sizes sizes = {n.sd.sizeAt(theta, 0), n.sd.shape(columns[0]), rank};
  return castLike(n.sd.reshape(n.sd.mmul(points, theta, false, true, false), sizes), n[0]);
}

SDVariable resize(N n) { return Resizer(n).resize(); }

}  // namespace

Lowerings samplingLowerings() {
  constexpr std::string_view kFloatsOnly = "integers only by `nearest`";
  static constexpr auto kTable = std::to_array<Lowering>({
      {"AffineGrid", affineGrid},
      {"GridSample", [](N n) { return GridSampler(n).sample(); }, "floats; 1 to 3 spatial axes"},
      {"Resize", resize, kFloatsOnly},
      {"Upsample", resize, kFloatsOnly},
  });
  return kTable;
}

}  // namespace tapeless::onnx
