"""Attention and norms that a model spells out: their results stay, and they run fused."""

import itertools
from collections.abc import Sequence

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from support import Arrays, CommandCase, model_of, normal, runtime_outputs

LOWEST = np.finfo("f4").min
NUMBERS = {"zero": 0, "two": 2, "root": 0.6, "lowest": LOWEST, "never": -np.inf, "low": -1e9}
SETTINGS: Arrays = {name: np.array(x, "f4") for name, x in (NUMBERS | {"mild": -2}).items()}
TURN = "kt = Transpose<perm = [0, 1, 3, 2]>(k)"
SCALINGS = (
    "s = MatMul(q, kt)",
    "p = MatMul(q, kt) s = Div(p, two)",
    "c = Constant<value_float = 0.3>() p = MatMul(q, kt) s = Mul(c, p)",
    "a = Mul(q, root) b = Mul(kt, root) s = MatMul(a, b)",
)
MASKINGS = (
    "t = Identity(s)",
    "t = Add(s, bias)",
    "m = Where(keeps, zero, lowest) t = Add(m, s)",
    "m = Where(keeps, zero, never) t = Add(s, m)",
    "t = Where(keeps, s, never)",
    "m = Add(s, bias) t = Where(keeps, m, low)",
    "m = Where(keeps, lowest, s) t = Add(m, bias)",
)
ENDINGS = (
    "w = Softmax<axis = 3>(t) y = MatMul(w, v)",
    "u = Cast<to = 1>(t) w = Softmax<axis = -1>(u) c2 = Cast<to = 1>(w) y = MatMul(c2, v)",
    "w = Softmax<axis = -1>(t) n = IsNaN(w) z = Where(n, zero, w) y = MatMul(z, v)",
    "w = Softmax<axis = -1>(t) n = IsNaN(w) nought = Constant<value_floats = [0.0]>() "
    "z = Where(n, nought, w) y = MatMul(z, v)",
)


def heads() -> Arrays:
    """One query of the first example keeps no key, and another keeps all."""
    keeps = normal(2, 1, 3, 5) > 0
    keeps[0, 0, 0], keeps[0, 0, 1] = False, True
    arrays = {"q": normal(2, 4, 3, 6), "k": normal(2, 4, 5, 6), "v": normal(2, 4, 5, 2)}
    return arrays | {"keeps": keeps, "bias": normal(4, 3, 5)}


class SpelledCase(CommandCase):
    def compare(
        self, nodes: Sequence[str], arrays: Arrays, opset: int = 18, **more: np.ndarray
    ) -> str:
        """Gives the ops of the steps that the model runs."""
        path = self.save(model_of(nodes, arrays, opset, **SETTINGS, **more))
        self.assert_close(self.outputs(path, arrays), runtime_outputs(path, arrays))
        return self.tapeless("profile", path, "--inputs", "in.npz", "--runs", "1")

    def check_gradients(self, nodes: Sequence[str], arrays: Arrays, weights: Arrays) -> None:
        """Of the sum of sin(y), in float64, against central differences of ONNX's reference."""
        wide = {k: x.astype("f8") if x.dtype == "f4" else x for k, x in (SETTINGS | arrays).items()}
        weights = {name: x.astype("f8") for name, x in weights.items()}
        nodes = [node.replace("y =", "out =") for node in nodes] + ["y = Sin(out)"]
        reference = ReferenceEvaluator(model_of(nodes, wide | weights, 18))
        inputs = {name: wide.pop(name) for name in arrays}
        model = model_of(nodes, inputs, 18, **wide, **weights)
        found = self.outputs(self.save(model), inputs, "--gradients")
        for name, x in weights.items():
            step = 1e-6 * normal(*x.shape, seed=9).astype("f8")
            above, below = (
                np.sum(reference.run(None, wide | inputs | weights | {name: x + by}))
                for by in (step, -step)
            )
            np.testing.assert_allclose(np.sum(found[name] * step), (above - below) / 2, 1e-6)


