"""ONNX Runtime's own ops for attention, against its results."""

import itertools
from typing import Any

import numpy as np
from support import Arrays, CommandCase, model_of, normal, runtime_outputs


def fused(op: str, options: str, inputs: str, arrays: Arrays, outputs: str = "y") -> Any:
    """A model of one node. Those of `inputs` that `arrays` lacks are left out."""
    given = ", ".join(name * (name in arrays) for name in inputs.split()).rstrip(", ")
    settings = f"<{options}>" if options else ""
    return model_of([f"{outputs} = com.microsoft.{op}{settings}({given})"], arrays, 18)


def integers(values: Any) -> np.ndarray:
    return np.array(values, "i4")


def tables(pairs: int) -> Arrays:
    angles = normal(12, pairs)
    return {"cos": np.cos(angles), "sin": np.sin(angles)}


def paddings(keys: int) -> dict[str, Arrays]:
    """For 2 examples of 3 queries."""
    return {
        "none": {},
        "lengths": {"mask": integers([keys, 2])},
        "keys": {"mask": integers(np.arange(keys) < [[keys], [2]])},
        "pairs": {"mask": integers((normal(2, 3, keys) > 0) | (np.arange(keys) == 0))},
    }


class FusedCase(CommandCase):
    OP = ""
    INPUTS = ""

    def compare(self, options: str, arrays: Arrays, outputs: str = "y") -> Arrays:
        path = self.save(fused(self.OP, options, self.INPUTS, arrays, outputs))
        expected = runtime_outputs(path, arrays)
        self.assert_close(self.outputs(path, arrays), expected)
        return expected

    def check_refused(self, options: str, arrays: Arrays, cause: str, outputs: str = "y") -> None:
        path = self.save(fused(self.OP, options, self.INPUTS, arrays, outputs))
        np.savez(self.folder / "in.npz", allow_pickle=False, **arrays)
        self.assert_refused(["run", path, "--inputs", "in.npz"], self.OP, cause)


class Attention(FusedCase):
    OP = "Attention"
    INPUTS = "x w b mask past bias"

    @staticmethod
    def projection(columns: int = 24) -> Arrays:
        return {"x": normal(2, 3, 5), "w": normal(5, columns) / 2, "b": normal(columns)}

    def test_masks_biases_and_a_past(self) -> None:
        for (past, biased), causal in itertools.product(((0, 0), (0, 1), (2, 0)), (0, 1)):
            masks = paddings(past + 3) | {"ranges": {"mask": integers([3, 2, 0, 0])}}
            if not causal:
                masks["late starts"] = {"mask": integers([3, 2, 1, 1])}
            for kind, mask in masks.items():
                arrays = self.projection() | mask
                arrays |= {"past": normal(2, 2, 2, past, 4)} if past else {}
                arrays |= {"bias": normal(1, 2, 3, past + 3)} if biased else {}
                with self.subTest(past=past, causal=causal, biased=biased, mask=kind):
                    outputs = "y, y_present" if past else "y"
                    self.compare(f"num_heads = 2, unidirectional = {causal}", arrays, outputs)

    def test_sizes_a_scale_and_a_mild_filter(self) -> None:
        options = "num_heads = 2, qkv_hidden_sizes = [4, 4, 6], scale = 0.3"
        self.compare(
            options + ", mask_filter_value = -1.0", self.projection(14) | paddings(3)["keys"]
        )

    def test_refusals(self) -> None:
        x = self.projection()
        self.check_refused("num_heads = 2, do_rotary = 1", x, "do_rotary")
        self.check_refused("num_heads = 2, past_present_share_buffer = 1", x, "share_buffer")
        self.check_refused("num_heads = 0", x, "num_heads")
        self.check_refused("num_heads = 3", x, "3 heads")
        self.check_refused("num_heads = 2", x | {"mask": np.ones((2, 1, 3, 3), "i4")}, "rank 4")
        self.check_refused("num_heads = 2", x | {"mask": np.ones(8, "i4")}, "each example")


class MultiHeadAttention(FusedCase):
    OP = "MultiHeadAttention"
    INPUTS = "q k v b mask bias past_k past_v past_length"

    def test_masks_biases_and_a_past(self) -> None:
        for past, causal, biased in itertools.product((0, 2), (0, 1), (False, True)):
            for kind, mask in paddings(past + 3).items():
                arrays = {name: normal(2, 3, 8, seed=i) for i, name in enumerate("qkv")} | mask
                if past:
                    arrays |= {"past_k": normal(2, 2, past, 4), "past_v": -normal(2, 2, past, 4)}
                arrays |= {"b": normal(24), "bias": normal(2, 1, 3, past + 3)} if biased else {}
                with self.subTest(past=past, causal=causal, biased=biased, mask=kind):
                    outputs = "y, y_k, y_v" if past else "y"
                    self.compare(f"num_heads = 2, unidirectional = {causal}", arrays, outputs)

    def test_keys_of_another_sequence(self) -> None:
        for queries, causal in itertools.product((1, 3), (0, 1)):
            arrays = {"q": normal(2, queries, 8), "k": normal(2, 5, 8), "v": normal(2, 5, 6)}
            with self.subTest(queries=queries, causal=causal):
                self.compare(
                    f"num_heads = 2, unidirectional = {causal}", arrays | {"b": normal(22)}
                )

    def test_keys_that_come_by_head(self) -> None:
        arrays = {"q": normal(2, 3, 8), "k": normal(2, 2, 5, 4), "v": normal(2, 2, 5, 4, seed=1)}
        self.compare("num_heads = 2, scale = 0.3", arrays | {"b": normal(24)})

    def test_packed_inputs_equal_separate_ones(self) -> None:
        """The runtime has these only for GPUs."""
        packed = normal(2, 3, 2, 3, 4)
        apart = {name: packed[:, :, :, i].reshape(2, 3, 8) for i, name in enumerate("qkv")}
        expected = self.compare("num_heads = 2", apart)
        for arrays in ({"q": packed}, {"q": apart["q"], "k": packed[:, :, :, 1:]}):
            path = self.save(fused(self.OP, "num_heads = 2", self.INPUTS, arrays))
            self.assert_close(self.outputs(path, arrays), expected)

    def test_refusals(self) -> None:
        x = {name: normal(2, 3, 8) for name in "qkv"}
        self.check_refused("num_heads = 2", x | {"past_length": integers([1])}, "past_sequence")
        self.check_refused("num_heads = 2", x, "output 3", "y, y_k, y_v, y_scores")
        self.check_refused("num_heads = 2", x | {"q": normal(2, 3, 2, 3, 4)}, "packed")


