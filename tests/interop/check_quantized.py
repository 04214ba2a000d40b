"""Models from ONNX Runtime's own quantisers, against its results, and models that we narrow."""

import itertools
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from support import Arrays, CommandCase, model_of, normal, parse, runtime_outputs


def setUpModule() -> None:
    logging.disable(logging.WARNING)


def network() -> tuple[Any, Arrays]:
    """It has the ops that the static quantiser has rules for."""
    shapes = {"w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 1, 3, 3), "w3": (6, 16), "b3": (6,)}
    weights = {name: 0.3 * normal(*shape) for name, shape in (shapes | {"w4": (6, 5)}).items()}
    text = """(float[N, 3, 10, 10] x) => (float[N, 5] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w1, b1) b = Relu(a)
        c = Conv<group = 8, pads = [1, 1, 1, 1]>(b, w2) d = Sigmoid(c) e = Mul(d, b) f = Add(e, c)
        g = LeakyRelu<alpha = 0.1>(f) i = MaxPool<kernel_shape = [2, 2]>(g)
        j = AveragePool<kernel_shape = [2, 2]>(g) k = Concat<axis = 1>(i, j)
        l = GlobalAveragePool(k) m = Flatten(l) n = Gemm<transB = 1>(m, w3, b3)
        o = MatMul(n, w4) y = Softmax(o) }"""
    return parse(text, 18, "", **weights), {"x": normal(4, 3, 10, 10)}


def language_model(width: int = 64) -> tuple[Any, Arrays]:
    text = """(int64[N, T] ids) => (float[N, T, 50] y) {
        x = Gather(table, ids) a = MatMul(x, up) b = Tanh(a) y = MatMul(b, down) }"""
    weights: Arrays = {
        "table": normal(50, 64),
        "up": normal(64, width) / 8,
        "down": normal(width, 50) / 8,
    }
    return parse(text, 21, "", **weights), {"ids": np.arange(14).reshape(2, 7) * 3}


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, arrays: Arrays) -> None:
        self.batches = iter([arrays])

    def get_next(self) -> Arrays | None:
        return next(self.batches, None)


def ops_of(path: Path) -> set[str]:
    return {node.op_type for node in onnx.load(path).graph.node}


class QuantizedCase(CommandCase):
    def steps_of(self, model: Path, arrays: Arrays) -> str:
        np.savez(self.folder / "in.npz", allow_pickle=False, **arrays)
        self.tapeless("profile", model, "--inputs", "in.npz", "--runs", "1", "--trace", "t.json")
        return (self.folder / "t.json").read_text()

    def assert_like_runtime(self, model: Path, arrays: Arrays) -> None:
        self.assert_close(self.outputs(model, arrays), runtime_outputs(model, arrays))


