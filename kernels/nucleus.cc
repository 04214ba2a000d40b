#include "kernels/nucleus.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "kernels/ranking_rows.h"

namespace tapeless::kernels {
namespace {

struct WeightedClass {
  double weight;
  int64_t position;

  /// Whether it is kept sooner.
  bool operator<(const WeightedClass& other) const {
    return weight != other.weight ? weight > other.weight : position < other.position;
  }
};

void keepNucleus(const double* row, int64_t length, double share, WeightedClass* classes,
                 double* out) {
  const double total = std::reduce(row, row + length);
  // All that are lighter than this weigh less together than what is to be left out.
  const double least = total * (1 - share) / static_cast<double>(2 * length);
  WeightedClass* end = classes;
  for (int64_t i = 0; i < length; ++i) {
    *end = {row[i], i};
    end += row[i] > least ? 1 : 0;
  }
  // Those before `open` are kept, and the last one to keep lies before `end`.
  double missing = total * share;
  for (WeightedClass* open = classes; end - open > 1;) {
    WeightedClass* middle = open + (end - open) / 2;
    std::nth_element(open, middle, end);
    const double sum = std::transform_reduce(open, middle, 0.0, std::plus(),
                                             [](const WeightedClass& c) { return c.weight; });
    if (sum >= missing) {
      end = middle;
    } else {
      missing -= sum;
      open = middle;
    }
  }
  std::fill_n(out, length, 0.0);
  for (const WeightedClass* kept = classes; kept < end; ++kept) out[kept->position] = kept->weight;
}

}  // namespace

Kernel nucleus(const Operand& rows, double share, const KernelOptions& options) {
  const int64_t length = rows.shape[-1];
  const auto work = [=](const KernelArgs& args, int64_t row, WeightedClass* classes) {
    keepNucleus(args.in<double>(0) + row * length, length, share, classes,
                args.out<double>() + row * length);
  };
  return rankingEachRow<WeightedClass>(rows.shape, options, work);
}

}  // namespace tapeless::kernels
