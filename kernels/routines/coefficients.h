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
  static constexpr float kDigammaRoot[] = {0x1.762d86p+0F, 0x1.ab5f2p-27F};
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
  /// erfinv(x) = x P(w - 5/2) for w = -log(1 - x^2) on [0, 5], within 4.0e-08.
  static constexpr float kErfinv[] = {
      0x1.805c5ep+0F,   0x1.f91e8ap-3F,   -0x1.11c9a8p-8F, -0x1.4867p-10F,  0x1.ca644ep-13F,
      -0x1.4bc22ep-18F, -0x1.d8fb32p-19F, 0x1.ede402p-22F, 0x1.e4cae6p-26F, -0x1.1b0d2ap-27F};
  /// lgamma(2 + x) = x P(x) on [-0.5, 0.5], within 2.9e-08.
  static constexpr float kLgamma[] = {0x1.b0ee6p-2F,    0x1.4a34cap-2F,  -0x1.13e06ep-4F,
                                      0x1.513bp-6F,     -0x1.e31668p-8F, 0x1.77abc8p-9F,
                                      -0x1.54fc7ep-10F, 0x1.3bdbbcp-11F};
  /// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + w P(w^2) for w = 1 / x on [0.001, 0.125],
  /// within 8.1e-11.
  static constexpr float kStirling[] = {0x1.55553cp-4F, -0x1.69bb98p-9F};
  /// digamma(x) = (x - root) P(x - 3/2) on [1, 2], within 8.8e-09.
  static constexpr float kDigamma[] = {0x1.e6f0ccp-1F,  -0x1.b1cb64p-2F, 0x1.eca0dap-3F,
                                       -0x1.2fedcap-3F, 0x1.8534eap-4F,  -0x1.fbdd7ep-5F,
                                       0x1.4bbd9cp-5F,  -0x1.ac05dcp-6F, 0x1.300806p-6F,
                                       -0x1.022e2p-6F,  0x1.20accap-7F};
  /// digamma(x) = log(x) - w / 2 - w^2 P(w^2) for w = 1 / x on [0.001, 0.125], within 2.3e-10.
  static constexpr float kDigammaTail[] = {0x1.5554dep-4F, -0x1.0e328cp-7F};
};

template <>
struct Coefficients<double> {
  static constexpr double kLn2[] = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
  static constexpr double kThird[] = {0x1.5555555555555p-2, 0x1.5555555555555p-56};
  static constexpr double kHalfPi[] = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54,
                                       -0x1.f1976b7ed8fbcp-110};
  static constexpr double kDigammaRoot[] = {0x1.762d86356be3fp+0, 0x1.b86a722197829p-54};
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
  /// erfinv(x) = x P(w - 5/2) for w = -log(1 - x^2) on [0, 5], within 4.3e-17.
  static constexpr double kErfinv[] = {
      0x1.805c5cfcedef5p+0,   0x1.f91e8993f0d14p-3,   -0x1.11c3c302e091ep-8,
      -0x1.4863cdfb61adap-10, 0x1.c9b437edb00a9p-13,  -0x1.4f47fe7165df2p-18,
      -0x1.ca92281aabb06p-19, 0x1.01037e1b0a6eep-21,  0x1.ccffd612c4718p-27,
      -0x1.752fd220e8529p-27, 0x1.f2c74055432b6p-31,  0x1.070376d9581dap-33,
      -0x1.1175df2deababp-35, 0x1.00d4397c70663p-40,  0x1.2b48058fe8d77p-41,
      -0x1.57c506d27794p-44,  -0x1.34a5fe01e511p-49,  0x1.158807075b29cp-49,
      -0x1.fea5c680a4cdfp-53, -0x1.0c4c7158c3876p-55, 0x1.802c86f96e962p-57,
      0x1.20cae797ee06cp-62,  -0x1.07768b41dfb0cp-62};
  /// lgamma(2 + x) = x P(x) on [-0.5, 0.5], within 1.2e-17.
  static constexpr double kLgamma[] = {
      0x1.b0ee6072093cep-2,   0x1.4a34cc4a60fa6p-2,  -0x1.13e001a55757cp-4,  0x1.51322ac7d7c0fp-6,
      -0x1.e404fc21cad7ep-8,  0x1.7add6eaf3e1dap-9,  -0x1.38ac5c03d7fecp-10, 0x1.0b36aec1d6a48p-11,
      -0x1.d3fd6743286b4p-13, 0x1.a128134205f5ap-14, -0x1.78d9658124834p-15, 0x1.57ffed75a56bcp-16,
      -0x1.3d45126c2e519p-17, 0x1.26be326836906p-18, -0x1.0947f5e922ca2p-19, 0x1.e4a32b83e708bp-21,
      -0x1.36d7669940ea4p-21, 0x1.3d5439a76a5d4p-22};
  /// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + w P(w^2) for w = 1 / x on [0.001, 0.125],
  /// within 8.3e-18.
  static constexpr double kStirling[] = {0x1.5555555554697p-4, -0x1.6c16c10ebd722p-9,
                                         0x1.a01870bf0dd7bp-11, -0x1.37523fe9cc53cp-11,
                                         0x1.8dc0224e7813dp-11};
  /// digamma(x) = (x - root) P(x - 3/2) on [1, 2], within 4.6e-17.
  static constexpr double kDigamma[] = {
      0x1.e6f0cbb873616p-1,   -0x1.b1cb63005ee96p-2,  0x1.eca189b8e7527p-3,  -0x1.2feeeb98a808ap-3,
      0x1.8512e58fc9d31p-4,   -0x1.fb4420294fd5p-5,   0x1.4de9aa4c14c02p-5,  -0x1.b9f8b16aee995p-6,
      0x1.256464b653d33p-6,   -0x1.8635545843c15p-7,  0x1.03c27bc10dc7bp-7,  -0x1.5a08745139a35p-8,
      0x1.ccce90a8f25f5p-9,   -0x1.334cd8419e735p-9,  0x1.9e71d952dc1c1p-10, -0x1.112840c33e3e7p-10,
      0x1.3f3a35fe6dd9fp-11,  -0x1.e9914a7f4e3adp-12, 0x1.2652d1bba2b55p-11, -0x1.7bc1b85ecf71dp-13,
      -0x1.3203521e25f1cp-12, -0x1.382f1409a57fep-13, 0x1.9c5d8c0e2fe8fp-12};
  /// digamma(x) = log(x) - w / 2 - w^2 P(w^2) for w = 1 / x on [0.001, 0.125], within 5.4e-17.
  static constexpr double kDigammaTail[] = {0x1.555555554c819p-4, -0x1.111110286da4fp-7,
                                            0x1.040e3f34d659cp-8, -0x1.1013ca46c32b9p-8,
                                            0x1.b633c311de273p-8};
};

}  // namespace tapeless::kernels
