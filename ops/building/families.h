#pragma once

/// Each family of primitives registers itself through one of these. They are called explicitly,
/// because a static link can drop objects that register themselves.
namespace tapeless {

class OpRegistry;

void registerAlongAxisOps(OpRegistry& ops);
void registerArgReduceOps(OpRegistry& ops);
void registerAttentionOps(OpRegistry& ops);
void registerBitCastOps(OpRegistry& ops);
void registerBranchOps(OpRegistry& ops);
void registerBroadcastOps(OpRegistry& ops);
void registerByteOps(OpRegistry& ops);
void registerCheckOps(OpRegistry& ops);
void registerComplexOps(OpRegistry& ops);
void registerConcatOps(OpRegistry& ops);
void registerConvolutionOps(OpRegistry& ops);
void registerCreationOps(OpRegistry& ops);
void registerCumulativeOps(OpRegistry& ops);
void registerDequantizeOps(OpRegistry& ops);
void registerDrawOps(OpRegistry& ops);
void registerElementwiseOps(OpRegistry& ops);
void registerFactorizationOps(OpRegistry& ops);
void registerFourierOps(OpRegistry& ops);
void registerGammaOps(OpRegistry& ops);
void registerGatherOps(OpRegistry& ops);
void registerGradientBlockOps(OpRegistry& ops);
void registerKeyOps(OpRegistry& ops);
void registerListDiffOps(OpRegistry& ops);
void registerLoopOps(OpRegistry& ops);
void registerMatMulOps(OpRegistry& ops);
void registerMatrixExponentialOps(OpRegistry& ops);
void registerNormalizationOps(OpRegistry& ops);
void registerBatchNormLayerOps(OpRegistry& ops);
void registerPatchOps(OpRegistry& ops);
void registerPermuteOps(OpRegistry& ops);
void registerPoolingOps(OpRegistry& ops);
void registerPrintOps(OpRegistry& ops);
void registerRandomOps(OpRegistry& ops);
void registerReduceOps(OpRegistry& ops);
void registerRepeatOps(OpRegistry& ops);
void registerReshapeOps(OpRegistry& ops);
void registerReverseOps(OpRegistry& ops);
void registerScatterOps(OpRegistry& ops);
void registerShapeQueryOps(OpRegistry& ops);
void registerSliceOps(OpRegistry& ops);
void registerSolveOps(OpRegistry& ops);
void registerSparseOps(OpRegistry& ops);
void registerSquareMatrixOps(OpRegistry& ops);
void registerTopKOps(OpRegistry& ops);
void registerVariableAxesOps(OpRegistry& ops);

}  // namespace tapeless