class Quantisers(QuantizedCase):
    def test_both_static_formats(self) -> None:
        model, arrays = network()
        source, path = self.save(model), self.folder / "static.onnx"
        kinds = (QuantType.QUInt8, QuantType.QInt8)
        seen: set[str] = set()
        for form, kind, by_channel in itertools.product(QuantFormat, kinds, (False, True)):
            # With all eight bits, ONNX Runtime's products saturate on AVX2.
            quantization.quantize_static(
                source,
                path,
                Calibration(arrays),
                quant_format=form,
                per_channel=by_channel,
                reduce_range=True,
                activation_type=kind,
            )
            seen |= ops_of(path)
            with self.subTest(form=form, kind=kind, by_channel=by_channel):
                found, expected = self.outputs(path, arrays), runtime_outputs(path, arrays)
                np.testing.assert_allclose(found["y"], expected["y"], 0, 1.01 / 255)  # One step.
                steps = self.steps_of(path, arrays)
                self.assertIn("byte_convolution", steps)
                self.assertIn("byte_product", steps)
        operators = "Add AveragePool Concat Conv GlobalAveragePool LeakyRelu MatMul Mul Sigmoid"
        wanted = {f"QLinear{op}" for op in [*operators.split(), "Softmax"]} | {"QGemm"}
        self.assertLessEqual(wanted, seen)

    def quantized_dynamically(self, model: Any, **options: Any) -> Path:
        path = self.folder / "dynamic.onnx"
        extras = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        quantization.quantize_dynamic(
            self.save(model), path, reduce_range=True, extra_options=extras, **options
        )
        return path

    def test_dynamic_layers(self) -> None:
        """Each stands alone, since after a rounding a last bit can become a whole step."""
        x, ids = normal(5, 2, 8), np.arange(10, dtype="i4").reshape(2, 5)
        lstm = 'y = LSTM<hidden_size = 4, direction = "bidirectional">(x, w, r, b)'
        embedding = "y, n = com.microsoft.EmbedLayerNormalization(x, , w, p, , g, b)"
        layers: dict[str, tuple[str, Any, dict[str, tuple[int, ...]]]] = {
            "MatMulInteger": ("y = MatMul(x, w)", x, {"w": (8, 5)}),
            "ConvInteger": ("y = Conv<pads = [2, 1], dilations = [2]>(x, w)", x, {"w": (3, 2, 3)}),
            "DynamicQuantizeLSTM": (lstm, x, {"w": (2, 16, 8), "r": (2, 16, 4), "b": (2, 32)}),
            "QAttention": (
                "y = com.microsoft.Attention<num_heads = 2>(x, w, b)",
                x,
                {"w": (8, 24), "b": (24,)},
            ),
            "QEmbedLayerNormalization": (
                embedding,
                ids,
                {"w": (10, 8), "p": (6, 8), "g": (8,), "b": (8,)},
            ),
        }
        kinds = (QuantType.QInt8, QuantType.QUInt8)
        for op, kind, by_channel in itertools.product(layers, kinds, (False, True)):
            node, data, shapes = layers[op]
            weights = {name: normal(*shape, seed=ord(name)) / 2 for name, shape in shapes.items()}
            model = model_of([node], {"x": data}, 18, **weights)
            model.graph.node[0].name = "layer"
            with self.subTest(op, kind=kind, by_channel=by_channel):
                path = self.quantized_dynamically(model, weight_type=kind, per_channel=by_channel)
                self.assertIn(op, ops_of(path))
                self.assert_like_runtime(path, {"x": data})

    def test_blocks_of_four_and_eight_bits(self) -> None:
        path = self.folder / "blocks.onnx"
        for form, bits, is_symmetric, (block, width) in itertools.product(
            QuantFormat, (4, 8), (False, True), ((16, 64), (32, 96), (32, 40), (128, 33))
        ):
            if bits == 8 and form == QuantFormat.QDQ:
                continue
            model, arrays = language_model(width)
            has_gather = bits == 4 and form == QuantFormat.QOperator
            quantizer = MatMulNBitsQuantizer(
                model,
                bits=bits,
                block_size=block,
                is_symmetric=is_symmetric,
                quant_format=form,
                accuracy_level=1,
                op_types_to_quantize=("MatMul", "Gather") if has_gather else ("MatMul",),
            )
            quantizer.process()
            onnx.save(quantizer.model.model, path)
            with self.subTest(form=form, bits=bits, symmetric=is_symmetric, block=block, k=width):
                self.assertTrue(ops_of(path) & {"MatMulNBits", "DequantizeLinear"})
                self.assert_like_runtime(path, arrays)
                self.assertIn("narrow_product", self.steps_of(path, arrays))
                self.assert_like_runtime(path, {"ids": arrays["ids"][:1, :1]})


