#pragma once

#include <bit>
#include <cstdint>

namespace [[gnu::visibility("default")]] tapeless {

/// A 16-bit floating-point number, for storage: compute with it as `float`.
template <int kExponentBits>
class Float16 {
 public:
  Float16() = default;

  /// Rounds to nearest, ties to even. Takes a double so that nothing is rounded twice.
  explicit Float16(double value) {
    const auto wide = std::bit_cast<uint64_t>(value);
    const auto sign = static_cast<uint16_t>((wide >> 48) & 0x8000);
    const uint64_t magnitude = wide & ~(uint64_t{1} << 63);
    const int exponent = static_cast<int>(magnitude >> 52) - 1023 + kBias;
    if (exponent > 2 * kBias) {
      const bool isNan = magnitude > (uint64_t{0x7FF} << 52);
      bits_ = sign | kInfinity | (isNan ? 1 << (kFractionBits - 1) : 0);
    } else if (exponent < -kFractionBits) {
      bits_ = sign;
    } else {
      const uint64_t significand = (magnitude & ((uint64_t{1} << 52) - 1)) | (uint64_t{1} << 52);
      const int dropped = 52 - kFractionBits + (exponent < 1 ? 1 - exponent : 0);
      const uint64_t belowHalf = (uint64_t{1} << (dropped - 1)) - 1;
      const uint64_t rounded =
          (significand + belowHalf + ((significand >> dropped) & 1)) >> dropped;
      // The leading bit of `rounded`, and any carry out of it, add to the exponent field.
      const uint64_t field = exponent < 1 ? 0 : static_cast<uint64_t>(exponent - 1);
      bits_ = static_cast<uint16_t>(sign | ((field << kFractionBits) + rounded));
    }
  }

  /// Exact.
  explicit operator float() const {
    const uint32_t sign = (bits_ & 0x8000U) << 16;
    const uint32_t aligned = (bits_ & 0x7FFFU) << (23 - kFractionBits);
    if ((bits_ & kInfinity) == kInfinity) return std::bit_cast<float>(sign | 0x7F800000U | aligned);
    // No step may have a denormal operand, which the caller's floating-point mode could take as 0.
    constexpr uint32_t kRebias = uint32_t{127 - kBias} << 23;
    if (kRebias == 0 || (bits_ & kInfinity) != 0) {
      return std::bit_cast<float>(sign | (aligned + kRebias));
    }
    constexpr auto kLeast = std::bit_cast<float>(kRebias - (uint32_t{kFractionBits - 1} << 23));
    return std::bit_cast<float>(
        sign | std::bit_cast<uint32_t>(static_cast<float>(bits_ & 0x7FFF) * kLeast));
  }

  static Float16 fromBits(uint16_t bits) { return std::bit_cast<Float16>(bits); }
  uint16_t bits() const { return bits_; }

  friend bool operator==(Float16 a, Float16 b) {
    if (a.bits_ == b.bits_) return (a.bits_ & 0x7FFF) <= kInfinity;  // NaN equals nothing.
    return ((a.bits_ | b.bits_) & 0x7FFF) == 0;
  }

 private:
  static constexpr int kFractionBits = 15 - kExponentBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr uint16_t kInfinity = ((1 << kExponentBits) - 1) << kFractionBits;

  uint16_t bits_ = 0;
};

using Half = Float16<5>;      ///< IEEE 754 binary16.
using BFloat16 = Float16<8>;  ///< The upper half of a float.

}  // namespace tapeless