class RotaryEmbedding(FusedCase):
    OP = "RotaryEmbedding"
    INPUTS = "x positions cos sin"

    def test_layouts_positions_and_parts(self) -> None:
        for x, positions, interleaved, part in itertools.product(
            (normal(2, 3, 16), normal(2, 2, 3, 8)), ([4], [[0, 5, 2], [7, 8, 9]]), (0, 1), (0, 4)
        ):
            options = f"interleaved = {interleaved}"
            options += f", rotary_embedding_dim = {part}, num_heads = 2" if part else ""
            with self.subTest(rank=x.ndim, positions=positions, options=options):
                arrays = {"x": x, "positions": np.array(positions)}
                self.compare(options, arrays | tables(part // 2 or 4))

    def test_refusals(self) -> None:
        x = {"x": normal(1, 2, 3, 8), "positions": np.array([0])} | tables(4)
        self.check_refused("scale = 2.0", x, "scale")
        self.check_refused("is_packed_batching = 1", x, "is_packed_batching")
        self.check_refused("", x | tables(3), "column")
        self.check_refused("", x | {"positions": np.array([10])}, "12")


class GroupQueryAttention(FusedCase):
    OP = "GroupQueryAttention"
    INPUTS = "q k v past_k past_v last total cos sin positions bias sink"
    HEADS = "num_heads = 4, kv_num_heads = 2"
    OUTPUTS = "y, y_k, y_v"

    @staticmethod
    def step(time: int, cached: int, lengths: list[int]) -> Arrays:
        """What the cache holds after an example's tokens is zeros."""
        batch = len(lengths)
        arrays = {"q": normal(batch, time, 128), "k": normal(batch, time, 64)}
        arrays |= {"v": normal(batch, time, 64, seed=1), "last": integers(lengths) - 1}
        is_used = np.arange(cached)[:, None] < np.reshape(lengths, (-1, 1, 1, 1)) - time
        for seed, name in enumerate(("past_k", "past_v")):
            arrays[name] = normal(batch, 2, cached, 32, seed=seed) * is_used
        return arrays | {"total": integers(max(lengths))}

    def test_prompts_and_later_steps(self) -> None:
        steps = {
            "prompt": self.step(4, 0, [4, 4]),
            "token": self.step(1, 5, [6, 6]),
            "uneven tokens": self.step(1, 5, [6, 3]),
            "chunk": self.step(3, 4, [7]),
            "prompt into a buffer": self.step(4, 9, [4]),
            "tokens into a buffer": self.step(1, 9, [3, 6]),
        }
        settings: dict[str, Arrays] = {
            "": {},
            ", scale = 0.1, local_window_size = 2": {},
            ", softcap = 1.5, smooth_softmax = 0": {},
            ", causal = 0": {},
            ", do_rotary = 1": tables(16),
            ", do_rotary = 1, rotary_interleaved = 1": tables(8),
        }
        for (kind, arrays), (options, more) in itertools.product(steps.items(), settings.items()):
            with self.subTest(kind, options=options):
                self.compare(self.HEADS + options, arrays | more, self.OUTPUTS)

    def test_packed_inputs_positions_and_a_bias(self) -> None:
        for time, cached in ((3, 0), (3, 4), (1, 4)):
            arrays = self.step(time, cached, [time + cached]) | tables(16)
            arrays["q"] = np.concatenate([arrays.pop(name) for name in "qkv"], -1)
            arrays["positions"] = np.array([[5, 9, 2][:time]])
            arrays["bias"] = normal(1, 4, time, time + cached)
            with self.subTest(time=time, cached=cached):
                self.compare(self.HEADS + ", do_rotary = 1", arrays, self.OUTPUTS)

    def test_a_padded_prompt_without_a_past(self) -> None:
        arrays = {k: x for k, x in self.step(4, 0, [4, 2]).items() if not k.startswith("past")}
        self.compare(self.HEADS, arrays, self.OUTPUTS)

    def test_refusals(self) -> None:
        x = self.step(1, 5, [6])
        for name in ("smooth_softmax", "qk_output", "sliding_window_cache"):
            self.check_refused(f"{self.HEADS}, {name} = 1", x, name)
        self.check_refused(self.HEADS + ', k_quant_type = "PER_TENSOR"', x, "k_quant_type")
        self.check_refused(self.HEADS + ", local_window_size = 0", x, "local_window_size")
        self.check_refused(self.HEADS, x | {"sink": normal(4)}, "head_sink")
        for last in (-1, 6):
            self.check_refused(self.HEADS, x | {"last": integers([last])}, "seqlens_k")
