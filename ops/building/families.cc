#include "ops/building/families.h"

#include "tapeless/ops/primitive.h"

namespace tapeless {

OpRegistry& opRegistry() {
  static OpRegistry* const kRegistry = [] {
    auto* ops = new OpRegistry;  // Never destroyed, since a static graph may be saved at exit.
    registerAlongAxisOps(*ops);
    registerArgReduceOps(*ops);
    registerAttentionOps(*ops);
    registerBitCastOps(*ops);
    registerBranchOps(*ops);
    registerBroadcastOps(*ops);
    registerByteOps(*ops);
    registerCheckOps(*ops);
    registerComplexOps(*ops);
    registerConcatOps(*ops);
    registerConvolutionOps(*ops);
    registerCreationOps(*ops);
    registerCumulativeOps(*ops);
    registerDequantizeOps(*ops);
    registerDrawOps(*ops);
    registerElementwiseOps(*ops);
    registerFactorizationOps(*ops);
    registerFourierOps(*ops);
    registerGammaOps(*ops);
    registerGatherOps(*ops);
    registerGradientBlockOps(*ops);
    registerKeyOps(*ops);
    registerListDiffOps(*ops);
    registerLoopOps(*ops);
    registerMatMulOps(*ops);
    registerMatrixExponentialOps(*ops);
    registerNormalizationOps(*ops);
    registerBatchNormLayerOps(*ops);
    registerPatchOps(*ops);
    registerPermuteOps(*ops);
    registerPoolingOps(*ops);
    registerPrintOps(*ops);
    registerRandomOps(*ops);
    registerReduceOps(*ops);
    registerRepeatOps(*ops);
    registerReshapeOps(*ops);
    registerReverseOps(*ops);
    registerScatterOps(*ops);
    registerShapeQueryOps(*ops);
    registerSliceOps(*ops);
    registerSolveOps(*ops);
    registerSparseOps(*ops);
    registerSquareMatrixOps(*ops);
    registerTopKOps(*ops);
    registerVariableAxesOps(*ops);
    return ops;
  }();
  return *kRegistry;
}

}  // namespace tapeless
