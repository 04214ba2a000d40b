"""Imported ops on NaN, on huge and tiny numbers, and on an empty batch."""

import re

import numpy as np
from support import Arrays, CommandCase, model_of, normal

# Nodes for x [N, 4, 6, 6], whose other inputs are in `companions` or `SETTINGS`.
BATCHED = """
Abs(x); Acos(x); Acosh(x); Add(x, x); And(b, b); ArgMax<axis = 1>(x); Asin(x); Asinh(x); Atan(x);
ArgMin<axis = 2, select_last_index = 1>(x); Atanh(x); Attention<is_causal = 1>(x, x, x);
Attention<softcap = 1.0, is_causal = 1>(x, x, x); Attention(x, x, x, x);
Attention<q_num_heads = 2, kv_num_heads = 2>(rows, rows, rows); AffineGrid(theta, shape);
AveragePool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1, count_include_pad = 1>(x);
BatchNormalization(x, c, c, c, c); Bernoulli(x); BitShift<direction = "LEFT">(u, u);
BitwiseAnd(u, u); BitwiseNot(u); BitwiseOr(u, u); BitwiseXor(u, u); Cast<to = 11>(x);
CastLike(x, u); Ceil(x); Celu(x); CenterCropPad<axes = [2, 3]>(x, pair); Clip(x, half);
Col2Im(rows, plane, square); Compress<axis = 1>(x, flags); Concat<axis = 1>(x, x);
ConstantOfShape(shape); Conv(x, filters); Conv<group = 2, auto_pad = "SAME_UPPER">(x, halves);
ConvInteger(u, bytes); ConvTranspose<strides = [2, 2]>(x, filters); Cos(x); Cosh(x);
CumProd(x, one); CumSum(x, one); DepthToSpace<blocksize = 2>(x); DequantizeLinear(u, half); Det(x);
Div(x, x); Dropout(x, half, yes); DynamicQuantizeLinear(x); Elu(x); Equal(x, x); Erf(x); Exp(x);
Einsum<equation = "nchw,ncwv->nhv">(x, x); Expand(x, shape); Expm1(x); EyeLike(flat); Flatten(x);
Floor(x); Gather<axis = 2>(x, pair); GatherElements<axis = 1>(x, i); GeGLU(x, x); Gelu(x);
GatherND<batch_dims = 1>(x, places); Gemm(flat, matrix); GlobalAveragePool(x); GlobalLpPool(x);
GlobalLpPool<p = 3>(x); GlobalMaxPool(x); Greater(x, x); GreaterOrEqual(x, x); GridSample(x, grid);
GridSample<mode = "cubic", padding_mode = "reflection">(x, grid); HardSigmoid(x); HardSwish(x);
GroupNormalization<num_groups = 2>(x, c, c); Hardmax(x); Identity(x); IsInf(x); IsNaN(x);
GRU<layout = 1, hidden_size = 1>(rows, w3, r3); LSTM<layout = 1, hidden_size = 1>(rows, w4, r4);
RNN<layout = 1, hidden_size = 1>(rows, w1, r1); InstanceNormalization(x, c, c); LRN<size = 3>(x);
LayerNormalization(x, gain); LayerNormalization<axis = 1>(x, gain); LeakyRelu(x); Less(x, x);
LessOrEqual(x, x); Log(x); Log1p(x); LogSoftmax(x); LpNormalization(x); MatMul(x, x);
LpPool<kernel_shape = [2, 2]>(x); MatMulInteger(u, u); Max(x, x); Mean(x, x); Min(x, x); Mish(x);
MaxPool<kernel_shape = [2, 2]>(x); MaxUnpool<kernel_shape = [2, 2]>(x, i); Mod<fmod = 1>(x, x);
MeanVarianceNormalization(x); Mul(x, x); Neg(x); Not(b); Or(b, b); OneHot(i, three, pair);
NegativeLogLikelihoodLoss<reduction = "none">(x, labels); PRelu(x, gain); Pad(x, pads);
Pad<mode = "reflect">(x, pads); Pow(x, x);
QLinearConv(u, half, zero, bytes, half, zero, half, zero);
QLinearMatMul(u, half, zero, u, half, zero, half, zero); QuantizeLinear(x, half); Reciprocal(x);
RMSNormalization(x, gain); RandomNormalLike(x); RandomUniformLike(x); ReduceL1(x, pair);
ReduceL2(x, pair); ReduceLogSum(x, pair); ReduceLogSumExp(x, pair); ReduceMax(x, pair);
ReduceMean(x, pair); ReduceMin(x, pair); ReduceProd(x, pair); ReduceSum(x, pair); Relu(x);
ReduceSumSquare(x, pair); Reshape<allowzero = 1>(x, shape); Resize(x, , scales); Round(x);
Resize<mode = "cubic", antialias = 1>(x, , , sizes); RotaryEmbedding(x, angles, angles);
ReverseSequence<batch_axis = 0, time_axis = 1>(x, lengths); STFT(signal, one, c); Selu(x);
ScatterElements<axis = 1, reduction = "mean">(x, i, x); ScatterND(x, places, x); Shrink(x);
Sigmoid(x); Sign(x); Sin(x); Sinh(x); Slice(x, square, plane, pair); Softmax(x); Softplus(x);
SoftmaxCrossEntropyLoss<reduction = "none">(x, labels); Softsign(x); SpaceToDepth<blocksize = 2>(x);
Split<axis = 1, num_outputs = 1>(x); Sqrt(x); Squeeze(signal, second); Sub(x, x); Sum(x, x);
SwiGLU(x, x); Swish(x); Tan(x); Tanh(x); TensorScatter(x, x, lengths); ThresholdedRelu(x);
Tile(x, repeats); TopK(x, second); TopK<largest = 0>(x, second); Transpose<perm = [0, 3, 1, 2]>(x);
Trilu(x); Unsqueeze(x, pair); Where(b, x, x); Xor(b, b)
"""
LISTS = {"pair": [2, 3], "square": [2, 2], "plane": [3, 4], "second": [2], "one": 1, "three": 3}
LISTS |= {"pads": [0, 0, 1, 2, 0, 0, 1, -1], "repeats": [1, 2, 1, 1], "flags": [True, False, True]}
SETTINGS: Arrays = {name: np.array(each) for name, each in LISTS.items()}
SETTINGS |= {"yes": np.array(True), "half": np.array(0.5, "f4"), "zero": np.array(0, "u1")}
SETTINGS |= {"bytes": np.ones((2, 4, 3, 3), "u1"), "scales": np.array([1, 1, 2, 0.5], "f4")}
SETTINGS |= {"c": abs(normal(4)), "gain": normal(6), "matrix": normal(6, 2)}
SETTINGS |= {"filters": normal(4, 4, 3, 3), "halves": normal(4, 2, 3, 3)}
SETTINGS |= {f"{w}{n}": normal(1, n, size) for n in (1, 3, 4) for w, size in (("w", 6), ("r", 1))}
FLOATS = {"x": (4, 6, 6), "rows": (4, 6), "flat": (6,), "grid": (3, 5, 2), "theta": (2, 3)}
FLOATS |= {"angles": (6, 3), "signal": (8, 1)}


