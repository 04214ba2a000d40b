#include "ops/signal/windows.h"

#include <numbers>

#include "ops/shape/checks.h"
#include "tapeless/ops/sd_signal.h"

namespace tapeless {
namespace {

using V = const SDVariable&;

SDVariable windowOfUser(V length, DataType dtype, bool isPeriodic, double a, double b, double c) {
  requireDtype(dtype, kFloating);
  const SDVariable size =
      requireNonNegative(length, length, ValueError("the length cannot be negative"));
  return length.sd().where(cosineWindow(size, isPeriodic, a, b, c), 1, size > 1).castTo(dtype);
}

}  // namespace

SDVariable cosineWindow(V length, bool isPeriodic, double a, double b, double c) {
  const SDVariable period = (isPeriodic ? length : length - 1).castTo(DataType::DOUBLE);
  const SDVariable t =
      2 * std::numbers::pi * positionsBelow(length).castTo(DataType::DOUBLE) / period;
  return a - b * cos(t) + c * cos(2 * t);
}

SDVariable SDSignal::hannWindowImpl(const SDInteger& length, DataType dtype, Flag periodic) const {
  return windowOfUser(length.toVariable(graph()), dtype, periodic, 0.5, 0.5, 0);
}

SDVariable SDSignal::hammingWindowImpl(const SDInteger& length, DataType dtype,
                                       Flag periodic) const {
  return windowOfUser(length.toVariable(graph()), dtype, periodic, 0.54, 0.46, 0);
}

SDVariable SDSignal::blackmanWindowImpl(const SDInteger& length, DataType dtype,
                                        Flag periodic) const {
  return windowOfUser(length.toVariable(graph()), dtype, periodic, 0.42, 0.5, 0.08);
}

}  // namespace tapeless
