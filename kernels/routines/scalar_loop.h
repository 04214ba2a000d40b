#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "kernels/routines.h"
#include "tapeless/core/text.h"

namespace tapeless::kernels {

/// Wrapping arithmetic gives a signed integer the same bits as the unsigned one of its size, so
/// the two share a loop. Any other type stands for itself.
template <class T>
using SameBits =
    typename std::conditional_t<Integer<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <auto kFunction, class... In>
struct ScalarLoop {
  template <size_t... kInput>
  static void run(const RoutineInput* in, void* out, int64_t count) {
    const RoutineInput inputs[] = {in[kInput]...};  // A copy, which no store can alias.
    auto* results = static_cast<std::invoke_result_t<decltype(kFunction), In...>*>(out);
    for (int64_t i = 0; i < count; ++i) {
      results[i] =
          kFunction(static_cast<const In*>(inputs[kInput].data)[i * inputs[kInput].step]...);
    }
  }

  template <size_t... kInput>
  static constexpr MapRoutine routine(std::index_sequence<kInput...>) {
    return run<kInput...>;
  }
};

/// The routine that calls `kFunction`, a function or a lambda, on elements of the types `In`.
template <auto kFunction, class... In>
inline constexpr MapRoutine kScalarLoop =
    ScalarLoop<kFunction, In...>::routine(std::index_sequence_for<In...>());

}  // namespace tapeless::kernels
