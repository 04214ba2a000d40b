#pragma once

// The build undoes the options that loosen arithmetic. This stops it if one has come later on the
// command line, where it would silently change results.
#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || __FLT_EVAL_METHOD__ > 0 || \
    (defined(__GCC_IEC_559) && (__GCC_IEC_559 == 0 || __GCC_IEC_559_COMPLEX == 0))
#error "tapeless needs IEEE arithmetic: give -ffast-math and its like only to your own targets"
#endif