def companions(batch: int) -> Arrays:
    integers = {"i": (4, 6, 6), "labels": (6, 6), "places": (1,), "lengths": ()}
    arrays: Arrays = {name: np.zeros((batch, *shape), "i8") for name, shape in integers.items()}
    arrays |= {"b": arrays["i"] == 0, "u": arrays["i"].astype("u1")}
    return arrays | {"shape": np.array([batch, 4, 6, 6]), "sizes": np.array([batch, 4, 3, 9])}


class EmptyBatch(CommandCase):
    def test_every_op_and_its_gradient(self) -> None:
        """Each result is that of a batch of 1 without its row, and each gradient is 0."""
        one, none = (
            companions(batch) | {f"{k}0": normal(batch, *shape) for k, shape in FLOATS.items()}
            for batch in (1, 0)
        )
        weights = SETTINGS | {"w": np.ones(1, "f4")}
        scaled = [f"{name} = Mul({name}0, w)" for name in FLOATS]
        nodes = [f"y{i} = {node}" for i, node in enumerate(BATCHED.split(";"))]
        built = model_of(scaled + nodes, one, 29, **weights)
        (theta,) = (value for value in built.graph.input if value.name == "theta0")
        theta.type.tensor_type.shape.dim[1].dim_value = 2
        model = self.save(built)
        full, empty = self.outputs(model, one), self.outputs(model, none)
        self.assertEqual(len(full), len(nodes))
        self.assert_close(empty, {name: each[:0] for name, each in full.items()})
        floating = [f"--fetch={name}" for name, each in full.items() if each.dtype == "f4"]
        gradients = self.outputs(model, none, "--gradients", *floating)
        self.assertIn("w", gradients)
        self.assert_close(gradients, {name: np.zeros_like(weights[name]) for name in gradients})

    def test_no_op_is_left_out(self) -> None:
        without_batch = {"BlackmanWindow", "Constant", "HammingWindow", "HannWindow", "If", "Loop"}
        without_batch |= {
            "NonZero",
            "RandomNormal",
            "RandomUniform",
            "Range",
            "Scan",
            "Shape",
            "Size",
        }
        table = "".join(row.split("|")[1] for row in self.tapeless("ops").splitlines())
        ops = set(re.findall(r"[A-Z]\w+", table)) - without_batch - {"Scatter", "Upsample"}
        self.assertEqual(ops, set(re.findall(r"\b([A-Z]\w+)[<(]", BATCHED)))


