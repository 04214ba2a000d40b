// Scaling and squaring: exp(a) = exp(a / 2^s)^(2^s), with Taylor's series for the inner one.

#include "kernels/linalg/exponential.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "kernels/linalg/matrix_batch.h"
#include "kernels/linalg/matrix_blocks.h"

namespace tapeless::kernels {
namespace {

class MatrixExponential {
 public:
  static size_t scratchBytes(int64_t m, int threads) {
    return (kPowers + 3) * matrixBytes(m) + BlockAlgebra<double>::scratchBytes(threads);
  }

  MatrixExponential(const MatrixJob& job, int64_t m)
      : m_(m), algebra_(job.scratch + (kPowers + 3) * matrixBytes(m), job.threads) {
    const auto matrix = [&](int i) {
      return reinterpret_cast<double*>(job.scratch + i * matrixBytes(m));
    };
    for (int i = 0; i < kPowers; ++i) powers_[i] = matrix(i);
    sum_ = matrix(kPowers);
    spare_ = matrix(kPowers + 1);
    ones_ = matrix(kPowers + 2);
  }

  void write(const double* a, double* result) {
    const int squarings = takeScaledPowers(a);
    sumSeries();
    for (int i = 0; i < squarings; ++i) square();
    std::copy_n(sum_, m_ * m_, result);
    for (int64_t i = 0; i < m_; ++i) result[i * (m_ + 1)] += ones_[i];
  }

 private:
  /// The series is a polynomial in the last power, whose coefficients are sums of the others. Its
  /// first omitted term is below 1 / 20!.
  static constexpr int kPowers = 4;
  static constexpr int kTerms = 20;

  static size_t matrixBytes(int64_t m) { return alignUp(m * m * sizeof(double)); }

  void multiply(const double* a, const double* b, double* c) const {
    using Factor = MatrixBlock<const double>;
    algebra_.multiply(Factor::dense(a, m_, m_), Factor::dense(b, m_, m_),
                      MatrixBlock<double>::dense(c, m_, m_));
  }

  /// A one stays apart until its element has decayed, and their sum would cancel.
  void square() {
    for (int64_t i = 0; i < m_; ++i) {
      if (sum_[i * (m_ + 1)] < -0.5) sum_[i * (m_ + 1)] += std::exchange(ones_[i], 0);
    }
    multiply(sum_, sum_, spare_);
    for (int64_t i = 0; i < m_; ++i) {
      for (int64_t j = 0; j < m_; ++j) {
        sum_[i * m_ + j] = sum_[i * m_ + j] * (ones_[i] + ones_[j]) + spare_[i * m_ + j];
      }
    }
  }

  /// The largest sum of magnitudes in a row of `a` times `scale`.
  double normOf(const double* a, double scale = 1) const {
    double norm = 0;
    for (const double* row = a; row < a + m_ * m_; row += m_) {
      double sum = 0;
      for (int64_t j = 0; j < m_; ++j) sum += std::abs(row[j] * scale);
      norm = std::max(norm, sum);
    }
    return norm;
  }

  void writeScaled(const double* from, int exponent, double* to) const {
    const double factor = std::ldexp(1, exponent);
    std::transform(from, from + m_ * m_, to, [=](double x) { return x * factor; });
  }

  /// Gives s. It follows from the norms of the powers, as Al-Mohy and Higham have it: that of `a`
  /// itself can be far larger, and each squaring costs time and accuracy.
  int takeScaledPowers(const double* a) {
    constexpr int kHeadroom = 32;  // So that a sum of finite numbers is finite.
    const double norm = normOf(a, std::ldexp(1, -kHeadroom));
    const int safe = norm == 0 ? 0 : std::max(0, std::ilogb(norm) + 1 + kHeadroom);
    writeScaled(a, -safe, powers_[0]);
    for (int i = 1; i < kPowers; ++i) multiply(powers_[i - 1], powers_[0], powers_[i]);

    constexpr int kMostSpared = 200;  // What underflowed in the powers then stays negligible.
    const double growth =
        std::max({std::cbrt(normOf(powers_[2])), std::sqrt(std::sqrt(normOf(powers_[3]))),
                  std::ldexp(1, -kMostSpared)});
    const int spared = std::clamp(-1 - std::ilogb(growth), 0, safe);
    for (int i = 0; i < kPowers; ++i) writeScaled(powers_[i], spared * (i + 1), powers_[i]);
    return safe - spared;
  }

  void sumSeries() {
    static constexpr auto kWeights = [] {
      std::array<double, kTerms> weights{1};
      double factorial = 1;
      for (int k = 1; k < kTerms; ++k) weights[k] = 1 / (factorial *= k);
      return weights;
    }();
    std::fill_n(sum_, m_ * m_, 0);
    for (int first = kTerms - kPowers; first >= 0; first -= kPowers) {
      for (int i = kPowers - 1; i > 0; --i) {
        for (int64_t j = 0; j < m_ * m_; ++j) sum_[j] += kWeights[first + i] * powers_[i - 1][j];
      }
      if (first == 0) break;
      for (int64_t j = 0; j < m_; ++j) sum_[j * (m_ + 1)] += kWeights[first];
      multiply(sum_, powers_.back(), spare_);
      std::swap(sum_, spare_);
    }
    std::fill_n(ones_, m_, 1);
  }

  int64_t m_;
  BlockAlgebra<double> algebra_;
  std::array<double*, kPowers> powers_{};
  /// The exponential so far is `sum_` plus the diagonal `ones_`, of ones and zeros. Added up, they
  /// would round away what is small on the diagonal, and squaring would magnify that.
  double* sum_;
  double* ones_;
  double* spare_;
};

}  // namespace

Kernel matrixExponentials(const Operand& matrices, const KernelOptions& options) {
  const int64_t m = matrices.shape[-1];
  const auto exponentiate = [m](const MatrixJob& job) {
    const auto* a = job.in<double>(0, m * m);
    auto* result = job.out<double>(0, m * m);
    if (allFinite(a, m * m)) {
      MatrixExponential(job, m).write(a, result);
    } else {
      fillWithNaN(result, m * m);
    }
  };
  const auto scratchBytes = [m](int threads) {
    return MatrixExponential::scratchBytes(m, threads);
  };
  return forEachMatrix(matrices, {.general = exponentiate, .scratchBytes = scratchBytes}, options);
}

}  // namespace tapeless::kernels
