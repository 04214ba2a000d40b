#include <algorithm>
#include <cmath>
#include <vector>

#include "ops/cnn/window.h"
#include "ops/complex/parts.h"
#include "tapeless/ops/sd_signal.h"

namespace tapeless {
namespace {

/// A scale of pitch, up to a factor. Slaney's is linear below a knee, and logarithmic above.
struct PitchScale {
  static constexpr double kHtkKnee = 700;
  static constexpr double kSlaneyKnee = 1000;
  bool isSlaney;

  /// Of Slaney's, by the logarithm of the frequency: 27 mels for a factor of 6.4, and 15 at the
  /// knee.
  static double slope() { return 27.0 / 15 / std::log(6.4); }

  double pitchOf(double frequency) const {
    if (!isSlaney) return std::log1p(frequency / kHtkKnee);
    const double ratio = frequency / kSlaneyKnee;
    return ratio < 1 ? ratio : 1 + slope() * std::log(ratio);
  }

  double frequencyOf(double pitch) const {
    if (!isSlaney) return kHtkKnee * std::expm1(pitch);
    return kSlaneyKnee * (pitch < 1 ? pitch : std::exp((pitch - 1) / slope()));
  }
};

/// DOUBLE [bins, bands].
NDArray melFilters(const MelConfig& mel, int64_t fftLength) {
  requireWindowNumbers("the number of bands", {mel.bands}, 1);
  const double highest = mel.highestFrequency == 0 ? mel.sampleRate / 2 : mel.highestFrequency;
  if (!(mel.sampleRate > 0 && std::isfinite(mel.sampleRate))) {
    throw ValueError("the sample rate cannot be ", mel.sampleRate);
  }
  if (!(mel.lowestFrequency >= 0 && mel.lowestFrequency < highest && std::isfinite(highest))) {
    throw ValueError("the frequencies cannot run from ", mel.lowestFrequency, " to ", highest);
  }
  const PitchScale scale{mel.slaney};
  const auto corner = [&](int64_t i) {
    return scale.frequencyOf(
        std::lerp(scale.pitchOf(mel.lowestFrequency), scale.pitchOf(highest),
                  static_cast<double>(i) / static_cast<double>(mel.bands + 1)));
  };
  NDArray filters = NDArray::zeros({fftLength / 2 + 1, mel.bands}, DataType::DOUBLE);
  const std::span<double> weights = filters.data<double>();
  for (int64_t band = 0; band < mel.bands; ++band) {
    const double low = corner(band);
    const double peak = corner(band + 1);
    const double high = corner(band + 2);
    for (int64_t bin = 0; bin <= fftLength / 2; ++bin) {
      const double at = mel.sampleRate * static_cast<double>(bin) / static_cast<double>(fftLength);
      const double height = std::min((at - low) / (peak - low), (high - at) / (high - peak));
      if (height > 0) {
        weights[bin * mel.bands + band] = mel.slaney ? height * 2 / (high - low) : height;
      }
    }
  }
  return filters;
}

}  // namespace

SDVariable SDSignal::melSpectrogramImpl(const SDVariable& x, const SDVariable& window,
                                        const StftConfig& config, const MelConfig& mel) const {
  if (!(mel.power > 0 && std::isfinite(mel.power))) {
    throw ValueError("the power cannot be ", mel.power);
  }
  const auto [re, im] = Parts::of(stft(x, window, config)).map(transposeMatrices);
  const SDVariable powers =
      mel.power == 2 ? square(re) + square(im) : pow(hypot(re, im), mel.power);
  const NDArray filters = melFilters(mel, config.fftLength).castTo(powers.dataType());
  return transposeMatrices(powers.mmul(x.sd().constant(filters)));
}

}  // namespace tapeless
