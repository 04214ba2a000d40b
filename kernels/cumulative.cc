#include "kernels/cumulative.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "kernels/movement/strided_walk.h"
#include "kernels/parallel.h"

namespace tapeless::kernels {
namespace {

/// The most runs that lie side by side in memory and advance together.
constexpr int64_t kMaxLanes = 512;

/// The steps of a run, counted from its first element.
struct RunSteps {
  StridedWalk walk;
  int64_t count;
  bool exclusive;

  template <class Visit>
  void forEach(const Visit& visit) const {
    const auto [length, stride] = walk.inner();
    for (int64_t first = 0; first < count; first += length) {
      const int64_t offset = walk.offsetOf(first);
      for (int64_t i = 0; i < length; ++i) visit(offset + i * stride);
    }
  }
};

/// A running sum or product that can leave the range of a double and come back.
class WideTotal {
 public:
  WideTotal() = default;
  WideTotal(double start) : value_(start), exponent_(0) {}

  explicit operator double() const {
    return exponent_ == 0 ? value_ : std::scalbln(value_, exponent_);
  }

  void operator+=(double term) {
    if (exponent_ == 0 && std::isfinite(value_ + term)) {
      value_ += term;
      return;
    }
    constexpr int kRoom = 64;
    value_ = std::scalbln(value_, exponent_ - kRoom) + std::scalbn(term, -kRoom);
    exponent_ = kRoom;
    if (const auto whole = static_cast<double>(*this); std::isfinite(whole)) *this = whole;
  }

  void operator*=(double factor) {
    const double product = value_ * factor;
    if (std::isnormal(product) || value_ == 0 || !std::isfinite(value_) || !std::isfinite(factor)) {
      value_ = product;
      return;
    }
    int ofValue = 0;
    int ofFactor = 0;
    value_ = std::frexp(value_, &ofValue) * std::frexp(factor, &ofFactor);
    exponent_ += ofValue + ofFactor;
  }

 private:
  double value_;
  int64_t exponent_;  ///< The total is `value_` times 2 to this power.
};

template <class T, Cumulation kCumulation>
void cumulateLanes(const KernelArgs& args, const RunSteps& steps, int64_t start, int64_t lanes) {
  using Number = std::conditional_t<std::floating_point<T>, double, T>;
  constexpr bool kCanOverflow = kCumulation == Cumulation::Product
                                    ? std::floating_point<T>
                                    : kCumulation == Cumulation::Sum && std::same_as<T, double>;
  using Total = std::conditional_t<kCanOverflow, WideTotal, Number>;
  const Number zero =
      steps.exclusive ? Number{0} : -Number{0};  // Adding -0 keeps a first element's sign.
  const Total identity = kCumulation == Cumulation::Product ? 1 : zero;
  const T* x = args.in<T>(0) + start;
  const T* factors = args.in<T>(kCumulation == Cumulation::ScaledSum ? 1 : 0) + start;
  T* out = args.out<T>() + start;
  const auto advance = [=, exclusive = steps.exclusive](Total& total, int64_t at) {
    const Total before = total;
    if constexpr (kCumulation == Cumulation::Sum) {
      total += x[at];
    } else if constexpr (kCumulation == Cumulation::Product) {
      total *= x[at];
    } else {
      total = (total == 0 || factors[at] == 0 ? 0 : total * factors[at]) + x[at];
    }
    out[at] = static_cast<T>(static_cast<Number>(exclusive ? before : total));
  };
  if (lanes == 1) {  // The total then stays in a register.
    Total total = identity;
    steps.forEach([&](int64_t at) { advance(total, at); });
    return;
  }
  std::array<Total, kMaxLanes> totals;
  std::fill_n(totals.begin(), lanes, identity);
  steps.forEach([&](int64_t at) {
    for (int64_t lane = 0; lane < lanes; ++lane) advance(totals[lane], at + lane);
  });
}

template <class T>
auto findCumulation(Cumulation cumulation) {
  if (cumulation == Cumulation::Sum) return cumulateLanes<T, Cumulation::Sum>;
  if (cumulation == Cumulation::Product) return cumulateLanes<T, Cumulation::Product>;
  return cumulateLanes<T, Cumulation::ScaledSum>;
}

}  // namespace

Kernel cumulate(Cumulation cumulation, const Operand& input, const std::vector<bool>& along,
                Direction direction, const KernelOptions& options) {
  // Each axis goes to the run, to the lanes if it follows all of the run's, or to the outer loop.
  std::vector<int64_t> runSizes(along.size(), 1);
  std::vector<int64_t> outerSizes = runSizes;
  std::vector<int64_t> strides = rowMajorStrides(input.shape);
  int64_t lanes = 1;
  int64_t firstStep = 0;
  bool isTrailing = true;
  for (int64_t axis = std::ssize(along) - 1; axis >= 0; --axis) {
    const int64_t size = input.shape[axis];
    isTrailing &= !along[axis];
    if (isTrailing) {
      lanes *= size;
    } else {
      (along[axis] ? runSizes : outerSizes)[axis] = size;
    }
    if (along[axis] && direction.reverse) {
      firstStep += (size - 1) * strides[axis];
      strides[axis] = -strides[axis];
    }
  }
  const Operand run{input.dtype, runSizes, strides};
  const Operand outer{input.dtype, outerSizes, strides};
  const RunSteps steps{StridedWalk(run), run.shape.size(), direction.exclusive};

  const auto routine = input.dtype == DataType::FLOAT    ? findCumulation<float>(cumulation)
                       : input.dtype == DataType::DOUBLE ? findCumulation<double>(cumulation)
                                                         : findCumulation<uint64_t>(cumulation);
  const int64_t blocksAcross = ceilDiv(lanes, kMaxLanes);
  const int64_t blocks = outer.shape.size() * blocksAcross;
  const int tasks = blocks == 1 ? 1 : taskCount(input.shape.size() * 8, options.threads);
  const auto body = [=, starts = StridedWalk(outer)](const KernelArgs& args) {
    parallelFor(tasks, [&](int task) {
      const TaskRange range(blocks, task, tasks);
      for (int64_t block = range.begin; block < range.end; ++block) {
        const int64_t lane = block % blocksAcross * kMaxLanes;
        routine(args, steps, starts.offsetOf(block / blocksAcross) + firstStep + lane,
                std::min(kMaxLanes, lanes - lane));
      }
    });
  };
  return {.run = body, .inPlace = {{0, 0}}};
}

}  // namespace tapeless::kernels
