#pragma once

#include <tapeless/tapeless.h>

/// Low-rank adaptation, or LoRA: adds x a b to each projection of x to queries or values, where
/// `a` and `b` are thin, and `b` starts as zeros. It gives them all. The projections are found by
/// the names that PyTorch's exporter gives those of BERT, in a float32 or an int8 model.
tapeless::Vars addAdapters(const tapeless::SameDiff& sd, int64_t rank);
