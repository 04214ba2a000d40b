"""Attention's masks, caches and caps."""

import itertools

import numpy as np
from onnx.reference import ReferenceEvaluator
from support import Arrays, CommandCase, model_of, normal


def column(*values: float) -> np.ndarray:
    return np.array(values, "f4").reshape(1, 1, -1, 1)


class Attention(CommandCase):
    def attend(
        self, options: str, rest: str, queries: int, v: np.ndarray, **more: np.ndarray
    ) -> np.ndarray:
        arrays = {"q": column(*[0] * queries), "k": np.zeros_like(v), "v": v, **more}
        return self.run_nodes([f"y = Attention<{options}>(q, k, v{rest})"], arrays, 24)["y"].ravel()

    def test_a_cap_does_not_show_the_future(self) -> None:
        found = self.attend("is_causal = 1, softcap = 1.0", "", 2, column(0, 100))
        np.testing.assert_allclose(found, [0, 50])

    def test_the_first_stage_comes_before_the_cap(self) -> None:
        node = "out, k, v, y = Attention<softcap = 1.0>(x, x, x)"
        self.assert_close(self.run_nodes([node], {"x": column(3)}), {"y": column(9)})

    def test_a_query_that_sees_nothing_gives_zero(self) -> None:
        mask = np.array([[-np.inf, -np.inf], [0, -np.inf]], "f4")
        np.testing.assert_equal(self.attend("scale = 1.0", ", m", 2, column(3, 5), m=mask), [0, 3])

    def test_queries_are_the_last_keys_that_are_no_padding(self) -> None:
        found = self.attend("is_causal = 1", ", , , , n", 1, column(0, 10, 99), n=np.array([2]))
        np.testing.assert_allclose(found, [5])

    def test_a_mask_of_one_column_broadcasts(self) -> None:
        for mask in (np.array([[0], [-np.inf]], "f4"), np.array([[True], [False]])):
            found = self.attend("scale = 1.0", ", m", 2, column(0, 10), m=mask)
            np.testing.assert_allclose(found, [5, 0])

    def test_what_is_hidden_has_no_effect(self) -> None:
        v = column(2, 4, np.inf, np.nan)
        found = self.attend("is_causal = 1, softcap = 1.0", "", 2, v, k=column(0, 0, np.nan, 0))
        np.testing.assert_allclose(found, [2, 3])
        found = self.attend("is_causal = 1, softcap = 1.0", "", 4, v)
        np.testing.assert_allclose(found, [2, 3, np.nan, np.nan])

    def test_what_is_hidden_reaches_no_gradient(self) -> None:
        arrays: Arrays = {"k": column(0, 1, np.nan, 1), "v": column(0, 4, np.nan, 1)}
        arrays["m"] = np.array([[0, 0, -np.inf, -np.inf], [-np.inf] * 4], "f4")
        model = model_of(["y = Attention(q, k, v, m)"], arrays, q=column(0, 0))
        self.assert_close(
            self.outputs(self.save(model), arrays, "--gradients"), {"q": column(1, 0)}
        )

    def test_every_combination_equals_the_reference(self) -> None:
        windows = ("", ", left_window_size = 1", ", left_window_size = 2, right_window_size = 1")
        for cache, mask in itertools.product(
            ("", "past", "static"), ("", "bool", "float", "short")
        ):
            keys = 7 if cache == "past" else 5
            arrays: Arrays = {"q": normal(2, 4, 3, 6), "k": normal(2, 2, 5, 6)}
            arrays["v"] = normal(2, 2, 5, 3)
            bias = normal(2, 1, 3, keys - (mask == "short"))
            bias[bias < -0.5], bias[1, 0, 1] = -np.inf, -np.inf
            if mask:
                arrays["m"] = bias > -np.inf if mask == "bool" else bias
            if cache == "past":
                arrays |= {"pk": normal(2, 2, 2, 6), "pv": normal(2, 2, 2, 3)}
            if cache == "static":
                arrays["n"] = np.array([2, 4])
            rest = {"": "", "past": ", pk, pv", "static": ", , , n"}[cache]
            inputs = f"q, k, v, {'m' * bool(mask)}{rest}".rstrip(", ")
            settings = itertools.product((0, 1), (0.0, 1.5), windows, (None, 0, 1, 2, 3))
            nodes = [
                f"y{i}{'' if shown is None else f', k{i}, v{i}, yy{i}'} = Attention<is_causal = "
                f"{causal}, softcap = {cap}, qk_matmul_output_mode = {shown or 0}{window}>"
                f"({inputs})"
                for i, (causal, cap, window, shown) in enumerate(settings)
                if not (cap and shown == 0)  # The reference caps these, against ONNX's text.
            ]
            model = model_of(nodes, arrays, 25)
            results = ReferenceEvaluator(model).run(None, arrays)
            expected = {y.name: x for y, x in zip(model.graph.output, results, strict=True)}
            with self.subTest(cache=cache, mask=mask):
                self.assert_close(self.outputs(self.save(model), arrays), expected)
