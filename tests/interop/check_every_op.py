"""Every imported op on an empty batch, and its gradient."""

import re

import numpy as np
import onnx
from support import Arrays, CommandCase, model_of, normal

# Nodes for x [N, 4, 6, 6], whose other inputs are in `companions` or `SETTINGS`.
BATCHED = """
Abs(x); Acos(x); Acosh(x); Add(x, x); And(b, b); ArgMax<axis = 1>(x); Asin(x); Asinh(x); Atan(x);
ArgMin<axis = 2, select_last_index = 1>(x); Atanh(x); Attention<is_causal = 1>(x, x, x);
Attention<softcap = 1.0, is_causal = 1>(x, x, x); Attention(x, x, x, x);
Attention<q_num_heads = 2, kv_num_heads = 2>(rows, rows, rows); AffineGrid(theta, shape);
com.microsoft.Attention<num_heads = 1, unidirectional = 1>(rows, projection);
com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 2>(rows, rows, rows, , ,
lengths, time);
com.microsoft.MultiHeadAttention<num_heads = 2>(rows, rows, rows);
com.microsoft.RotaryEmbedding(rows, one, turns, turns);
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
Trilu(x); Unsqueeze(x, pair); Where(b, x, x); Xor(b, b);
SimplifiedLayerNormalization(x, gain); com.microsoft.BiasGelu(x, gain); com.microsoft.Gelu(x);
com.microsoft.EmbedLayerNormalization(ids, , table, table, , gain, gain);
com.microsoft.FastGelu(x, gain); com.microsoft.FusedConv<activation = "Tanh">(x, filters);
com.microsoft.FusedGemm<activation = "Tanh">(flat, matrix); com.microsoft.QuickGelu(x);
com.microsoft.FusedMatMul<transA = 1>(x, x); com.microsoft.SkipLayerNormalization(rows, rows, gain);
com.microsoft.SkipSimplifiedLayerNormalization(rows, rows, gain);
BitCast<to = 3>(u); CausalConvWithState(rows, taps); DFT(signal); DeformConv(x, dots, shifts);
GroupedMatMul(flat, experts, ids); LinearAttention<q_num_heads = 2, kv_num_heads = 2,
update_rule = "gated">(rows, rows, rows, , rows); LogCumSumExp<axis = 2>(x); OptionalGetElement(x);
Pack<bits = 4>(u); RoiAlign(x, boxes, lengths); Unpack<bits = 4>(u, twelve);
ai.onnx.preview.FlexAttention(x, x, x); com.microsoft.DequantizeLinear(u, half);
com.microsoft.DynamicQuantizeLSTM<layout = 1>(rows, qw, qr, , , , , , unit, zeros, unit, zeros);
com.microsoft.DynamicQuantizeMatMul(flat, codes, half); com.microsoft.QuantizeLinear(x, half);
com.microsoft.GatherBlockQuantized<block_size = 16>(nibbles, ids, blocks);
com.microsoft.MatMulIntegerToFloat(u, codes, half, half);
com.microsoft.MatMulNBits<K = 6, N = 2, block_size = 16>(flat, nibbles, blocks);
com.microsoft.QAttention<num_heads = 1>(u3, codes, gain, half, half);
com.microsoft.QEmbedLayerNormalization(ids, , codes, codes, , line, line, , half, half, , half,
half, zero, zero, , zero, zero); com.microsoft.QGemm(u2, half, zero, codes, half, zero);
com.microsoft.QLinearAdd(u, half, zero, u, half, zero, half, zero);
com.microsoft.QLinearAveragePool<kernel_shape = [2, 2]>(u, half, zero, half, zero);
com.microsoft.QLinearConcat<axis = 1>(half, zero, u, half, zero);
com.microsoft.QLinearGlobalAveragePool(u, half, zero, half, zero);
com.microsoft.QLinearLeakyRelu(u, half, zero, half, zero);
com.microsoft.QLinearMul(u, half, zero, u, half, zero, half, zero);
com.microsoft.QLinearSigmoid(u, half, zero, half, zero);
com.microsoft.QLinearSoftmax<opset = 13>(u, half, zero, half, zero);
com.microsoft.QLinearWhere(b, u, half, zero, u, half, zero, half, zero)
"""
LISTS = {"pair": [2, 3], "square": [2, 2], "plane": [3, 4], "second": [2], "one": 1, "three": 3}
LISTS |= {"pads": [0, 0, 1, 2, 0, 0, 1, -1], "repeats": [1, 2, 1, 1], "flags": [True, False, True]}
SETTINGS: Arrays = {name: np.array(each) for name, each in LISTS.items()}
SETTINGS |= {"yes": np.array(True), "half": np.array(0.5, "f4"), "zero": np.array(0, "u1")}
SETTINGS |= {"bytes": np.ones((2, 4, 3, 3), "u1"), "scales": np.array([1, 1, 2, 0.5], "f4")}
SETTINGS |= {"c": abs(normal(4)), "gain": normal(6), "matrix": normal(6, 2), "table": normal(3, 6)}
SETTINGS |= {"filters": normal(4, 4, 3, 3), "halves": normal(4, 2, 3, 3)}
SETTINGS |= {f"{w}{n}": normal(1, n, size) for n in (1, 3, 4) for w, size in (("w", 6), ("r", 1))}
SETTINGS |= {"taps": normal(4, 1, 3), "dots": normal(3, 4, 1, 1), "experts": normal(2, 6, 3)}
SETTINGS["twelve"] = np.array(12)
SETTINGS |= {"projection": normal(6, 6), "turns": normal(5, 3), "time": np.array(4)}
BYTES = {"codes": (6, 6), "line": (6,), "nibbles": (2, 8), "qw": (1, 6, 4), "qr": (1, 1, 4)}
SETTINGS |= {name: np.full(shape, 3, "u1") for name, shape in (BYTES | {"zeros": (1,)}).items()}
SETTINGS |= {"unit": np.ones(1, "f4"), "blocks": normal(2, 1)}
FLOATS = {"x": (4, 6, 6), "rows": (4, 6), "flat": (6,), "grid": (3, 5, 2), "theta": (2, 3)}
FLOATS |= {"angles": (6, 3), "signal": (8, 1), "shifts": (2, 6, 6), "boxes": (4,)}


