"""The exports of the C++ tests pass ONNX's checker, and run the same in ONNX Runtime."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernelError
from support import BUILD, Arrays, CommandCase, normal, runtime_outputs

# ONNX does not say what an integer that overflows becomes.
OVERFLOWS = ("castTo-20-", "math.pow-1-int", "math.pow-1-uint", "math.pow-number-11-uint16")
# ONNX has these in float64, and ONNX Runtime does not.
ONLY_FLOAT32 = {"Acos", "Acosh", "Asin", "Asinh", "Atan", "Atanh", "AveragePool", "Conv"}
ONLY_FLOAT32 |= {"ConvTranspose", "Cosh", "Det", "Erf", "Gelu", "Sinh", "Softplus", "Tan"}
TOLERANCES = {"bfloat16": 2e-2, "float16": 3e-3}


def without_bfloat16_interface(model: onnx.ModelProto) -> bytes:
    """NumPy hands no bfloat16 to ONNX Runtime, so it goes in and out as float32, named NAME/32."""
    graph, nodes = model.graph, list(model.graph.node)
    for value in [*graph.input, *graph.output]:
        if value.type.tensor_type.elem_type != onnx.TensorProto.BFLOAT16:
            continue
        name, wide = value.name, f"{value.name}/32"
        if any(value is each for each in graph.input):
            nodes.insert(
                0, onnx.helper.make_node("Cast", [wide], [name], to=onnx.TensorProto.BFLOAT16)
            )
        else:
            nodes.append(onnx.helper.make_node("Cast", [name], [wide], to=onnx.TensorProto.FLOAT))
        value.name, value.type.tensor_type.elem_type = wide, onnx.TensorProto.FLOAT
    graph.ClearField("node")
    graph.node.extend(nodes)
    return bytes(model.SerializeToString())


class Exports(CommandCase):
    def exports_of(self, program: str, *arguments: str) -> list[Path]:
        variables = {**os.environ, "TAPELESS_EXPORTS": str(self.folder)}
        subprocess.run(
            [BUILD / program, *arguments], env=variables, check=True, capture_output=True
        )
        return sorted(self.folder.glob("*.onnx"))

    def check(self, path: Path) -> None:
        model = onnx.load(path)
        onnx.checker.check_model(model, full_check=True)
        arrays = safetensors.numpy.load_file(path.with_suffix(".safetensors"))
        dtypes = {each.dtype.name for each in arrays.values()}
        tolerance = max(TOLERANCES.get(dtype, 1e-4) for dtype in dtypes)
        arrays |= {f"{k}/32": x.astype("f4") for k, x in arrays.items() if x.dtype == "bfloat16"}
        for name, found in runtime_outputs(without_bfloat16_interface(model), arrays).items():
            is_finite = np.isfinite(arrays[name])
            self.assertEqual((found.dtype, found.shape), (arrays[name].dtype, arrays[name].shape))
            np.testing.assert_allclose(
                found[is_finite], arrays[name][is_finite], tolerance, tolerance, err_msg=name
            )

    def test_whole_models(self) -> None:
        models = self.exports_of("tests/formats_tests")
        self.assertGreaterEqual(len(models), 10)
        for model in models:
            with self.subTest(model.stem):
                self.check(model)

    def test_every_builder_and_its_gradient(self) -> None:
        models = [
            each
            for each in self.exports_of("tests/ops_tests", "[onnx]")
            if not each.stem.startswith(OVERFLOWS)
        ]
        without_kernel = 0
        for model in models:
            with self.subTest(model.stem):
                try:
                    self.check(model)
                except NoKernelError as error:
                    self.assertIn("float64", model.stem, error)
                    self.assertIn(re.findall(r"for (\w+)\(", str(error))[0], ONLY_FLOAT32)
                    without_kernel += 1
        print(f"{len(models)} exports; ONNX Runtime lacks a float64 kernel for {without_kernel}")

    def test_the_demo(self) -> None:
        self.save_demo("demo.tlg")
        self.tapeless("convert", "demo.tlg", "demo.onnx")
        onnx.checker.check_model(self.folder / "demo.onnx", full_check=True)
        arrays: Arrays = {"pixels": 8 + 4 * normal(9, 64), "labels": np.arange(9)}
        expected = runtime_outputs(self.folder / "demo.onnx", arrays)
        self.assert_close(self.outputs("demo.tlg", arrays), expected)
