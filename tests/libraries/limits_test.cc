// What the libraries cannot do.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guarded_memory.h"
#include "kernels/linalg/orthogonal_factors.h"
#include "kernels/onednn.h"
#include "tests/support/checks.h"

namespace tapeless::kernels {
namespace {

constexpr int kSetMdwe = 65;  // PR_SET_MDWE, which older headers lack.
constexpr int kNoSuchOption = 77;

/// Whether a convolution, its gradients and a large product of ones count their terms.
bool onesAreCounted(int64_t channels) {
  const SameDiff sd;
  sd.setThreads(1);
  const SDVariable x = sd.var(NDArray::ones({4, channels, 16, 16}));
  const SDVariable w = sd.var(NDArray::ones({2, 2, channels, 24}));
  const SDVariable y = sd.cnn().conv2d(x, w, {.sH = 2, .sW = 2});
  const Vars gradients = sd.gradients(y, {x, w});
  const SDVariable a = sd.placeHolder(DataType::FLOAT, {1000 + channels, 1000 + channels});
  const auto isAll = [](const NDArray& array, int64_t value) {
    return array == NDArray::full(array.shape(), DataType::FLOAT, value);
  };
  const NDArray product = sd.mmul(a, a).eval({{a, NDArray::ones(a.getShape())}});
  return isAll(y.eval(), 4 * channels) && isAll(gradients[0].eval(), 24) &&
         isAll(gradients[1].eval(), 256) && isAll(product, 1000 + channels);
}

}  // namespace

TEST_CASE("a process that may not make memory executable convolves and multiplies") {
  const bool hasUsedOnednn = GENERATE(false, true) && kUsesOnednn;
  const pid_t child = fork();
  if (child == 0) {
    const auto holds = [&]() noexcept {
      if (hasUsedOnednn && !(onesAreCounted(16) && GuardedOnednn::runs() > 0)) return false;
      if (prctl(kSetMdwe, 1, 0, 0, 0) != 0) _exit(kNoSuchOption);
      return onesAreCounted(16) && onesAreCounted(19);
    };
    _exit(holds() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (WEXITSTATUS(status) == kNoSuchOption) SKIP("this kernel has no PR_SET_MDWE");
  CHECK(status == 0);
}

TEST_CASE("a size or a workspace that LAPACK cannot count is refused while planning") {
  const DataType dtype = GENERATE(DataType::FLOAT, DataType::DOUBLE);
  const auto matrix = [&](int64_t m, int64_t n) { return Operand::dense(dtype, {m, n}); };
  CHECK_NOTHROW(eigh(matrix(32766, 32766), {}));
  CHECK_ERROR(ShapeError, eigh(matrix(32767, 32767), {}), "32767 by 32767", "LAPACK");
  CHECK_NOTHROW(svd(matrix(23000, 23000), false, true, {}));
  CHECK_ERROR(ShapeError, svd(matrix(23200, 23200), false, true, {}), "LAPACK");
  CHECK_NOTHROW(svd(matrix(40000, 40000), false, false, {}));
  CHECK_NOTHROW(svd(matrix(100'000'000, 3), false, true, {}));
  CHECK_ERROR(ShapeError, svd(matrix(3, 50000), true, true, {}), "LAPACK");
  CHECK_ERROR(ShapeError, qr(matrix(50000, 3), true, {}), "LAPACK");
  CHECK_ERROR(ShapeError, qr(matrix(2, 70'000'000), false, {}), "LAPACK");
}

}  // namespace tapeless::kernels