class SpelledAttention(SpelledCase):
    def test_every_form_is_fused(self) -> None:
        for nodes in itertools.product(SCALINGS, MASKINGS, ENDINGS):
            with self.subTest(" ".join(nodes)):
                steps = self.compare([TURN, *nodes], heads())
                self.assertIn("attention", steps)
                self.assertNotIn("matmul", steps)

    def test_the_softmax_of_opset_11(self) -> None:
        for axis, is_fused in ((3, True), (2, False)):
            nodes = [TURN, SCALINGS[1], f"w = Softmax<axis = {axis}>(s) y = MatMul(w, v)"]
            self.assertEqual("attention" in self.compare(nodes, heads(), 11), is_fused)

    def test_what_only_looks_like_it_keeps_its_meaning(self) -> None:
        for rest in (
            "w = Softmax<axis = 2>(s) y = MatMul(w, v)",
            "t = Where(keeps, s, mild)" + ENDINGS[0],
            "t = Mul(s, bias)" + ENDINGS[0],
            "m = Add(s, bias) t = Div(m, two)" + ENDINGS[0],
            "m = Mul(s, s) e = Add(m, two) t = Div(two, e)" + ENDINGS[0],
            "w = Softmax(s) c = Cast<to = 10>(w) d = Cast<to = 1>(c) n = IsNaN(d) "
            "z = Where(n, two, w) y = MatMul(z, v)",
        ):
            with self.subTest(rest):
                self.assertNotIn("attention", self.compare([TURN, SCALINGS[0], rest], heads()))

    def test_nan_scores_are_cleared_only_if_the_model_says_so(self) -> None:
        arrays = heads()
        arrays["q"][1, 2, 0, 0] = np.nan
        for ending in ENDINGS:
            self.compare([TURN, SCALINGS[0], MASKINGS[1], ending], arrays)

    def test_scores_may_broadcast_to_the_mask(self) -> None:
        arrays = heads()
        arrays |= {"q": arrays["q"][:1, :1, :1], "k": arrays["k"][:1, :1, :1]}
        self.assertIn(
            "attention", self.compare([TURN, SCALINGS[0], MASKINGS[1], ENDINGS[0]], arrays)
        )

    def test_no_keys_give_zeros(self) -> None:
        arrays = heads() | {"k": normal(2, 4, 0, 6), "v": normal(2, 4, 0, 2)}
        found = self.run_nodes([TURN, SCALINGS[0], MASKINGS[0], ENDINGS[0]], arrays)
        self.assert_close(found, {"y": np.zeros((2, 4, 3, 2), "f4")})

    def test_values_in_between_can_be_fetched(self) -> None:
        nodes = [TURN, SCALINGS[3], MASKINGS[1], ENDINGS[0]]
        model = model_of(nodes, heads(), 18, **SETTINGS)
        found = self.outputs(self.save(model), heads(), *(f"--fetch={name}" for name in "ybstw"))
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in "bstw")
        self.assert_close(found, runtime_outputs(self.save(model), heads()))

    def test_repeated_heads_are_not_copied(self) -> None:
        arrays = heads() | {"k0": normal(2, 2, 5, 6), "v0": normal(2, 2, 5, 6, seed=1)}
        del arrays["k"], arrays["v"]
        lists = {"axis": [2], "wide": [2, 2, 2, 5, 6], "joined": [2, 4, -1, 6]}
        lists |= {"flat": [-1, 5, 6], "turned": [2, 4, 6, 5]}
        nodes = [
            f"{x}1 = Unsqueeze({x}0, axis) {x}2 = Expand({x}1, wide) {x} = Reshape({x}2, joined)"
            for x in "kv"
        ]
        sizes: Arrays = {name: np.array(each) for name, each in lists.items()}
        as_matrices = (
            "f = Reshape(k, flat) g = Transpose<perm = [0, 2, 1]>(f) kt = Reshape(g, turned)"
        )
        for turn in (TURN, as_matrices):
            rest = [turn, SCALINGS[3], MASKINGS[2], ENDINGS[2]]
            steps = self.compare(nodes + rest, arrays, 18, **sizes)
            self.assertIn("attention", steps)
            self.assertNotIn("copy", steps)

    def test_half_precision(self) -> None:
        arrays = {k: x.astype("f2") for k, x in heads().items() if k != "keeps"}
        nodes = [TURN, SCALINGS[0], MASKINGS[1], ENDINGS[1].replace("1>(w)", "10>(w)")]
        found = self.run_nodes(nodes, arrays)["y"]
        self.assertIn("attention", self.tapeless("profile", "model.onnx", "--inputs", "in.npz"))
        wide = {name: x.astype("f4") for name, x in arrays.items()}
        model = model_of([*nodes[:-1], ENDINGS[0]], wide)
        np.testing.assert_allclose(found, runtime_outputs(self.save(model), wide)["y"], 1e-3, 1e-6)

    def test_it_can_be_exported_again(self) -> None:
        for ending in ENDINGS:
            path = self.save(
                model_of([TURN, SCALINGS[1], MASKINGS[3], ending], heads(), 18, **SETTINGS)
            )
            self.tapeless("convert", path, "again.onnx")
            again = runtime_outputs(self.folder / "again.onnx", heads())
            self.assert_close(again, runtime_outputs(path, heads()))

    def test_gradients_reach_the_bias_and_a_learnt_scale(self) -> None:
        weights = heads() | {"heat": np.array([0.7], "f4")}
        arrays = {"keeps": weights.pop("keeps")}
        for masking in (MASKINGS[1], MASKINGS[5]):
            nodes = [TURN, "b = Mul(kt, heat) s = MatMul(q, b)", masking, ENDINGS[2]]
            self.check_gradients(nodes, arrays, weights)


