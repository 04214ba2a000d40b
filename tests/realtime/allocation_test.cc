// A program of its own, because it replaces the C library's allocator with one that counts.

#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>

#include "tapeless/c.h"
#include "tests/support/checks.h"
#include "tests/support/temporary_folder.h"

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace {

std::atomic<int> allocations = 0;

void* counted(void* memory) {
  ++allocations;
  return memory;
}

}  // namespace

// NOLINTBEGIN: the names are the C library's.
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
void* malloc(size_t bytes) noexcept { return counted(__libc_malloc(bytes)); }
void* calloc(size_t count, size_t bytes) noexcept { return counted(__libc_calloc(count, bytes)); }
void* realloc(void* old, size_t bytes) noexcept { return counted(__libc_realloc(old, bytes)); }
void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  return counted(__libc_memalign(alignment, bytes));
}
int posix_memalign(void** out, size_t alignment, size_t bytes) noexcept {
  *out = aligned_alloc(alignment, bytes);
  return *out == nullptr ? ENOMEM : 0;
}
}
// NOLINTEND

namespace tapeless {

TEST_CASE(
    "a realtime call of a network and its Jacobian allocates nothing, from the first run on") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 6});
  SDVariable y = x;
  for (const int64_t width : {700, 700, 3}) {
    const SDVariable w = sd.var(WeightInit::Xavier, DataType::FLOAT, {y.getShape()[1], width});
    y = tanh(sd.nn().linear(y, w, sd.var(DataType::FLOAT, {width})));
  }
  const SDVariable action = sd.ifCond(
      sd.sum(x) > 0, [&] { return y + sd.random().normal(0, 1, DataType::FLOAT, {3}); },
      [&] { return y; });
  const SDVariable jacobian = sd.jacobian(action, x);
  const NDArray in = normalArray({5, 6}, 1, DataType::FLOAT);
  const std::vector outputs = {NDArray::zeros({5, 3}), NDArray::zeros({5, 3}),
                               NDArray::zeros({5, 3, 5, 6})};
  Function original =
      sd.compile({x}, {y, action, jacobian}, {.shapes = {{5, 6}}, .realtime = true});
  Function clone = original.clone();

  const int before = allocations;
  for (int run = 0; run < 3; ++run) {
    original.run({in}, outputs);
    clone.run({in}, outputs);
  }
  const int after = allocations;
  CHECK(after == before);
  CHECK_CLOSE(outputs[0], y.eval({{x, in}}), 1e-5);
  CHECK_CLOSE(outputs[2], jacobian.eval({{x, in}}), 1e-5);
  CHECK(allocations > after);  // The counter does count.
}

TEST_CASE("linear algebra on small matrices runs in real time") {
  const int64_t n = GENERATE(3, 16);
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::DOUBLE, {5, n, n});
  const SDVariable a = x.mmul(x, true, false, false) + sd.math().eye(n, n, DataType::DOUBLE);
  const SDVariable total = sd.linalg().solve(a, x).sum() + sd.linalg().logdet(a).sum() +
                           sd.math().matrixInverse(a).sum() + sd.math().matrixDeterminant(x).sum() +
                           sd.linalg().qr(x, false)[1].sum() + sd.linalg().eigh(a)[0].sum() +
                           sd.linalg().svd(x, false)[0].sum();
  const SDVariable slope = sd.gradients(total, {x})[0];
  Function function = sd.compile({x}, {slope}, {.realtime = true});
  const NDArray in = normalArray({5, n, n}, 1);
  const NDArray out = NDArray::zeros({5, n, n}, DataType::DOUBLE);

  const int before = allocations;
  function.run({in}, {out});
  const int after = allocations;
  CHECK(after == before);
  CHECK_CLOSE(out, slope.eval({{x, in}}), 1e-9);
}

