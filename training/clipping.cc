#include "training/clipping.h"

#include <array>
#include <numeric>

#include "ops/building/toolkit.h"

namespace tapeless {
namespace {

/// The DOUBLE sum of the squares, in an order that depends on nothing but the size.
struct OrderedSquareSum {
  static constexpr std::string_view kName = "ordered_square_sum";
  static constexpr size_t kInputs = 1;
  static constexpr bool kIsInternal = true;

  template <class T>
  static double sumOf(const T* x, int64_t size) {
    constexpr int64_t kLanes = 8;
    std::array<double, kLanes> sums{};
    const auto add = [&](int64_t start, int64_t count) {
      for (int64_t i = 0; i < count; ++i) sums[i] += double{x[start + i]} * x[start + i];
    };
    int64_t done = 0;
    for (; done + kLanes <= size; done += kLanes) add(done, kLanes);
    add(done, size - done);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  static TensorType infer(const InferContext& /*c*/) { return {DataType::DOUBLE, {}}; }
  static Kernel bind(const BindContext& c) {
    return {.run = [size = c.input(0).shape.size(), dtype = c.input(0).dtype](const KernelArgs& a) {
      *a.out<double>() =
          dtype == DataType::FLOAT ? sumOf(a.in<float>(0), size) : sumOf(a.in<double>(0), size);
    }};
  }
};

/// The largest size of any element; 1 if all are 0.
SDVariable peakOf(const Vars& gradients) {
  const SDBase sd = gradients[0].sd();
  SDVariable peak = sd.constant(0.0);
  for (const SDVariable& gradient : gradients) peak = sd.max(peak, sd.max(abs(gradient)));
  return sd.where(peak, sd.constant(1.0), peak > 0);
}

}  // namespace

Vars NormClipping::apply(Vars gradients, const Vars& bounds) const {
  if (gradients.empty()) return gradients;
  const SDBase sd = gradients[0].sd();
  const SDVariable unit = isExtreme ? peakOf(gradients) : SDVariable();
  Vars scaled;
  SDVariable squares = sd.constant(0.0);
  for (const SDVariable& gradient : gradients) {
    const SDVariable x = scaled.emplace_back(isExtreme ? gradient / unit : gradient);
    squares += isShared ? addNode(OrderedSquareSum{}, {x})
                        : sd.sum(square(sd.castTo(x, DataType::DOUBLE)));
  }
  const SDVariable norm = sqrt(squares);
  for (size_t i = 0; i < gradients.size(); ++i) {
    SDVariable& gradient = gradients[i];
    const SDVariable most = sd.castTo(bounds[i], DataType::DOUBLE);
    if (isExtreme) {
      gradient = sd.where(scaled[i] * (most / norm), gradient, norm * unit > most);
    } else {
      gradient *= castLike(sd.where(most / norm, sd.constant(1.0), norm > most), gradient);
    }
  }
  return gradients;
}

}  // namespace tapeless
