#pragma once

#include <cstdint>
#include <initializer_list>
#include <sstream>
#include <string>
#include <string_view>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <tapeless/tapeless.h>

namespace tapeless {

inline NDArray normalArray(const Shape& shape, uint64_t seed, DataType dtype = DataType::DOUBLE) {
  const NDArray values = NDArray::zeros(shape, DataType::DOUBLE);
  uint64_t position = 0;
  for (double& value : values.data<double>()) value = RandomStream(seed).normal(position++);
  return values.castTo(dtype);
}

/// Empty if `call` throws a `Kind` whose message has every fragment; else what went wrong.
template <class Kind, class Call>
std::string missingError(const Call& call, std::initializer_list<std::string_view> fragments) {
  try {
    call();
  } catch (const Kind& error) {
    const std::string text = error.what();
    for (const std::string_view fragment : fragments) {
      if (text.find(fragment) == std::string::npos) {
        return message("no '", fragment, "' in: ", text);
      }
    }
    return "";
  }
  return "nothing was thrown";
}

/// The graph as it is after saving and loading.
inline SameDiff reloaded(const SameDiff& sd) {
  std::stringstream bytes;
  sd.save(bytes);
  return SameDiff::load(bytes);
}

/// A graph that repeats the test, once optimised and once not.
inline SameDiff eachWayToRun() {
  SameDiff sd;
  sd.setOptimize(GENERATE(true, false));
  return sd;
}

}  // namespace tapeless

// NOLINTBEGIN(readability-container-size-empty): a failed comparison shows the text.
/// CHECK_ERROR(ShapeError, sd.mmul(a, b), "'a'", "columns")
#define CHECK_ERROR(Kind, expression, ...) \
  CHECK(::tapeless::missingError<Kind>([&] { static_cast<void>(expression); }, {__VA_ARGS__}) == "")
// NOLINTEND(readability-container-size-empty)

#define CHECK_CLOSE(actual, expected, tolerance)                 \
  do {                                                           \
    const ::tapeless::NDArray gotArray = (actual);               \
    const ::tapeless::NDArray wantedArray = (expected);          \
    CAPTURE(gotArray, wantedArray);                              \
    CHECK(gotArray.allClose(wantedArray, tolerance, tolerance)); \
  } while (false)
