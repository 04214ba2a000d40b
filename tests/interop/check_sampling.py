"""Resize and GridSample, against ONNX Runtime and ONNX's reference."""

import itertools

import numpy as np
from onnx.reference import ReferenceEvaluator
from support import Arrays, CommandCase, model_of, normal, runtime_outputs

MAPPINGS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"]
MAPPINGS += ["asymmetric", "tf_crop_and_resize"]
ROUNDINGS = ("floor", "ceil", "round_prefer_floor", "round_prefer_ceil")
FILTERS = [f'nearest_mode = "{rounding}"' for rounding in ROUNDINGS] + [
    'mode = "linear"',
    'mode = "linear", antialias = 1',
    'mode = "linear", antialias = 1, exclude_outside = 1',
    'mode = "cubic"',
    'mode = "cubic", exclude_outside = 1',
    'mode = "cubic", antialias = 1, exclude_outside = 1, cubic_coeff_a = -0.5',
]
SCALES = (0.25, 0.35, 0.5, 0.6, 2 / 3, 0.7, 0.9, 1.05, 1.2, 1.3, 1.5, 2, 2.2, 3)


class Resize(CommandCase):
    def resized(self, x: list[float], scale: float, options: str) -> list[float]:
        arrays: Arrays = {"x": np.array(x, "f4"), "s": np.array([scale], "f4")}
        return list(self.run_nodes([f"y = Resize<{options}>(x, , s)"], arrays)["y"])

    def test_sizes_and_places_are_those_of_pytorch(self) -> None:
        nearest = 'coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"'
        self.assertEqual(self.resized([*range(10)], 0.7, nearest), [0, 1, 2, 4, 5, 7, 8])
        self.assertEqual(self.resized([*range(6)], 1.2, nearest), [0, 0, 1, 2, 3, 4, 5])
        self.assertEqual(self.resized([0, 1, 2], 1.05, nearest), [0, 1, 2])
        corners = 'mode = "linear", coordinate_transformation_mode = "align_corners"'
        np.testing.assert_allclose(self.resized([0, 3, 6], 1.5, corners), [0, 2, 4, 6], 1e-6)

    def test_a_pixel_of_weight_zero_has_no_effect(self) -> None:
        options = 'mode = "linear", coordinate_transformation_mode = "asymmetric"'
        np.testing.assert_equal(self.resized([1, np.nan], 2, options), [1, np.nan, np.nan, np.nan])

    def test_every_mode_by_sizes_and_by_scales(self) -> None:
        """It equals the two peers where they agree, and else one of them."""
        dice = np.random.default_rng(0)
        for mapping in MAPPINGS:
            nodes, arrays = [], {}
            weights: Arrays = {"roi": np.array([0, 0, 0.125, -0.25, 1, 1, 0.75, 1.125], "f4")}
            for i, (options, _) in enumerate(itertools.product(FILTERS, range(12))):
                if mapping == "tf_crop_and_resize" and "antialias" in options:
                    continue  # ONNX Runtime takes the filter's width from the crop.
                arrays[f"x{i}"] = normal(1, 2, *dice.integers(4, 15, 2))
                sizes, scales = dice.integers(1, 20, 2), dice.choice(SCALES, 2)
                weights[f"s{i}"] = (
                    np.array([1, 2, *sizes]) if i % 2 else np.array([1, 1, *scales], "f4")
                )
                nodes.append(
                    f'y{i} = Resize<coordinate_transformation_mode = "{mapping}", {options}>'
                    f"(x{i}, roi, {', ' * (i % 2)}s{i})"
                )
            model = model_of(nodes, arrays, 19, **weights)
            found = self.outputs(self.save(model), arrays)
            runtime = runtime_outputs(model.SerializeToString(), arrays)
            reference = ReferenceEvaluator(model).run(None, arrays)
            for node, name, stored in zip(nodes, runtime, reference, strict=True):
                with self.subTest(node, x=arrays[f"x{name[1:]}"].shape, s=weights[f"s{name[1:]}"]):
                    self.assertEqual(found[name].shape, runtime[name].shape)
                    close = np.isclose(found[name], runtime[name], 1e-4, 1e-4)
                    if stored.shape == close.shape:
                        close |= np.isclose(found[name], stored, 1e-4, 1e-4)
                    self.assertTrue(close.all())


class GridSample(CommandCase):
    def test_far_coordinates_read_the_padding(self) -> None:
        far = [3e38, -3e38, np.inf, 2.0**40, 17]
        arrays: Arrays = {
            "x": np.array([[[[1, 2, 4], [1, 2, 4]]]], "f4"),
            "grid": np.array([[[[x, -1] for x in far]]], "f4"),
        }
        # Reflections repeat every 4, which divides any large float.
        paddings: dict[str, list[float]] = {
            "zeros": [0] * 5,
            "border": [4, 1, 4, 4, 4],
            "reflection": [2, 2, np.nan, 2, 4],
        }
        modes = ("linear", "nearest", "cubic")
        for (padding, row), mode, corners in itertools.product(paddings.items(), modes, (0, 1)):
            options = f'mode = "{mode}", padding_mode = "{padding}", align_corners = {corners}'
            found = self.run_nodes([f"y = GridSample<{options}>(x, grid)"], arrays)["y"].ravel()
            count = (
                4 if (mode, padding, corners) == ("cubic", "reflection", 0) else 5
            )  # It overshoots.
            np.testing.assert_allclose(found[:count], row[:count], 1e-5, err_msg=options)

    def test_a_grid_of_one_point_lies_in_the_middle(self) -> None:
        arrays: Arrays = {"theta": np.eye(2, 3, dtype="f4")[None]}
        node = "y = AffineGrid<align_corners = 1>(theta, size)"
        found = self.outputs(
            self.save(model_of([node], arrays, size=np.array([1, 1, 1, 2]))), arrays
        )
        self.assert_close(found, {"y": np.array([[[[-1, 0], [1, 0]]]], "f4")})
