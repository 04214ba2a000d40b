// Highway, built for AVX-512, AVX2 and one baseline. Include this in place of Highway's own
// foreach_target.h and highway.h. A source file that is compiled once per instruction set starts:
//
//   #define HWY_TARGET_INCLUDE "kernels/this_file.cc"
//   #include "kernels/targets-inl.h"
//
// There is no include guard, because Highway reads the file again for each instruction set.

#include "core/strict_math.h"

#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_EMU128 | HWY_SCALAR))
#endif

#ifdef HWY_TARGET_INCLUDE
#include <hwy/foreach_target.h>
#endif
#include <hwy/highway.h>
