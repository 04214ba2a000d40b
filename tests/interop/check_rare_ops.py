"""What ONNX's node tests leave out: sizes that are known only on the run, and harder inputs."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx.reference
from support import Arrays, CommandCase, model_of, normal, runtime_outputs


class OpCase(CommandCase):
    def like_runtime(self, nodes: Sequence[str], arrays: Arrays, opset: int = 22) -> None:
        model = self.save(model_of(nodes, arrays, opset))
        self.assert_close(self.outputs(model, arrays), runtime_outputs(model, arrays))

    def like_reference(self, nodes: Sequence[str], arrays: Arrays, **weights: Any) -> None:
        model = model_of(nodes, arrays, 29, **weights)
        results = onnx.reference.ReferenceEvaluator(model).run(None, arrays)
        expected = dict(zip([each.name for each in model.graph.output], results, strict=True))
        self.assert_close(self.outputs(self.save(model), arrays), expected)

    def refuses(self, node: str, arrays: Arrays, fragment: str, opset: int = 29) -> None:
        np.savez(self.folder / "in.npz", allow_pickle=False, **arrays)
        model = self.save(model_of([node], arrays, opset))
        self.assert_refused(["run", model, "-i", "in.npz"], fragment)


class EarlyOpsets(OpCase):
    def test_the_second_operand_lies_along_its_axis(self) -> None:
        x, v, m = normal(3, 3, 3), normal(3), normal(3, 3)
        nodes = [
            "y0 = Add<broadcast = 1, axis = 0>(x, v) y1 = Mul<broadcast = 1, axis = 1>(x, v)",
            "y2 = Sub<broadcast = 1>(x, v) y3 = Less<broadcast = 1, axis = 0>(x, m)",
            "y4 = PRelu(x, v) y5 = Gemm<broadcast = 1>(m, m, v)",
        ]
        expected = [x + v[:, None, None], x * v[:, None], x - v, x < m[..., None]]
        expected += [np.where(x > 0, x, x * v[:, None]), m @ m + v]
        found = self.run_nodes(nodes, {"x": x, "v": v, "m": m}, 6)
        self.assert_close(found, {f"y{i}": each for i, each in enumerate(expected)})
        self.refuses("y = Add<broadcast = 1, axis = 2>(x, m)", {"x": x, "m": m}, "not fit", 6)

    def test_attributes_that_later_opsets_dropped(self) -> None:
        x, v = normal(2, 3, 2, 2), abs(normal(3))
        nodes = [
            "y0 = BatchNormalization<is_test = 1, consumed_inputs = [0, 0]>(x, v, v, v, v)",
            "y1 = Dropout<is_test = 1, ratio = 0.9>(x) y2 = Reshape<shape = [0, -1]>(x)",
            "y3 = Concat(x, x) y4 = Upsample<height_scale = 2.0, width_scale = 3.0>(x)",
            "y5 = Selu(x)",
        ]
        c = v[:, None, None]
        expected = [(x - c) / np.sqrt(c + 1e-5) * c + c, x, x.reshape(2, -1), np.hstack([x, x])]
        expected += [x.repeat(2, 2).repeat(3, 3), 1.0507 * np.where(x > 0, x, 1.6732 * np.expm1(x))]
        found = self.run_nodes(nodes, {"x": x, "v": v}, 3)
        self.assert_close(found, {f"y{i}": each for i, each in enumerate(expected)})
        self.refuses("y = Dropout(x)", {"x": x}, "is_test", 6)
        self.refuses("y = Add<broadcast = 1>(x, x)", {"x": x}, "'broadcast'", 7)


class Detection(OpCase):
    def test_suppression_of_many_boxes(self) -> None:
        for count, most in ((200, 7), (200, 2**62), (0, 5)):
            arrays: Arrays = {"boxes": abs(normal(2, count, 4)), "scores": normal(2, 3, count)}
            arrays |= {"most": np.array([most]), "overlap": np.array([0.2], "f4")}
            arrays["least"] = np.array([0.5], "f4")
            nodes = [
                "y0 = NonMaxSuppression(boxes, scores, most, overlap)",
                "y1 = NonMaxSuppression<center_point_box = 1>(boxes, scores, most, overlap, least)",
                "y2 = NonMaxSuppression(boxes, scores)",
            ]
            self.like_runtime(nodes, arrays)

    def test_regions_of_any_size_and_place(self) -> None:
        regions = [[0, 0, 17, 13], [-6, -5, 4, 3], [3, 2, 3.4, 2.5], [12, 8, 30, 31], [5, 5, 5, 5]]
        arrays: Arrays = {"x": normal(2, 3, 7, 9), "regions": np.array(regions, "f4")}
        arrays["images"] = np.array([1, 0, 1, 1, 0])
        nodes = [
            f'y{i} = RoiAlign<mode = "{mode}", sampling_ratio = {ratio}, spatial_scale = 0.5,'
            " output_height = 2, output_width = 3>(x, regions, images)"
            for i, (mode, ratio) in enumerate(itertools.product(("avg", "max"), (0, 2)))
        ]
        for opset in (10, 16):
            self.like_runtime(nodes, arrays, opset)
        self.refuses(nodes[0], arrays | {"images": arrays["images"] + 1}, "is outside")

    def test_deformed_windows_with_every_setting(self) -> None:
        arrays: Arrays = {"x": normal(2, 4, 7, 6), "w": normal(6, 2, 2, 3), "b": normal(6)}
        arrays |= {"offsets": 2 * normal(2, 24, 3, 7), "mask": normal(2, 12, 3, 7)}
        settings = "group = 2, offset_group = 2, dilations = [2, 1], pads = [1, 2, 0, 1]"
        node = f"y = DeformConv<{settings}, strides = [2, 1]>(x, w, offsets, b, mask)"
        self.like_runtime([node], arrays)
        self.refuses(f"y = DeformConv<{settings}>(x, w, offsets)", arrays, "offsets")


class Numbers(OpCase):
    def test_unique_values_and_slices(self) -> None:
        digits = np.random.default_rng(0).integers(-1, 2, (40, 2, 2))
        nodes = [
            f"y{i}, y{i}first, y{i}inverse, y{i}counts = Unique<sorted = {i % 2}{axis}>(x)"
            for i, axis in enumerate(["", "", ", axis = 0", ", axis = 0", ", axis = -1"])
        ]
        for x in (digits, digits.astype("u8"), digits > 0, digits * normal(40, 2, 2).round()):
            self.like_reference(nodes, {"x": x})
        self.like_reference(nodes[:2], {"x": np.array([np.nan, 1, np.inf, np.nan, 1], "f4")})
        self.like_reference(nodes[1:2], {"x": normal(0)})

    def test_gradients_reach_what_is_chosen(self) -> None:
        nodes = [
            "y0 = Unique(w) kept = NonMaxSuppression(boxes, w, most)",
            "y1 = GatherND(w, kept) bits = BitCast<to = 6>(w) y2 = BitCast<to = 1>(bits)",
        ]
        arrays: Arrays = {"boxes": np.array([[[0, 0, 1, 1]] * 3], "f4"), "most": np.array([3])}
        model = self.save(model_of(nodes, arrays, 26, w=np.array([[[2, 5, 2]]], "f4")))
        slopes = self.outputs(model, arrays, "--gradients")
        self.assert_close(slopes, {"w": np.array([[[1, 2, 0]]], "f4")})

    def test_transforms_that_pad_and_crop(self) -> None:
        for length in (4, 7, 12):
            arrays = {"x": normal(2, 6, 3, 1), "z": normal(2, 6, 3, 2), "n": np.array(length)}
            nodes = [
                "y0 = DFT(z, n, axis) y1 = DFT<onesided = 1>(x, n, axis)",
                "y2 = DFT<inverse = 1>(z, n, axis) y3 = DFT<inverse = 1>(x, n)",
                "y4 = DFT<inverse = 1, onesided = 1>(z, n, axis)",
            ]
            self.like_reference(nodes, arrays, axis=np.array(1))

    def test_the_mel_bands_of_speech(self) -> None:
        arrays = {"bands": np.array(80), "length": np.array(400), "rate": np.array(16000)}
        arrays |= {"low": np.array(20, "f4"), "high": np.array(7600, "f4")}
        self.like_runtime(["y = MelWeightMatrix(bands, length, rate, low, high)"], arrays)

    def test_a_bit_cast_keeps_every_nan(self) -> None:
        x = np.arange(2**16, dtype="u2")
        nodes = ["halves = BitCast<to = 10>(x) y = BitCast<to = 5>(halves)"]
        self.assert_close(self.run_nodes(nodes, {"x": x}, 26), {"y": x.view("i2")})
        self.tapeless("convert", "model.onnx", "model.tlg")
        self.assert_close(self.outputs("model.tlg", {"x": x}), {"y": x.view("i2")})
        self.refuses("y = BitCast<to = 1>(x)", {"x": x}, "cannot be read as float32")

    def test_codes_of_every_width(self) -> None:
        x = np.random.default_rng(0).integers(0, 256, (45, 2))
        forms = {f"bits = {bits}": 2**bits for bits in range(1, 9)}
        forms |= {f"radix = {r}, group_size = {g}": r for r, g in ((3, 39), (5, 3), (255, 7))}
        arrays: Arrays = {f"x{radix}": (x % radix).astype("u1") for radix in forms.values()}
        nodes = [
            f"y{radix}_{word} = Pack<{form}, axis = 0, output_type = {word}>(x{radix})"
            f" y{radix}_{word}back = Unpack<{form}, axis = 0>(y{radix}_{word}, count)"
            for (form, radix), word in itertools.product(forms.items(), (2, 12))
        ]
        self.like_reference(nodes, arrays | {"count": np.array(45)})
        self.refuses("y = Unpack<bits = 3>(x2, n)", arrays | {"n": np.array(9)}, "do not hold")
        self.refuses("y = Pack<radix = 3, group_size = 40>(x3)", arrays, "40 codes of radix 3")

    def test_blocks_of_each_format(self) -> None:
        sizes = {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36}
        sizes |= {"iq4_nl": 18, "mxfp4": 17}
        dice = np.random.default_rng(0)
        arrays: Arrays = {name: dice.integers(0, 256, 6 * n, "u1") for name, n in sizes.items()}
        node = 'y{0} = DequantizePacked<format = "gguf:{0}", shape = [3, 64]>({0})'
        with np.errstate(all="ignore"):
            self.like_reference([node.format(name) for name in sizes], arrays)
        self.refuses(node.format("q4_k"), {"q4_k": arrays["q4_0"]}, "'gguf:q4_k'")


class Layers(OpCase):
    def test_a_state_goes_on_through_any_length(self) -> None:
        for time in (0, 1, 5):
            arrays: Arrays = {
                "q": normal(2, time, 12),
                "k": normal(2, time, 6) / 3,
                "v": normal(2, time, 8),
            }
            arrays |= {"state": normal(2, 2, 3, 4), "decay": -abs(normal(2, time, 6))}
            arrays |= {"beta": abs(normal(2, time, 1)), "x": normal(2, 3, time)}
            arrays |= {"w": normal(3, 1, 3), "b": normal(3), "past": normal(2, 3, 4)}
            nodes = [
                "y0, y1, y2 = LinearAttention<q_num_heads = 4, kv_num_heads = 2>"
                "(q, k, v, state, decay, beta)",
                'y3, y4 = CausalConvWithState<dilation = 2, activation = "silu">(x, w, b, past)',
            ]
            self.like_reference(nodes, arrays)

    def test_experts_for_few_tokens_and_for_many(self) -> None:
        for tokens in (1, 9):
            arrays: Arrays = {"x": normal(tokens, 3), "w": normal(6, 4, 3), "b": normal(6, 4)}
            arrays["groups"] = np.random.default_rng(0).integers(0, 6, (tokens, 2))
            node = "y = GroupedMatMul<transB = 1>(x, w, groups, b)"
            self.like_reference([node], arrays)
            self.refuses(node, arrays | {"groups": arrays["groups"] + 6}, "is outside")
