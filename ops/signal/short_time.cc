#include <algorithm>

#include "ops/cnn/window.h"
#include "ops/nn/pad.h"
#include "ops/shape/checks.h"
#include "ops/signal/fourier.h"
#include "tapeless/ops/sd_signal.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

/// Frames are the patches of images that have one axis and one channel.
class Framing {
 public:
  explicit Framing(const StftConfig& config)
      : length_(config.fftLength),
        hop_(config.hop == 0 ? std::max<int64_t>(length_ / 4, 1) : config.hop),
        margin_(config.center ? length_ / 2 : 0) {
    requireWindowNumbers("fftLength", {length_}, 1);
    requireWindowNumbers("the hop", {hop_}, 1);
  }

  /// The user's window, for data `like` this and as long as a frame.
  SDVariable fitted(V window, V like) const {
    const SDVariable given = widened(requireVector(require(window, kFloating)));
    requireSameType(given, like);
    const SDVariable difference = length_ - given.sd().size(given);
    const SDVariable spare = requireNonNegative(
        difference, difference, ShapeError("the window ", window, " is longer than fftLength"));
    return paddedAlong(given, 0, spare / 2, spare - spare / 2);
  }

  /// [..., samples] gives [..., frames, length].
  SDVariable framesOf(V signals) const {
    const SDBase sd = signals.sd();
    const SDVariable whole = mirroredAlong(signals, -1, margin_);
    const SDVariable size = sd.sizeAt(whole, -1);
    const SDVariable samples = requireNonNegative(
        size, size - length_, ShapeError("the signal is shorter than one frame"));
    const SDVariable frames = patchesOf(sd.reshape(whole, {-1, samples, 1}), {length_}, sliding());
    return sd.reshape(frames, {leadingSizes(signals, 1), sd.sizeAt(frames, 1), length_});
  }

  /// The samples of so many frames, without the first margin.
  SDVariable span(V frames) const { return (frames - 1) * hop_ + (length_ - margin_); }
  int64_t margin() const { return margin_; }

  /// Adds up [..., frames, length] where they overlap, and gives the first `count` of the span.
  SDVariable overlapped(V frames, V count) const {
    const SDBase sd = frames.sd();
    const SDVariable steps = sd.sizeAt(frames, -2);
    const SDVariable patches = sd.reshape(frames, {-1, steps, length_, 1});
    const Sizes images = {sd.sizeAt(patches, 0), span(steps) + margin_, 1};
    const SDVariable sums =
        addPatches(patches, images.toVariable(sd.graph()), {length_}, sliding());
    return sd.reshape(sliceAxis(sums, 1, margin_, count), {leadingSizes(frames, 2), count});
  }

 private:
  Window sliding() const { return {{hop_}, {1}, {0, 0}}; }

  int64_t length_, hop_, margin_;
};

SDVariable frameCountOf(V spectra) {
  checkRankAtLeast(spectra, 2);
  const SDVariable count = spectra.sd().sizeAt(spectra, -1);
  return requireNonNegative(count, count - 1, ShapeError(toString(spectra), " has no frames"));
}

}  // namespace

SDVariable SDSignal::stftImpl(V x, V window, const StftConfig& config) const {
  const Framing framing(config);
  const SDVariable signals = widened(require(x, kFloating));
  checkRankAtLeast(x, 1);
  const SDVariable frames = framing.framesOf(signals) * framing.fitted(window, signals);
  return fourierOfReal(frames, -1).map(transposeMatrices).joined();
}

SDVariable SDSignal::istftImpl(V spectra, V window, const StftConfig& config) const {
  const Framing framing(config);
  return istft(spectra, window, config, framing.span(frameCountOf(spectra)) - framing.margin());
}

SDVariable SDSignal::istftImpl(V spectra, V window, const StftConfig& config,
                               const SDInteger& length) const {
  constexpr double kLeastWeight = 1e-11;
  const SDBase sd(graph());
  const Framing framing(config);
  const Parts bins = Parts::of(spectra);
  const SDVariable steps = frameCountOf(spectra);
  const SDVariable given = length.toVariable(graph());
  const SDVariable wanted =
      requireNonNegative(given, given, ValueError("the length cannot be negative"));
  const SDVariable count = sd.min(wanted, framing.span(steps));

  const SDVariable taper = framing.fitted(window, bins.re);
  const SDVariable frames =
      fourierToReal(bins.map(transposeMatrices), -1, sd.constant(config.fftLength), true);
  const SDVariable squares =
      broadcastTo(square(taper), Sizes{steps, config.fftLength}.toVariable(graph()));
  const SDVariable sums = framing.overlapped(squares, count);
  const SDVariable weights = requireNone(
      sums, sums < kLeastWeight,
      ValueError("the windows leave a sample with no weight. Use a smaller hop, or center"));
  return resizedAlong(framing.overlapped(frames * taper, count) / weights, -1, wanted);
}

}  // namespace tapeless
