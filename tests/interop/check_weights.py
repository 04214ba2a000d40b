"""Which initializers are trained, and the gradients of quantised models."""

import numpy as np
from support import Arrays, CommandCase, model_of, normal, parse


class Trainable(CommandCase):
    def trained(self, model: object, x: np.ndarray) -> set[str]:
        return set(self.outputs(self.save(model), {"x": x}, "--gradients"))

    def test_masks_are_not_trained(self) -> None:
        least = np.finfo("f4").min
        masks = {"a": [0, -np.inf, 1], "b": [0.5, least, 0], "c": [0, -1e4, -1e4], "d": np.tri(3)}
        weights = {"e": [0, 1, 1], "f": [-25000, 3, 0], "g": np.eye(3), "h": np.zeros(3)}
        given: Arrays = {name: np.array(each, "f4") for name, each in (masks | weights).items()}
        x = normal(3, 3)
        model = model_of([f"y = Sum(x, {', '.join(given)})"], {"x": x}, 23, **given)
        self.assertEqual(self.trained(model, x), weights.keys())

    def test_what_is_only_tested_is_not_trained(self) -> None:
        nodes = ["t = Transpose(table)", "p = Equal(t, x)", "q = Less(w, x)", "r = Or(p, q)"]
        x = normal(2, 2)
        model = model_of([*nodes, "y = Where(r, x, w)"], {"x": x}, table=x, w=x)
        self.assertEqual(self.trained(model, x), {"w"})

    def test_statistics_are_found_inside_functions(self) -> None:
        function = """<domain: "local", opset_import: ["" : 18]>
            Norm (x, a, b, gain, shift) => (y) { y = BatchNormalization(x, a, b, gain, shift) }"""
        graph = (
            "(float[N, 2] x) => (float[N, 2] y) { y = local.Norm(x, gain, shift, mean, spread) }"
        )
        weights = {name: abs(normal(2)) for name in ("gain", "shift", "mean", "spread")}
        model = parse(graph, 18, function, **weights)
        self.assertEqual(self.trained(model, normal(3, 2)), {"gain", "shift"})


class Quantised(CommandCase):
    """A gradient is that of the same model without its roundings."""

    def gradient(self, nodes: str, w: np.ndarray, **weights: np.ndarray) -> np.ndarray:
        weights |= {"s": np.array(0.125, "f4"), "z": np.array(128, "u1"), "w": w}
        weights |= {"wide": np.array(4, "f4"), "rows": np.array([-1, 4])}
        model = model_of([nodes], {}, 23, **weights)
        return self.outputs(self.save(model), {}, "--gradients")["w"]

    def test_it_passes_where_nothing_saturates(self) -> None:
        w = np.array([0.3, -16.1, 15.9, 16], "f4")
        found = self.gradient("q = QuantizeLinear(w, s, z) y = DequantizeLinear(q, s, z)", w)
        np.testing.assert_equal(found, [1, 0, 1, 0])

    def test_products_and_convolutions(self) -> None:
        w = normal(1, 4, 4, 4)
        b = np.random.default_rng(0).integers(100, 156, (4, 4)).astype("u1")
        real = (b.astype("f4") - 128) / 8
        dynamic = "q, qs, qz = DynamicQuantizeLinear(w) p = {}(q, b, qz, z) f = Cast<to = 1>(p) "
        dynamic += "both = Mul(qs, s) y = Mul(f, both)"
        static = "q = QuantizeLinear(w, s, z) p = {}(q, s, z, b, s, z, wide, z) "
        static += "y = DequantizeLinear(p, wide, z)"
        for nodes, weight, slopes in (
            (dynamic.format("MatMulInteger"), b, real.sum(1)),
            (static.format("QLinearMatMul"), b, real.sum(1)),
            (dynamic.format("ConvInteger"), b[..., None, None], real.sum(0)[:, None, None]),
            (static.format("QLinearConv"), b[..., None, None], real.sum(0)[:, None, None]),
        ):
            found = self.gradient(nodes, w, b=weight)
            np.testing.assert_allclose(found, np.broadcast_to(slopes, w.shape), 1e-5, err_msg=nodes)

    def test_it_follows_integers_that_are_moved_or_selected(self) -> None:
        w = np.random.default_rng(0).permutation(16).reshape(1, 1, 4, 4).astype("f4") - 8
        nodes = """q = QuantizeLinear(w, s, z) t = Transpose<perm = [0, 1, 3, 2]>(q) i = Identity(t)
            m = MaxPool<kernel_shape = [4, 1]>(i) r = Reshape(m, rows) c = Concat<axis = 0>(r, r)
            n = Cast<to = 6>(c) d = Add(n, n) y = DequantizeLinear(d, s)"""
        np.testing.assert_equal(self.gradient(nodes, w), 4 * (w == w.max(3, keepdims=True)))
