#include "core/printing.h"

#include <array>
#include <charconv>
#include <cmath>
#include <ostream>

#include <absl/strings/escaping.h>

#include "core/float_mode.h"
#include "core/visit_data_type.h"

namespace tapeless {
namespace {

/// No more elements than this are shown. Larger arrays show only the ends of each axis.
constexpr int64_t kMaxShown = 256;
constexpr int64_t kShownAtEachEnd = 3;

template <Element T>
std::string formatValue(const T& value) {
  if constexpr (std::same_as<T, std::string>) {
    return message('"', absl::Utf8SafeCEscape(value), '"');
  } else if constexpr (std::same_as<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (Complex<T>) {
    const std::string imaginary = formatValue(value.imag());
    return message(formatValue(value.real()), imaginary.starts_with('-') ? "" : "+", imaginary,
                   'i');
  } else if constexpr (HalfWidth<T>) {
    return formatValue(static_cast<float>(value));
  } else {
    if (std::isnan(value)) return "nan";  // Its sign means nothing, and varies with the CPU.
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr};
  }
}

std::string formatItem(const NDArray& array) {
  return visitDataType(array.dataType(), [&]<class T>() { return formatValue(array.item<T>()); });
}

}  // namespace

std::string detail::formatArray(DataType dtype, const Shape& shape,
                                const std::function<NDArray(const Coordinates&)>& elementAt) {
  const StandardFloatMode mode;
  std::string text = message(dtype, shape, ' ');
  if (shape.size() == 0) return text + "[]";
  const int64_t rank = shape.rank();
  std::vector<int64_t> position(rank);
  int64_t axis = -1;  // The axis along which the last step went; those after it start afresh.
  for (int64_t shown = 1;; ++shown) {
    text.append(rank - 1 - axis, '[');
    text += formatItem(elementAt(position));
    for (axis = rank - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) {
      position[axis] = 0;
      text += ']';
    }
    if (axis < 0) return text;
    if (shown == kMaxShown) return text + ", ..." + std::string(axis + 1, ']');
    text += ", ";
    const int64_t lastFew = shape[axis] - kShownAtEachEnd;
    if (shape.size() > kMaxShown && position[axis] == kShownAtEachEnd && position[axis] < lastFew) {
      position[axis] = lastFew;
      text += "..., ";
    }
  }
}

std::string toString(const NDArray& array) {
  return detail::formatArray(array.dataType(), array.shape(),
                             [&](const Coordinates& position) { return array.get(position); });
}

std::ostream& operator<<(std::ostream& out, const NDArray& array) { return out << toString(array); }

}  // namespace tapeless
