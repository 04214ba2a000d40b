"""The ops into which ONNX Runtime fuses norms, activations and products, against that runtime."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from support import Arrays, CommandCase, model_of, normal, parse, runtime_outputs

VECTORS = {name: normal(8, seed=seed) for seed, name in enumerate(("gain", "shift", "bias"))}
TABLES = {"words": normal(11, 8), "places": normal(6, 8), "segments": normal(2, 8)}
TOKENS = {
    "ids": np.array([[3, 10, 0, 3], [1, 2, 5, 7]], "i4"),
    "kinds": np.array([[0, 0, 1, 1], [0, 1, 0, 0]], "i4"),
}


class Ops(CommandCase):
    def compare(self, nodes: Sequence[str], arrays: Arrays, **weights: Any) -> None:
        model = self.save(model_of(nodes, arrays, 14, **weights))
        self.assert_close(self.outputs(model, arrays), runtime_outputs(model, arrays))

    def test_activations(self) -> None:
        calls = ["Gelu(x)", "BiasGelu(x, bias)", "FastGelu(x)", "FastGelu(x, bias)"]
        calls += ["QuickGelu(x)", "QuickGelu<alpha = 0.5>(x)"]
        nodes = [f"y{i} = com.microsoft.{call}" for i, call in enumerate(calls)]
        self.compare(nodes, {"x": 3 * normal(2, 3, 8)}, **VECTORS)

    def test_skip_norms(self) -> None:
        layer = "com.microsoft.SkipLayerNormalization"
        simple = "com.microsoft.SkipSimplifiedLayerNormalization"
        nodes = [
            f"y0 = {layer}(x, skip, gain)",
            f"y1, , , y2 = {layer}<epsilon = 0.1>(x, skip, gain, shift, bias)",
            f"y3 = {layer}(x, skip, gain, , bias)",
            f"y4 = {simple}(x, skip, gain)",
            f"y5, , , y6 = {simple}<epsilon = 0.1>(x, skip, gain, bias)",
            f"y7, y8, y9 = {layer}<epsilon = 0.1>(x, skip, gain)",
            f"y10, y11, y12 = {simple}<epsilon = 0.1>(x, skip, gain)",
        ]
        for shape in ((2, 3, 8), (1, 3, 8), (3, 8)):
            self.compare(nodes, {"x": normal(2, 3, 8), "skip": normal(*shape, seed=1)}, **VECTORS)

    def test_norms_in_the_standard_domain(self) -> None:
        nodes = [
            "y0 = SimplifiedLayerNormalization(x, gain)",
            "y1, y2 = SimplifiedLayerNormalization<axis = 1, epsilon = 0.1>(x, plane)",
            "y3, y4, y5 = LayerNormalization<epsilon = 0.1>(x, gain, shift)",
        ]
        self.compare(nodes, {"x": normal(2, 3, 8)}, plane=normal(3, 8), **VECTORS)

    def test_embeddings(self) -> None:
        op = "com.microsoft.EmbedLayerNormalization"
        nodes = [
            f"y0, y1 = {op}(ids, , words, places, , gain, shift)",
            f"y2, y3, y4 = {op}<epsilon = 0.1, mask_index_type = 1>"
            "(ids, kinds, words, places, segments, gain, shift, mask, at)",
        ]
        mask = np.array([[1, 1, 1, 0], [0, 1, 0, 1]], "i4")
        for at in ([[5, 0, 2, 2]], [[5, 0, 2, 2], [1, 2, 3, 4]]):
            arrays = TOKENS | {"mask": mask, "at": np.array(at, "i4")}
            self.compare(nodes, arrays, **TABLES, **VECTORS)

    def test_matrix_products(self) -> None:
        nodes = [
            f"y{i} = com.microsoft.FusedMatMul<alpha = 0.5, transA = {a}, transB = {b},"
            f" transBatchA = {c}, transBatchB = {d}>(x, z)"
            for i, (a, b, c, d) in enumerate(itertools.product((0, 1), repeat=4))
        ]
        self.compare(nodes, {"x": normal(3, 3, 3, 3), "z": normal(3, 3, 3, 3, seed=1)})
        nodes = ["y = com.microsoft.FusedMatMul<transA = 1, transB = 1>(x, z)"]
        self.compare(nodes, {"x": normal(4), "z": normal(2, 5, 4)})

    def test_gemm_with_each_activation(self) -> None:
        alpha = ", activation_alpha = 0.3"
        given = dict.fromkeys(("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign"), "")
        given |= dict.fromkeys(("Elu", "LeakyRelu", "ThresholdedRelu"), alpha)
        given |= dict.fromkeys(("HardSigmoid", "ScaledTanh"), alpha + ", activation_beta = 0.4")
        given["Selu"] = alpha + ", activation_gamma = 2.0"
        nodes = [
            f'y{name} = com.microsoft.FusedGemm<transB = 1, beta = 0.5, activation = "{name}"'
            f"{rest}>(x, w, bias)"
            for name, rest in given.items()
        ]
        self.compare(nodes, {"x": normal(3, 5)}, w=normal(8, 5), **VECTORS)

    def test_convolution_with_each_activation(self) -> None:
        given = dict.fromkeys(("Relu", "Tanh", "Sigmoid"), "")
        given |= dict.fromkeys(("Clip", "HardSigmoid"), ", activation_params = [0.25, 0.5]")
        given["LeakyRelu"] = ", activation_params = [0.3]"
        nodes = [
            f'y{name}{len(inputs)} = com.microsoft.FusedConv<group = 2, activation = "{name}"'
            f"{rest}>({inputs})"
            for name, rest in given.items()
            for inputs in ("x, w", "x, w, bias, z")
        ]
        arrays = {"x": normal(2, 4, 5, 6), "z": normal(2, 8, 3, 4)}
        self.compare(nodes, arrays, w=normal(8, 2, 3, 3), **VECTORS)

    def test_an_unknown_activation_is_named(self) -> None:
        node = 'y = com.microsoft.FusedGemm<activation = "Wiggle">(x, x)'
        self.assert_refused(["info", self.save(model_of([node], {"x": normal(2, 2)}))], "'Wiggle'")

    def test_a_transform_of_a_signal_without_its_last_axis(self) -> None:
        nodes = ["y = STFT(x, step, window)"]
        arrays = {"x": normal(2, 40)}
        model = self.save(model_of(nodes, arrays, 17, step=np.array(5), window=normal(8)))
        self.assert_close(self.outputs(model, arrays), runtime_outputs(model, arrays))


class OptimisedModels(CommandCase):
    def optimised(self, model: Any) -> Path:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(self.folder / "fused.onnx")
        options.log_severity_level = 4
        onnxruntime.InferenceSession(model.SerializeToString(), options)
        return self.folder / "fused.onnx"

    def test_they_give_the_results_and_gradients_of_the_original(self) -> None:
        text = """(float[2, 4, 8] x, float[2, 2, 3, 3] image) => (float[2, 4, 4] y, float[2, 8] z)
            <float root = {1.4142135}, float one = {1}, float half = {0.5}, float two = {2},
             float tiny = {1e-5}, float steep = {1.702}> {
            a = Sin(x) b = Add(a, bias)
            c = Div(b, root) d = Erf(c) e = Add(d, one) f = Mul(b, e) g = Mul(f, half)
            h = Add(g, x) i = LayerNormalization(h, gain, shift)
            j = Mul(i, steep) k = Sigmoid(j) l = Mul(i, k)
            m = Pow(l, two) n = ReduceMean<axes = [-1]>(m) o = Add(n, tiny) p = Sqrt(o)
            q = Div(l, p) r = Mul(q, scale)
            s = Transpose<perm = [0, 2, 1]>(x) t = MatMul(r, s) y = Mul(t, half)
            u = Conv(image, filters) v = Relu(u) flat = Flatten(v)
            mixed = Gemm(flat, head) z = Tanh(mixed)
        }"""
        weights = {"filters": normal(3, 2, 3, 3), "head": normal(3, 8)}
        model = parse(text, 17, "", scale=normal(8, seed=9), **weights, **VECTORS)
        arrays = {"x": normal(2, 4, 8), "image": normal(2, 2, 3, 3)}
        plain, fused = self.save(model), self.optimised(model)
        self.assertLessEqual(
            {"BiasGelu", "SkipLayerNormalization", "QuickGelu", "SimplifiedLayerNormalization"}
            | {"FusedMatMul", "FusedConv", "FusedGemm"},
            {node.op_type for node in onnx.load(fused).graph.node},
        )
        self.assert_close(self.outputs(fused, arrays), runtime_outputs(plain, arrays))
        self.assert_close(*(self.outputs(each, arrays, "--gradients") for each in (fused, plain)))
