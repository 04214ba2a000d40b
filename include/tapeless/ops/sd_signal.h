#pragma once

#include <cstdint>

#include "tapeless/ops/builder.h"
#include "tapeless/ops/sizes.h"

namespace [[gnu::visibility("default")]] tapeless {

/// How a signal is cut into frames.
struct StftConfig {
  int64_t fftLength = 0;  ///< The samples of a frame. It must be given.
  int64_t hop = 0;        ///< From one frame to the next. 0 stands for a quarter of a frame.
  /// Whether the signal is first mirrored by half a frame at both ends, so that frame t has its
  /// centre at sample t * hop.
  bool center = true;
};

/// Triangular filters whose corners are evenly spaced in pitch.
struct MelConfig {
  double sampleRate = 16000;
  int64_t bands = 128;
  double lowestFrequency = 0;
  double highestFrequency = 0;  ///< 0 stands for half the sample rate.
  double power = 2;             ///< Of the magnitudes that are filtered.
  /// Slaney's scale and filters of equal area, as in librosa and Whisper. Otherwise HTK's scale and
  /// filters of height 1, as in torchaudio.
  bool slaney = false;
};

/// The builders of `sd.signal()`. They take floating or complex data. HALF and BFLOAT16 are taken
/// as FLOAT, and the results stay so.
class SDSignal : public Builders {
 public:
  using Builders::Builders;

  // Fourier transforms

  /// The discrete Fourier transform over `axes`, or over the last if none are given. It takes
  /// n log n for every length n. An axis of size 0 throws ShapeError.
  TAPELESS_BUILDER(fft, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  /// The inverse of `fft`, which divides by the lengths.
  TAPELESS_BUILDER(ifft, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  /// `fft` of real data. Of the last of `axes` it keeps the first n / 2 + 1 bins, which the others
  /// mirror.
  TAPELESS_BUILDER(rfft, (const SDVariable& x, const Axes& axes = {}), (x, axes))
  /// The inverse of `rfft`, with `length` samples along the last of `axes`; by default
  /// 2 * (bins - 1). Missing bins count as 0, and spare ones are left out.
  TAPELESS_BUILDER(irfft, (const SDVariable& x), (x))
  TAPELESS_BUILDER(irfft, (const SDVariable& x, const SDInteger& length, const Axes& axes = {}),
                   (x, length, axes))

  // Spectrograms

  /// For real signals [..., samples], the spectra [..., fftLength / 2 + 1, frames] of their frames
  /// times `window`, as in PyTorch. A window that is shorter than a frame lies in its middle.
  TAPELESS_BUILDER(stft, (const SDVariable& x, const SDVariable& window, const StftConfig& config),
                   (x, window, config))
  /// The signals whose `stft` is nearest to `spectra`, cut or padded with zeros to `length` if that
  /// is given. Throws ValueError if the windows leave a sample with no weight.
  TAPELESS_BUILDER(istft,
                   (const SDVariable& spectra, const SDVariable& window, const StftConfig& config),
                   (spectra, window, config))
  TAPELESS_BUILDER(istft,
                   (const SDVariable& spectra, const SDVariable& window, const StftConfig& config,
                    const SDInteger& length),
                   (spectra, window, config, length))
  /// The magnitudes of `stft` to a power, through mel filters: [..., bands, frames].
  TAPELESS_BUILDER(melSpectrogram,
                   (const SDVariable& x, const SDVariable& window, const StftConfig& config,
                    const MelConfig& mel = {}),
                   (x, window, config, mel))

  // Windows

  /// 0.5 - 0.5 cos(t), over one turn of t. A `periodic` window, as `stft` wants it, stops one
  /// sample before the end of the turn; any other is symmetric. A window of one sample is 1.
  TAPELESS_BUILDER(hannWindow,
                   (const SDInteger& length, DataType dtype = DataType::FLOAT,
                    Flag periodic = true),
                   (length, dtype, periodic))
  /// The same for 0.54 - 0.46 cos(t).
  TAPELESS_BUILDER(hammingWindow,
                   (const SDInteger& length, DataType dtype = DataType::FLOAT,
                    Flag periodic = true),
                   (length, dtype, periodic))
  /// The same for 0.42 - 0.5 cos(t) + 0.08 cos(2t).
  TAPELESS_BUILDER(blackmanWindow,
                   (const SDInteger& length, DataType dtype = DataType::FLOAT,
                    Flag periodic = true),
                   (length, dtype, periodic))
};

}  // namespace tapeless