class Numbers(CommandCase):
    def test_top_k_ranks_nan_above_infinity(self) -> None:
        for dtype in ("f2", "f4", "f8"):
            most = np.finfo(dtype).max
            x = np.array(
                [[2, np.nan, np.inf, most, -np.inf, np.nan], [np.nan, 2, 1, 1, 0, 3]], dtype
            )
            for k in (0, 2, 5, 6):
                nodes = ["y, yi = TopK<largest = 0>(x, k)"]
                order = np.argsort(x, kind="stable")[:, :k]
                found = self.run_nodes(nodes, {"x": x, "k": np.array([k])})
                self.assert_close(found, {"y": np.take_along_axis(x, order, 1), "yi": order})

    def test_extremes_find_the_first_nan(self) -> None:
        x = np.array([2, np.nan, 1, np.nan], "f4")
        nodes = ["y = ArgMax(x)", "y1 = ArgMin(x)", "y2 = ArgMin<select_last_index = 1>(x)"]
        expected = {"y": np.array([1]), "y1": np.array([1]), "y2": np.array([3])}
        self.assert_close(self.run_nodes(nodes, {"x": x}), expected)

    def test_statistics_of_huge_and_of_equal_numbers(self) -> None:
        x = np.array([[2e19, -2e19], [1000.1, 1000.1]], "f4")
        nodes = ["y = MeanVarianceNormalization<axes = [1]>(x)"]
        nodes += ["unit, mean, y1 = LayerNormalization<epsilon = 0.25>(x, gain)"]
        found = self.run_nodes(nodes, {"x": x, "gain": np.ones(2, "f4")})
        np.testing.assert_allclose(found["y"], [[1, -1], [0, 0]], 1e-6)
        np.testing.assert_allclose(found["y1"], [[5e-20], [2.0]], 1e-6)

    def test_a_pool_of_zeros_has_a_gradient_of_zero(self) -> None:
        x = np.array([[[0, 0, 3, 0]]], "f4")
        for p in (1, 2, 3):
            node = f"y = LpPool<kernel_shape = [2], strides = [2], p = {p}>(x)"
            found = self.outputs(self.save(model_of([node], {}, x=x)), {}, "--gradients")
            self.assert_close(found, {"x": x / 3})

    def test_a_border_may_be_cropped_from_the_other_end(self) -> None:
        for pads, count in (([-4, 2], 1), ([3, -4], 2), ([-3, 0], 0)):
            arrays: Arrays = {"x": np.ones(3, "f4"), "pads": np.array(pads)}
            self.assert_close(
                self.run_nodes(["y = Pad(x, pads)"], arrays), {"y": np.zeros(count, "f4")}
            )