class SpelledNorms(SpelledCase):
    CENTRINGS = ("d = Identity(x)", "m = ReduceMean<axes = [-1]>(x) d = Sub(x, m)")
    SQUARES = ("s = Pow(d, two)", "s = Mul(d, d)")
    ROOT = "v = ReduceMean<axes = [-1]>(s) e = Add(v, root) r = Sqrt(e)"
    DIVISIONS = (
        "y = Div(d, r)",
        "f = Reciprocal(r) y = Mul(d, f)",
        "one = Constant<value_float = 1.0>() f = Div(one, r) y = Mul(f, d)",
    )

    def test_every_form_is_fused(self) -> None:
        """Our op scales numbers whose squares would overflow, and the formula does not."""
        x = normal(3, 4, 8) + 1
        for centre, square, divide in itertools.product(
            self.CENTRINGS, self.SQUARES, self.DIVISIONS
        ):
            with self.subTest(centre=centre, square=square, divide=divide):
                self.compare([centre, square, self.ROOT, divide], {"x": x}, 13)
                d = x - x.mean(-1, keepdims=True) if "Sub" in centre else x
                expected = d / np.sqrt((d * d).mean(-1, keepdims=True))
                self.assert_close(self.outputs("model.onnx", {"x": x * 1e25}), {"y": expected})

    def test_what_only_looks_like_one_keeps_its_meaning(self) -> None:
        nodes = " ".join([self.CENTRINGS[1], self.SQUARES[0], self.ROOT, self.DIVISIONS[0]])
        for old, new in (
            ("[-1]>(x)", "[0]>(x)"),
            ("[-1]>(s)", "[-1], keepdims = 0>(s)"),
            ("Sub(x, m)", "Sub(other, m)"),
            ("Pow(d, two)", "Pow(x, two)"),
            ("Pow(d, two)", "Pow(d, zero)"),
            ("Pow(d, two)", "Mul(d, x)"),
            ("Add(v, root)", "Add(v, mild)"),
            ("Div(d, r)", "Div(x, r)"),
            ("y = Div(d, r)", "f = Div(two, r) y = Mul(d, f)"),
        ):
            with self.subTest(new):
                arrays = {"x": 3 * normal(4, 4) + 1, "other": normal(4, 4, seed=1)}
                self.compare([nodes.replace(old, new)], arrays, 13)

    def test_gradients(self) -> None:
        for centre in self.CENTRINGS:
            nodes = [centre, self.SQUARES[0], self.ROOT, self.DIVISIONS[1]]
            nodes = [node.replace("<axes = [-1]>(x)", "(x, last)") for node in nodes]
            nodes = [node.replace("<axes = [-1]>(s)", "(s, last)") for node in nodes]
            nodes.insert(0, "last = Constant<value_ints = [-1]>()")
            self.check_gradients(nodes, {}, {"x": normal(3, 8)})
