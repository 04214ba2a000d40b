#pragma once

// All of tapeless's public API. To define an op of your own, include tapeless/ops/primitive.h too.

#ifndef __cplusplus
#error "tapeless.h is for C++20. From C, include <tapeless/c.h>."
#elif __cplusplus < 202002L
#error "tapeless needs C++20. Compile with -std=c++20, or a later standard."
#else

#include "tapeless/api/same_diff.h"
#include "tapeless/autodiff/check_gradient.h"
#include "tapeless/core/element_sequence.h"
#include "tapeless/core/indices.h"
#include "tapeless/core/ndarray.h"
#include "tapeless/core/scalar_op.h"
#include "tapeless/core/sparse_ndarray.h"
#include "tapeless/ops/distributions.h"
#include "tapeless/ops/layers.h"
#include "tapeless/ops/operators.h"
#include "tapeless/serialization/arrays/array_files.h"
#include "tapeless/serialization/atomic_file.h"
#include "tapeless/training/data/csv.h"
#include "tapeless/training/data/idx.h"
#include "tapeless/training/evaluation/calibration.h"
#include "tapeless/training/evaluation/classification.h"
#include "tapeless/training/evaluation/regression.h"
#include "tapeless/training/evaluation/roc.h"
#include "tapeless/training/listeners/checkpoint_listener.h"
#include "tapeless/training/listeners/early_stopping_listener.h"
#include "tapeless/training/listeners/plateau_listener.h"
#include "tapeless/training/listeners/profiling_listener.h"
#include "tapeless/training/listeners/progress_listener.h"
#include "tapeless/training/listeners/tensor_board_listener.h"
#include "tapeless/training/listeners/weight_average_listener.h"

#endif