class Integers(QuantizedCase):
    def test_products_are_exact_at_the_ends_of_their_range(self) -> None:
        dice = np.random.default_rng(0)
        for first, second in itertools.product(("u1", "i1"), repeat=2):
            arrays = {
                name: dice.choice([np.iinfo(kind).min, np.iinfo(kind).max, 1], shape).astype(kind)
                for name, kind, shape in (
                    ("a", first, (3, 9, 300)),
                    ("b", second, (300, 21)),
                    ("za", first, (9,)),
                    ("zb", second, (21,)),
                )
            }
            a, b, za, zb = (array.astype("i8") for array in arrays.values())
            nodes = ["y1 = MatMulInteger(a, b, , zb)", "y2 = MatMulInteger(a, b, za, zb)"]
            found = self.run_nodes(nodes, arrays)
            np.testing.assert_array_equal(found["y1"], a @ (b - zb))
            np.testing.assert_array_equal(found["y2"], (a - za[:, None]) @ (b - zb))

    def test_ops_that_no_quantiser_here_emits(self) -> None:
        dice = np.random.default_rng(0)
        arrays = {name: dice.integers(0, 256, (2, 4, 4, 6), "u1") for name in "ab"}
        arrays |= {"picks": normal(2, 4, 4, 6) > 0, "x": normal(3, 6)}
        weights = {"s": np.array(0.3, "f4"), "t": np.array(0.17, "f4"), "z": np.array(99, "u1")}
        weights |= {"w": dice.integers(-64, 64, (6, 5), "i1"), "each": normal(5)}
        nodes = [
            "y1 = com.microsoft.QLinearWhere(picks, a, s, z, b, t, z, s, z)",
            "y2 = com.microsoft.QLinearGlobalAveragePool<channels_last = 1>(a, t, z, s, z)",
            "y3 = com.microsoft.MatMulIntegerToFloat(a, w, s, each, z, , each)",
            "y4 = com.microsoft.DynamicQuantizeMatMul(x, w, each, , each)",
        ]
        self.assert_like_runtime(self.save(model_of(nodes, arrays, 18, **weights)), arrays)

    def test_gradients_reach_the_input_of_a_quantised_product(self) -> None:
        codes = np.random.default_rng(0).integers(-128, 128, (16, 5), "i1")
        scales, shift = abs(normal(5)), normal(16)
        nodes = ["z = Add(x, shift)", "y = com.microsoft.DynamicQuantizeMatMul(z, codes, scales)"]
        arrays = {"x": normal(3, 16)}
        model = self.save(model_of(nodes, arrays, codes=codes, scales=scales, shift=shift))
        expected = {"shift": 3 * (codes * scales).sum(1)}
        self.assert_close(self.outputs(model, arrays, "--gradients"), expected)

    def test_they_export_as_integers(self) -> None:
        dice = np.random.default_rng(0)
        arrays = {"x": dice.integers(0, 256, (2, 3, 9), "u1"), "zero": np.array(7, "u1")}
        weights = {"w": dice.integers(0, 256, (4, 3, 3), "u1"), "m": np.ones((9, 4), "u1")}
        nodes = [
            'y1 = ConvInteger<auto_pad = "SAME_UPPER", strides = [2]>(x, w, zero, zero)',
            "y2 = MatMulInteger(x, m, zero)",
        ]
        model = self.save(model_of(nodes, arrays, 18, **weights))
        self.tapeless("convert", model, "again.onnx")
        self.assertLessEqual({"ConvInteger", "MatMulInteger"}, ops_of(self.folder / "again.onnx"))
        again = runtime_outputs(self.folder / "again.onnx", arrays)
        self.assert_close(again, runtime_outputs(model, arrays))

    def test_what_is_not_supported_is_named(self) -> None:
        arrays = {"x": normal(2, 16)}
        weights = {"b": np.zeros((3, 1, 8), "u1"), "s": normal(3), "g": np.zeros(16, "i4")}
        product = "y = com.microsoft.MatMulNBits<K = 16, N = {}, block_size = {}, bits = {}>({})"
        for settings, cause in (
            ((3, 16, 2, "x, b, s"), "2 bits"),
            ((3, 0, 4, "x, b, s"), "block_size"),
            ((4, 16, 4, "x, b, s"), "MatMulNBits 'y'"),
            ((3, 16, 4, "x, b, s, s"), "floating zero points"),
            ((3, 16, 4, "x, b, s, , g"), "g_idx"),
        ):
            model = model_of([product.format(*settings)], arrays, 18, **weights)
            self.assert_refused(["info", self.save(model)], cause)
        model = model_of(["y = QuantizeLinear(x, s, z)"], arrays, 21, s=np.array(1, "f4"))
        model.graph.initializer.append(onnx.helper.make_tensor("z", onnx.TensorProto.INT4, [], [1]))
        self.assert_refused(["info", self.save(model)], "'z' has four bits")


class Narrowing(QuantizedCase):
    def test_a_narrowed_model_exports_narrow_and_imports_again(self) -> None:
        model, arrays = language_model(96)
        source = self.save(model)
        exact = runtime_outputs(source, arrays)["y"]
        formats = {"float16": (0.55, 1e-3), "bfloat16": (0.55, 1e-2)}
        formats |= {"int8": (0.32, 0.02), "int4": (0.21, 0.2)}
        for weights, (share, error) in formats.items():
            with self.subTest(weights):
                path = self.folder / "narrow.onnx"
                for name in ("narrow.tlg", path.name):
                    self.tapeless("convert", source, name, "--weights", weights)
                onnx.checker.check_model(path, full_check=True)
                self.assertLess(path.stat().st_size, share * source.stat().st_size)
                ours = self.outputs("narrow.tlg", arrays)
                self.assertLess(np.linalg.norm(ours["y"] - exact), error * np.linalg.norm(exact))
                self.assert_close(runtime_outputs(path, arrays), ours)
                self.assert_close(self.outputs(path, arrays), ours)
                self.assertEqual(len(re.findall("narrow_product", self.steps_of(path, arrays))), 2)

    def test_the_command_names_a_bad_request(self) -> None:
        source = self.save(language_model()[0])
        self.assert_refused(["convert", source, "w.npz", "--weights", "int8"], ".tlg or .onnx")
        self.assert_refused(["convert", source, "m.tlg", "--weights=int8", "--keep=lost"], "'lost'")
        self.assertEqual(self.start("convert", source, "m.tlg", "--weights=int3").returncode, 2)
