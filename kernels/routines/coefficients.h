// Written by tools/fit_polynomials.py.

#pragma once

namespace tapeless::kernels {

/// Constants, as parts that add up to them, and polynomials P, lowest power first.
/// The errors are relative, and leave out the rounding of the evaluation.
template <class T>
struct Coefficients;

template <>
struct Coefficients<float> {
  static constexpr float kLn2[] = {0x1.62e43p-1F, -0x1.05c61p-29F};
  static constexpr float kThird[] = {0x1.555556p-2F, -0x1.555556p-27F};
  static constexpr float kHalfPi[] = {0x1.921fb6p+0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F};
  /// exp(x) = 1 + x + x^2 P(x) on [-0.347, 0.347], within 1.4e-08.
  static constexpr float kExp[] = {0x1.fffffep-2F, 0x1.5554b4p-3F, 0x1.5556f2p-5F, 0x1.12256cp-7F,
                                   0x1.6b9d08p-10F};
  /// atanh(x) = x + x^3 / 3 + x^5 P(x^2) on [0, 0.172], within 8.7e-12.
  static constexpr float kAtanh[] = {0x1.999a02p-3F, 0x1.2451a4p-3F, 0x1.dfccacp-4F};
  /// sin(x) = x + x^3 P(x^2) on [0, 0.792], within 4.2e-09.
  static constexpr float kSin[] = {-0x1.555544p-3F, 0x1.1106c6p-7F, -0x1.991c26p-13F};
  /// cos(x) = 1 + x^2 P(x^2) on [0, 0.792], within 1.3e-10.
  static constexpr float kCos[] = {-0x1.p-1F, 0x1.55554ap-5F, -0x1.6c0c18p-10F, 0x1.99e054p-16F};
  /// asin(x) = x + x^3 P(x^2) on [0, 0.5], within 4.9e-09.
  static constexpr float kAsin[] = {0x1.5555c8p-3F, 0x1.330204p-4F, 0x1.747bb8p-5F, 0x1.8c3e4cp-6F,
                                    0x1.595c68p-5F};
  /// atan(x) = x + x^3 P(x^2) on [0, 1], within 1.7e-08.
  static constexpr float kAtan[] = {-0x1.5554dcp-2F, 0x1.9978ecp-3F, -0x1.230a94p-3F,
                                    0x1.b4deb4p-4F,  -0x1.3550fp-4F, 0x1.61ef0ep-5F,
                                    -0x1.0c188ap-6F, 0x1.7ea8a4p-9F};
  /// erfc(x) = exp(-x - x P(x)) on [0, 4], within 1.4e-08.
  static constexpr float kErf[] = {0x1.06ebaap-3F,   0x1.45f2ep-1F,    0x1.a50478p-4F,
                                   -0x1.3a866ap-6F,  -0x1.134cdcp-14F, 0x1.991312p-10F,
                                   -0x1.2a4194p-11F, 0x1.9c69eap-14F,  -0x1.d348f4p-18F};
  /// erfc(x) = exp(-x^2) (1 + t P(t - 1/2)) / (1 + 2x) for t = x / (x + 3) on [0, 0.78],
  /// within 9.7e-09.
  static constexpr float kErfc[] = {
      0x1.03148cp-1F, -0x1.8df4cep+0F, 0x1.5d406ep+1F, -0x1.b0fd92p+1F, 0x1.797acp+1F,
      -0x1.86b57p+0F, 0x1.72818ap-9F,  0x1.45b2acp-1F, -0x1.e96354p-3F, -0x1.e34bfap-3F};
};

template <>
struct Coefficients<double> {
  static constexpr double kLn2[] = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
  static constexpr double kThird[] = {0x1.5555555555555p-2, 0x1.5555555555555p-56};
  static constexpr double kHalfPi[] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                                       -0x1.f1976b7ed8fbcp-110};
  /// exp(x) = 1 + x + x^2 P(x) on [-0.347, 0.347], within 1.9e-17.
  static constexpr double kExp[] = {
      0x1.0000000000005p-1,  0x1.555555555554bp-3, 0x1.55555555521fep-5,  0x1.11111111159c7p-7,
      0x1.6c16c17eeef93p-10, 0x1.a01a0183f442p-13, 0x1.a019a74ba564ap-16, 0x1.71de6baf95ce6p-19,
      0x1.28a20044ef7ccp-22, 0x1.ae934e4301f17p-26};
  /// atanh(x) = x + x^3 / 3 + x^5 P(x^2) on [0, 0.172], within 1.2e-20.
  static constexpr double kAtanh[] = {
      0x1.9999999999b3dp-3, 0x1.2492492456387p-3, 0x1.c71c722fc6669p-4, 0x1.745ce909980dp-4,
      0x1.3b1f14e03dca3p-4, 0x1.0f7c0f4e1529ep-4, 0x1.0e679fb2f4f5ep-4};
  /// sin(x) = x + x^3 P(x^2) on [0, 0.792], within 4.1e-18.
  static constexpr double kSin[] = {-0x1.5555555555547p-3,  0x1.111111110f595p-7,
                                    -0x1.a01a019bb4432p-13, 0x1.71de352632a8p-19,
                                    -0x1.ae5e25f61dd1dp-26, 0x1.5d803f194d218p-33};
  /// cos(x) = 1 + x^2 P(x^2) on [0, 0.792], within 6.5e-20.
  static constexpr double kCos[] = {-0x1.p-1,
                                    0x1.555555555554ap-5,
                                    -0x1.6c16c16c14dcbp-10,
                                    0x1.a01a019c5391ep-16,
                                    -0x1.27e4f7c51f7a6p-22,
                                    0x1.1ee9bcc7e8594p-29,
                                    -0x1.8f9614ba78ca9p-37};
  /// asin(x) = x + x^3 P(x^2) on [0, 0.5], within 1.5e-17.
  static constexpr double kAsin[] = {
      0x1.555555555539p-3,  0x1.333333336e835p-4, 0x1.6db6db4277949p-5,  0x1.f1c72c3a284ccp-6,
      0x1.6e89f41e58579p-6, 0x1.1c6be3e743df9p-6, 0x1.c6fd90c7bfaep-7,   0x1.8ec4567d8a941p-7,
      0x1.abc2ef24de67ep-8, 0x1.3ffd9f6218bf1p-6, -0x1.09e1deabac716p-6, 0x1.0572abd6204afp-5};
  /// atan(x) = x + x^3 P(x^2) on [0, 1], within 4.6e-18.
  static constexpr double kAtan[] = {
      -0x1.5555555555526p-2, 0x1.99999999955b6p-3,  -0x1.249249237f632p-3,  0x1.c71c717fd2984p-4,
      -0x1.745d11aeb17d2p-4, 0x1.3b13669d13a71p-4,  -0x1.110e513f8af1fp-4,  0x1.e1bba796b888fp-5,
      -0x1.ae5e7809b3895p-5, 0x1.82dae9d561c71p-5,  -0x1.59a42fa11454ap-5,  0x1.2c2ec0faae51ap-5,
      -0x1.e9fb4ff6c6bfcp-6, 0x1.683e5b89c2a47p-6,  -0x1.c792ce842b0b9p-7,  0x1.d7bd7a74de2e5p-8,
      -0x1.7a3e20db077e7p-9, 0x1.b4014aa5ef469p-11, -0x1.3f3c05dab96b6p-13, 0x1.bbf6f0fe51923p-17};
  /// erfc(x) = exp(-x - x P(x)) on [0, 6], within 2.5e-17.
  static constexpr double kErf[] = {
      0x1.06eba8214db68p-3,   0x1.45f306dc9c8cdp-1,   0x1.a4f4e2a1aaeeep-4,
      -0x1.3966859107a81p-6,  -0x1.b6b69e6967378p-13, 0x1.bca68e26b307dp-10,
      -0x1.356610162721dp-11, 0x1.b284611fac923p-16,  0x1.0e43f1f49842ap-14,
      -0x1.f0cbc14f6e8a9p-16, 0x1.b1b29dc6472ddp-19,  0x1.995f878a80366p-19,
      -0x1.05a23e8e7a6eap-19, 0x1.0a9fa1546b779p-21,  0x1.471c76b98091dp-25,
      -0x1.8d784e876ea5dp-24, 0x1.8c3a328b137a5p-25,  -0x1.fa0e353ea6825p-27,
      0x1.d758fd9e025f6p-29,  -0x1.4a4235f5dd6bcp-31, 0x1.5b0892af405d5p-34,
      -0x1.0a46a7a7d5972p-37, 0x1.1a4d134f9fb5ap-41,  -0x1.71f361667d1c8p-46,
      0x1.c3a001101ec3cp-52};
  /// erfc(x) = exp(-x^2) (1 + t P(t - 1/2)) / (1 + 2x) for t = x / (x + 3) on [0, 0.904],
  /// within 2.7e-17.
  static constexpr double kErfc[] = {
      0x1.03148b5f9261dp-1,  -0x1.8df4cdbd61a8fp+0, 0x1.5d40a2324c5d7p+1, -0x1.b0fdddbee4d1cp+1,
      0x1.79703b437fbd3p+1,  -0x1.86984b2da8073p+0, 0x1.238722311d8fcp-7, 0x1.426c14e9f4757p-1,
      -0x1.2b7899b4b09f2p-2, -0x1.b58ab66d034dp-3,  0x1.b203202dd4475p-3, 0x1.6abeea00da118p-4,
      -0x1.17b8de8ac9b5dp-3, -0x1.cb6f11a20476bp-5, 0x1.69ac64a568d7bp-4, 0x1.9c10a4cfbbb09p-5,
      -0x1.c0ac57d1ab76dp-5, -0x1.8cf4735580bbcp-5, 0x1.cd4c3c24b585bp-6, 0x1.39bbd265a91c5p-5,
      -0x1.136531999234ep-7, -0x1.12a4ce52d797ap-6};
};

}  // namespace tapeless::kernels
