// Turns a function of vectors into a routine.

#include <utility>

#include "kernels/routines.h"
#include "kernels/routines/vectors-inl.h"

#if defined(TAPELESS_KERNELS_ROUTINES_VECTOR_LOOP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TAPELESS_KERNELS_ROUTINES_VECTOR_LOOP_INL_H
#undef TAPELESS_KERNELS_ROUTINES_VECTOR_LOOP_INL_H
#else
#define TAPELESS_KERNELS_ROUTINES_VECTOR_LOOP_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace tapeless::kernels::HWY_NAMESPACE {

/// Keeps the compiler from deriving `value` from the loop's trip count. That trades one addition
/// in the loop for dozens of instructions around it, which short runs cannot afford.
template <class T>
HWY_INLINE void keepAsCounted(T& value) {
  asm("" : "+r"(value));
}

/// Reads an input one vector at a time. A repeated value fills a vector, so it is read like a run
/// that never advances, and one loop serves every mix of the two.
template <class V>
class Reader {
 public:
  static_assert(sizeof(V) <= kVectorBytes);

  HWY_INLINE explicit Reader(const RoutineInput& input)
      : next_(static_cast<const Lane<V>*>(input.data)), stride_(input.step * kLanes<V>) {}

  HWY_INLINE V whole() {
    const V values = hn::LoadU(kTag<V>, next_);
    next_ += stride_;
    keepAsCounted(next_);
    return values;
  }

  /// Pads with ones, which send no function down a slow path.
  HWY_INLINE V last(int64_t count) const { return loadPartial(next_, count, splat<V>(1)); }

 private:
  const Lane<V>* next_;
  int64_t stride_;
};

template <auto kFunction, int kUnroll, class Out, class... Readers>
HWY_INLINE void mapVectors(Lane<Out>* out, int64_t count, Readers... readers) {
  constexpr int64_t kStep = kLanes<Out>;
  if constexpr (kUnroll > 1) {
    for (; count >= kUnroll * kStep; count -= kUnroll * kStep, out += kUnroll * kStep) {
      HWY_UNROLL(4)
      for (int i = 0; i < kUnroll; ++i) {
        hn::StoreU(kFunction(readers.whole()...), kTag<Out>, out + i * kStep);
      }
      keepAsCounted(count);
    }
  }
  for (; count >= kStep; count -= kStep, out += kStep) {
    hn::StoreU(kFunction(readers.whole()...), kTag<Out>, out);
    keepAsCounted(count);
  }
  if (count > 0) storePartial(kFunction(readers.last(count)...), out, count);
}

template <auto kFunction, int kUnroll, class Signature = decltype(kFunction)>
struct VectorLoop;

template <auto kFunction, int kUnroll, class Out, class... In>
struct VectorLoop<kFunction, kUnroll, Out (*)(In...)> {
  static void run(const RoutineInput* in, void* out, int64_t count) {
    read(in, static_cast<Lane<Out>*>(out), count, std::index_sequence_for<In...>());
  }

  template <size_t... kInput>
  static HWY_INLINE void read(const RoutineInput* in, Lane<Out>* out, int64_t count,
                              std::index_sequence<kInput...>) {
    mapVectors<kFunction, kUnroll, Out>(out, count, Reader<In>(in[kInput])...);
  }
};

/// The routine that calls `kFunction`, whose parameters and result are vectors with equally many
/// lanes. Their lane types are the types of the elements; BOOL is uint8_t.
template <auto kFunction>
inline constexpr MapRoutine kVectorLoop = VectorLoop<kFunction, 1>::run;

/// The same, for a function so short that the loop around it would be most of the cost.
template <auto kFunction>
inline constexpr MapRoutine kUnrolledLoop = VectorLoop<kFunction, 4>::run;

}  // namespace tapeless::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
