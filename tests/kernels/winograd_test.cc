#include <functional>
#include <map>

#include "convolutions.h"
#include "instruction_set.h"

namespace tapeless::kernels {
namespace {

/// Its tiles are ragged, and its channels are no whole vectors.
Convolution tiledProblem(Gives gives) {
  return {gives,
          DataType::FLOAT,
          {6, 19, {{{}, windowAxis(15, 3, 1, 1, 2, 0), windowAxis(15, 3, 1, 1, 0, 1)}}},
          17,
          1};
}

/// Multiplies each element by what its pixel or tap, and its channel, call for.
void scale(const NDArray& array, int64_t channels,
           const std::function<float(int64_t place, int64_t channel)>& factorOf) {
  int64_t i = 0;
  for (float& value : array.data<float>()) {
    value *= factorOf(i / channels, i % channels);
    ++i;
  }
}

}  // namespace

TEST_CASE("Winograd's error in each result is bounded by that result's own terms") {
  const EachInstructionSet set;
  const Convolution c = tiledProblem(GENERATE(Gives::Output, Gives::FilterGradient));
  using Factor = std::function<float(int64_t, int64_t)>;
  std::map<std::string, Factor> patterns = {
      {"ordinary", [](int64_t, int64_t) { return 1.0F; }},
      {"quiet regions", [](int64_t place, int64_t) { return place % 15 < 7 ? 1e-7F : 1; }},
      {"zero regions", [](int64_t place, int64_t) { return place % 15 < 7 ? 0.0F : 1; }},
      {"a single place", [](int64_t place, int64_t) { return place == 5 ? 1.0F : 0; }},
      {"a loud edge", [](int64_t place, int64_t) { return place % 15 == 0 ? 1e5F : 1; }},
      {"one loud channel",
       [](int64_t place, int64_t i) { return i == 3 && place % 9 == 4 ? 1e6F : 1; }},
      {"unlike channels", [](int64_t, int64_t i) { return std::pow(10.0F, i - 8.0F); }},
      {"huge", [](int64_t place, int64_t i) { return place == 4 && i == 0 ? 1e37F : 1; }}};
  for (const float odd : {30.0F, 1e3F, 1e6F, 1e20F, NAN, INFINITY}) {
    patterns[message("a place of ", odd)] = [=](int64_t place, int64_t) {
      return place == 7 ? odd : 1;
    };
  }
  const Kernel kernel = convolveByWinograd(c, {2});
  REQUIRE(kernel.run);
  const Tensors plain(c);
  for (const auto& [name, factorOf] : patterns) {
    for (const bool isOfImages : {true, false}) {
      Tensors data = plain;
      if (isOfImages) {
        scale(data.x = data.x.dup(), c.windows.channels, factorOf);
      } else if (c.result == Gives::Output) {
        scale(data.w = data.w.dup(), c.windows.channels * c.filters, factorOf);
      } else {
        scale(data.y = data.y.dup(), c.filters, factorOf);
      }
      CAPTURE(name, isOfImages, c.result);
      CHECK(errorOverTerms(kernel, c, data) < 256 * 0x1p-23);  // What `WinogradBounds` allows.
    }
  }
}

TEST_CASE("Winograd's method serves data that has been through a relu") {
  const Convolution c = tiledProblem(GENERATE(Gives::Output, Gives::FilterGradient));
  const Kernel kernel = convolveByWinograd(c, {});
  Tensors data(c);
  // With whole numbers the direct sums are exact, and Winograd's are not.
  for (NDArray* array : {&data.x, &data.w, &data.y}) {
    for (float& value : array->data<float>()) {
      value = array == &data.w || value > 0 ? std::round(value * 50) : 0;
    }
  }
  const std::vector<float> result = data.resultOf(kernel, c.result).toVector<float>();
  CHECK(std::ranges::count_if(result, [](float x) { return x != std::round(x); }) >
        std::ssize(result) / 4);
}

TEST_CASE("the bits of an image's convolution do not depend on the other images") {
  const Convolution c = tiledProblem(Gives::Output);
  const Kernel kernel = convolveByWinograd(c, {2});
  const Tensors data(c);
  const auto secondImage = [&] {
    return data.resultOf(kernel, c.result).withShape({6, -1}).get({1});
  };
  const NDArray before = secondImage();
  const float odd = GENERATE(1e20F, NAN);
  for (const int64_t image : {0, 2}) data.x.withShape({6, -1}).setScalar(odd, {image, 4000});
  CHECK(secondImage() == before);
}

TEST_CASE("the unoptimised run convolves directly, and so whole numbers exactly") {
  const auto resultsIn = [](DataType dtype) {
    const SameDiff sd;
    sd.setOptimize(false);
    const auto wholeNumbers = [&](const Shape& shape) {
      return sd.var((normalArray(shape, 1) * 5).castTo(DataType::INT32).castTo(dtype));
    };
    const SDVariable x = wholeNumbers({8, 16, 16, 16});
    const SDVariable w = wholeNumbers({3, 3, 16, 16});
    const SDVariable y = sd.cnn().conv2d(x, w, {.pH = 1, .pW = 1});
    const Vars gradients = sd.gradients(y * sd.stopGradient(x), {x, w});
    return std::vector{y.eval().toVector<double>(), gradients[0].eval().toVector<double>(),
                       gradients[1].eval().toVector<double>()};
  };
  CHECK((resultsIn(DataType::FLOAT) == resultsIn(DataType::DOUBLE)));
}

}  // namespace tapeless::kernels