def companions(batch: int) -> Arrays:
    integers = {"i": (4, 6, 6), "labels": (6, 6), "places": (1,), "lengths": (), "ids": (2,)}
    arrays: Arrays = {name: np.zeros((batch, *shape), "i8") for name, shape in integers.items()}
    arrays |= {"b": arrays["i"] == 0, "u": arrays["i"].astype("u1")}
    arrays |= {"u3": arrays["u"][:, 0], "u2": arrays["u"][:, 0, 0]}
    return arrays | {"shape": np.array([batch, 4, 6, 6]), "sizes": np.array([batch, 4, 3, 9])}


def model_for(nodes: list[str], arrays: Arrays, weights: Arrays) -> onnx.ModelProto:
    model = model_of(nodes, arrays, 29, **weights)
    (theta,) = (value for value in model.graph.input if value.name == "theta0")
    theta.type.tensor_type.shape.dim[1].dim_value = 2
    return model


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
        model = self.save(model_for(scaled + nodes, one, weights))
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
        without_batch |= {"DequantizePacked", "MelWeightMatrix", "NonMaxSuppression", "Unique"}
        without_batch |= {"OptionalHasElement"}
        table = "".join(row.split("|")[1] for row in self.tapeless("ops").splitlines())
        ops = set(re.findall(r"[A-Z]\w+", table)) - without_batch - {"Scatter", "Upsample"}
        self.assertEqual(ops, set(re.findall(r"\b([A-Z]\w+)[<(]", BATCHED)))


class Gradients(CommandCase):
    def test_they_equal_finite_differences(self) -> None:
        """Each node has its own weight t, which moves all its floating inputs in one direction."""
        left_out = re.compile(
            "Quantize|NBits|QAttention|QEmbed|QGemm|microsoft.QLinear|Random|Bernoulli|Dropout|Acosh"
        )
        chosen = [node for node in BATCHED.split(";") if not left_out.search(node)]
        dice = np.random.default_rng(0)
        arrays, nodes = companions(2), []
        arrays["i"] = np.broadcast_to(np.arange(4)[:, None, None], (2, 4, 6, 6)).copy()
        arrays["places"] = np.array([[1], [0]])
        weights = {k: x.astype("f8") if x.dtype == "f4" else x for k, x in SETTINGS.items()}
        for name, shape in FLOATS.items():
            arrays[f"{name}0"] = dice.uniform(0.1, 0.9, (2, *shape))
            arrays[f"{name}_step"] = dice.standard_normal((2, *shape))
        floats = re.compile(rf"\b({'|'.join(FLOATS)})\b")
        for i, node in enumerate(chosen):
            weights[f"t{i}"] = np.zeros(1)
            nodes += [
                f"{x}_by{i} = Mul({x}_step, t{i}) {x}_{i} = Add({x}0, {x}_by{i})"
                for x in sorted(set(floats.findall(node)))
            ]
            nodes.append(f"out{i} = " + floats.sub(rf"\1_{i}", node))
            nodes.append(f"d{i} = Cast<to = 11>(out{i}) s{i} = Sin(d{i}) y{i} = ReduceSum(s{i})")
        model = self.save(model_for(nodes, arrays, weights))
        slopes, h = self.outputs(model, arrays, "--gradients"), 1e-8
        above, below = (
            self.outputs(
                model,
                arrays | {f"{x}0": arrays[f"{x}0"] + by * arrays[f"{x}_step"] for x in FLOATS},
            )
            for by in (h, -h)
        )
        for i, node in enumerate(chosen):
            expected = (above[f"y{i}"] - below[f"y{i}"]).item() / (2 * h)
            with self.subTest(node.strip()):
                np.testing.assert_allclose(slopes.get(f"t{i}", 0), expected, 1e-4, 1e-4)
