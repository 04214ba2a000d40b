#pragma once

#include <cstdint>

namespace [[gnu::visibility("default")]] tapeless {

/// Random numbers as a pure function of a key and a position, so that they are the same in any
/// order, on any number of threads and with any standard library. Not for cryptography.
class RandomStream {
 public:
  explicit constexpr RandomStream(uint64_t key) : key_(key) {}

  constexpr uint64_t key() const { return key_; }
  /// A stream that is unrelated to this one and to its other branches.
  constexpr RandomStream branch(uint64_t number) const {
    return RandomStream(mix(mix(~key_) ^ bits(number)));
  }

  /// This is SplitMix64, started at the key.
  constexpr uint64_t bits(uint64_t position) const {
    return mix(key_ + (position + 1) * 0x9E3779B97F4A7C15);
  }
  /// In [0, 1).
  constexpr double uniform(uint64_t position) const {
    return static_cast<double>(bits(position) >> 11) * 0x1p-53;
  }
  /// Mean 0 and deviation 1.
  double normal(uint64_t position) const;

 private:
  static constexpr uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
    return x ^ (x >> 31);
  }

  uint64_t key_;
};

}  // namespace tapeless
