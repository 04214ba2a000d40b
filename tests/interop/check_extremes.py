"""Imported ops on NaN, and on huge and tiny numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from support import Arrays, CommandCase, model_of, normal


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

    def test_log_softmax_where_one_class_dominates(self) -> None:
        spelt_out = "e = Exp(x) s = ReduceSum(e, axes) l = Log(s) y1 = Sub(x, l)"
        for dtype, gap in (("f2", 9), ("f4", 18), ("f8", 40)):
            arrays: Arrays = {"x": np.array([0, -gap], dtype), "axes": np.array([0])}
            for found in self.run_nodes(["y = LogSoftmax(x)", spelt_out], arrays).values():
                np.testing.assert_allclose(found[0], -np.log1p(np.exp(-gap)), 1e-3)

    def test_no_intermediate_overflows_or_rounds(self) -> None:
        """NumPy has room for all of these in float64."""

        def unit(x: Any, axes: Any, centred: bool = True) -> Any:
            x = x - x.mean(axes, keepdims=True) * centred
            return x / np.sqrt((x * x).mean(axes, keepdims=True) + np.float32(1e-5))

        def norm(x: Any, p: int, axes: Any) -> Any:
            return (abs(x) ** p).sum(axes, keepdims=True) ** (1 / p)

        def lrn(x: Any) -> Any:
            squares = np.pad(x * x, ((0, 0), (1, 1), (0, 0), (0, 0)))
            return (
                x / (1 + 1e-4 / 3 * (squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:])) ** 0.75
            )

        formulas: dict[str, Callable[[Any], Any]] = {
            "LayerNormalization(x, gain)": lambda x: unit(x, 3),
            "LayerNormalization<axis = 1>(x, gain)": lambda x: unit(x, (1, 2, 3)),
            "RMSNormalization(x, gain)": lambda x: unit(x, 3, False),
            "RMSNormalization<axis = 2>(x, gain)": lambda x: unit(x, (2, 3), False),
            "InstanceNormalization(x, ones, zeros)": lambda x: unit(x, (2, 3)),
            "GroupNormalization<num_groups = 1>(x, ones, zeros)": lambda x: unit(x, (1, 2, 3)),
            "BatchNormalization<training_mode = 1>(x, ones, zeros, ones, ones)": lambda x: unit(
                x, (0, 2, 3)
            ),
            "LpNormalization(x)": lambda x: x / norm(x, 2, 3),
            "LpNormalization<p = 1>(x)": lambda x: x / norm(x, 1, 3),
            "LRN<size = 3>(x)": lrn,
            "Mean(x, x, x)": lambda x: x,
            "ReduceL2(small)": lambda x: norm(x / 64, 2, None),
            "ReduceLogSum(size)": lambda x: np.log(norm(x, 1, None)),
            "ReduceLogSumExp(x)": lambda x: np.logaddexp.reduce(x.ravel()),
            "ReduceMean(size)": lambda x: abs(x).mean(),
            "GlobalAveragePool(size)": lambda x: norm(x, 1, (2, 3)) / 6,
            "GlobalLpPool<p = 3>(small)": lambda x: norm(x / 64, 3, (2, 3)),
            "LpPool<kernel_shape = [2, 3]>(small)": lambda x: norm(x / 64, 2, (2, 3)),
            "LpPool<kernel_shape = [2, 3], p = 5>(small)": lambda x: norm(x / 64, 5, (2, 3)),
        }
        nodes = [f"y{i} = {node}" for i, node in enumerate(formulas)]
        weights = {"gain": np.ones(3, "f4"), "ones": np.ones(4, "f4"), "zeros": np.zeros(4, "f4")}
        data = normal(4, 4, 2, 3)
        for x in (np.sign(data) * 3e38, data * 2e19, data * 1e-30, np.full_like(data, 1000.1)):
            arrays: Arrays = {"x": x, "size": abs(x), "small": x / 64}
            found = self.outputs(self.save(model_of(nodes, arrays, 23, **weights)), arrays)
            for i, (node, formula) in enumerate(formulas.items()):
                expected = formula(x.astype("f8"))
                with self.subTest(node, size=x.max()):
                    np.testing.assert_allclose(
                        found[f"y{i}"], expected, 1e-4, 1e-5 * abs(expected).max()
                    )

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