TEST_CASE("spectra, sparse products and small exponentials run in real time") {
  const int64_t n = GENERATE(1024, 1021);
  const SameDiff sd;
  const SDVariable x = sd.placeHolder(DataType::DOUBLE, {n});
  const SDVariable filtered = sd.signal().irfft(square(sd.signal().rfft(x)), n) / n;
  const SDVariable indices = sd.constant(NDArray::of<int64_t>({{8, 0}, {1, 900}}));
  const SDVariable entries =
      sd.linalg().sparseMmul(indices, sd.slice(x, {0}, {2}), {9, n}, filtered);
  const SDVariable slope = sd.gradients(sd.linalg().expm(entries.reshape({3, 3})), {x})[0];
  Function function = sd.compile({x}, {slope}, {.realtime = true});
  const NDArray in = normalArray({n}, 1);
  const NDArray out = NDArray::zeros({n}, DataType::DOUBLE);

  const int before = allocations;
  function.run({in}, {out});
  const int after = allocations;
  CHECK(after == before);
  CHECK_CLOSE(out, slope.eval({{x, in}}), 1e-9);
}

TEST_CASE("a realtime call from C allocates nothing, whatever its buffers") {
  const TemporaryFolder folder;
  const std::string path = (folder.path() / "model.tlg").string();
  const SameDiff sd;
  sd.math().square("y", sd.placeHolder("x", DataType::DOUBLE, {-1}));
  sd.save(path);
  const int64_t size = 1;
  tapeless_array x = {"x", TAPELESS_DOUBLE, 1, &size, nullptr};
  tapeless_array y = {"y", TAPELESS_DOUBLE, 1, &size, nullptr};
  tapeless_model* model = nullptr;
  tapeless_function* function = nullptr;
  REQUIRE(tapeless_load(path.c_str(), &model) == TAPELESS_OK);
  REQUIRE(tapeless_compile(model, &x, 1, &y, 1, 1, &function) == TAPELESS_OK);

  std::array<double, 4> powers = {2};
  const int before = allocations;
  for (size_t i = 1; i < powers.size(); ++i) {
    x.data = &powers[i - 1];
    y.data = &powers[i];
    tapeless_run(function, &x, 1, &y, 1);
  }
  const int after = allocations;
  CHECK(after == before);
  CHECK(powers.back() == 256);
  tapeless_free_function(function);
  tapeless_free_model(model);
}

TEST_CASE("a streaming filter keeps and resets its state in real time") {
  const SameDiff sd;
  const SDVariable sample = sd.placeHolder(DataType::FLOAT, {1});
  const SDVariable past = sd.placeHolder(DataType::FLOAT, {2});
  const SDVariable window = sd.concat(0, {past, sample});
  const SDVariable output = sd.sum(window * sd.constant(NDArray::vectorOf({1.0F, 10.0F, 100.0F})));
  Function filter = sd.compile({sample}, {output},
                               {.realtime = true, .state = {{past, sd.slice(window, {1}, {2})}}});
  const NDArray in = NDArray::zeros({1});
  const NDArray out = NDArray::zeros({});
  const NDArray start = NDArray::vectorOf({7.0F, 8.0F});
  std::array<float, 4> results{};

  const int before = allocations;
  for (int i = 0; i < 4; ++i) {
    if (i == 3) filter.setState(past, start);
    in.data<float>()[0] = static_cast<float>(i + 1);
    filter.run({in}, {out});
    results[i] = out.data<float>()[0];
  }
  const int after = allocations;
  CHECK(after == before);
  CHECK(results == std::array<float, 4>{100, 210, 321, 487});
}

}  // namespace tapeless

#endif

namespace tapeless {

TEST_CASE("what cannot run in real time is refused by name") {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1});
  const CompileOptions options{.shapes = {{4}}, .realtime = true};
  CHECK_ERROR(ValueError, sd.compile({x}, {x * 2}, {.realtime = true}), "'x'", ".shapes");
  CHECK_ERROR(ValueError, sd.compile({x}, {sd.where("kept", x, x > 0)}, options), "where 'kept'",
              "depends on data");
  const SDVariable past = sd.placeHolder("past", DataType::FLOAT, {-1});
  CHECK_ERROR(ValueError,
              sd.compile({x}, {x * 2}, {.shapes = {{4}}, .realtime = true, .state = {{past, x}}}),
              "the state 'past'");
  Function f = sd.compile({x}, {x * 2}, options);
  CHECK_ERROR(ShapeError, f.run({NDArray::ones({5})}, {NDArray::ones({5})}), "'x' float32[4]");
  CHECK_ERROR(ValueError,
              f.run({NDArray::ones({8}).slice({indices::even()})}, {NDArray::ones({4})}),
              "contiguous");
}

}  // namespace tapeless
