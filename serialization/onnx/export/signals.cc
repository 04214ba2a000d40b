// Fourier transforms. ONNX holds the parts of a complex number along a last axis.

#include <array>

#include "serialization/onnx/export/site.h"

namespace tapeless::onnx::writing {
namespace {

int64_t transformedAxis(S s) { return normalizeAxis(s.get<int64_t>("axis"), s.rank(0)); }

Wire pairsOf(W re, W im) {
  return op("Concat", {unsqueeze(re, {-1}), unsqueeze(im, {-1})}, {{"axis", -1}});
}

Wire partOf(W pairs, int64_t part) {
  return op("Gather", {pairs, pairs.emitter->integer(part)}, {{"axis", -1}});
}

Wire transformed(S s, W data, W length, bool isOneSided) {
  return op("DFT", {data, length, s.emitter.integer(transformedAxis(s))},
            {{"onesided", isOneSided ? 1 : 0}});
}

/// What a scaled transform of `length` real samples does to its bins.
Wire weighted(S s, W pairs, W length) {
  if (!s.get<bool>("scaled")) return pairs;
  const Wire bins = unsqueeze(numbered(join({length / 2 + 1})),
                              axesBetween(1, s.rank(0) - transformedAxis(s) + 1));
  const Wire hasMirror = test("And", {number(bins, 0) < bins, bins * 2 < length});
  return pairs * (cast(hasMirror, pairs.dtype) + 1) / cast(length, pairs.dtype);
}

Wires complexTransform(S s) {
  const Wire length = sizeAt(s[0], transformedAxis(s));
  Wire pairs = transformed(s, pairsOf(s[0], s[1]), length, false);
  if (s.get<bool>("scaled")) pairs = pairs / cast(length, pairs.dtype);
  return {partOf(pairs, 0), partOf(pairs, 1)};
}

Wires transformOfReal(S s) {
  const Wire length = sizeAt(s[0], transformedAxis(s));
  const Wire pairs = weighted(s, transformed(s, unsqueeze(s[0], {-1}), length, true), length);
  return {partOf(pairs, 0), partOf(pairs, 1)};
}

/// With the parts swapped, the transform runs the other way. It pads the bins with zeros itself.
Wire transformToReal(S s) {
  return partOf(transformed(s, weighted(s, pairsOf(s[1], s[0]), s[2]), s[2], false), 1);
}

}  // namespace

Translations signalTranslations() {
  static constexpr auto kTable = std::to_array<Translation>({
      // Once the splits of joins are gone, a join is read only for its shape.
      {"complex", [](S s) { return s[0]; }},
      {"fourier", complexTransform},
      {"fourier_of_real", transformOfReal},
      {"fourier_to_real", transformToReal},
  });
  return kTable;
}

}  // namespace tapeless::onnx::writing
