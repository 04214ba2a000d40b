"""What the checks share. TAPELESS_BUILD names the folder that the programs were built in."""

import os
import subprocess
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TAPELESS_BUILD", ROOT / "build/release"))
Arrays = dict[str, NDArray[Any]]


def normal(*shape: int, seed: int = 0) -> NDArray[np.float32]:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def runtime_outputs(model: Path | bytes, arrays: Arrays) -> Arrays:
    """What ONNX Runtime computes, from those of `arrays` that the model takes."""
    options = onnxruntime.SessionOptions()
    onnxruntime.set_default_logger_severity(4)
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    # Otherwise it rounds what it multiplies by weights of four bits.
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    # This rewrite deletes a Transpose even if a subgraph reads it.
    session = onnxruntime.InferenceSession(
        model, options, disabled_optimizers=["GemmTransposeFusion"]
    )
    taken = {each.name for each in session.get_inputs() + session.get_overridable_initializers()}
    results = session.run(None, {name: arrays[name] for name in taken & arrays.keys()})
    return dict(zip([each.name for each in session.get_outputs()], results, strict=True))


def parse(text: str, opset: int = 18, functions: str = "", **weights: NDArray[Any]) -> Any:
    """A model from a graph in ONNX's text syntax."""
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]> main {text} {functions}'
    )
    if "com.microsoft" in text:
        model.opset_import.add(domain="com.microsoft", version=1)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, k) for k, w in weights.items())
    return model


def model_of(nodes: Sequence[str], arrays: Arrays, opset: int = 23, **weights: NDArray[Any]) -> Any:
    """A model of nodes such as "y = Neg(x)", whose inputs have the ranks of `arrays`.

    Its outputs are the results whose names start with y.
    """
    model = parse(f"() => () {{ {' '.join(nodes)} }}", opset, "", **weights)
    for name, array in arrays.items():
        code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
        model.graph.input.append(
            onnx.helper.make_tensor_value_info(name, code, [None] * array.ndim)
        )
    for node in model.graph.node:
        model.graph.output.extend(onnx.ValueInfoProto(name=y) for y in node.output if y[:1] == "y")
    return model


class CommandCase(unittest.TestCase):
    """Runs the command in a folder of its own."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(
        self, *arguments: str | Path, capped: bool = False
    ) -> subprocess.CompletedProcess[str]:
        caps = ["prlimit", f"--data={2**31}", "--cpu=60"] if capped else []
        command = [*caps, BUILD / "cli/tapeless", *arguments]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, check=False, timeout=300
        )

    def tapeless(self, *arguments: str | Path) -> str:
        done = self.start(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def assert_refused(self, arguments: Sequence[str | Path], *fragments: str) -> None:
        before = sorted(self.folder.iterdir())
        done = self.start(*arguments, capped=True)
        self.assertEqual((done.returncode, done.stdout), (1, ""), done.stderr)
        for fragment in fragments:
            self.assertIn(fragment, done.stderr)
        self.assertEqual(sorted(self.folder.iterdir()), before)

    def save_demo(self, name: str) -> None:
        demo = BUILD / "examples/classifier"
        subprocess.run([demo, "--output", self.folder / name], check=True, capture_output=True)

    def save(self, model: Any) -> Path:
        onnx.save(model, self.folder / "model.onnx")
        return self.folder / "model.onnx"

    def outputs(self, model: str | Path, arrays: Arrays, *options: str) -> Arrays:
        np.savez(self.folder / "in.npz", allow_pickle=False, **arrays)
        self.tapeless("run", model, "--inputs", "in.npz", "--output", "out.npz", *options)
        return dict(np.load(self.folder / "out.npz"))

    def run_nodes(self, nodes: Sequence[str], arrays: Arrays, opset: int = 23) -> Arrays:
        return self.outputs(self.save(model_of(nodes, arrays, opset)), arrays)

    def assert_close(self, found: Arrays, expected: Arrays) -> None:
        self.assertEqual(found.keys(), expected.keys())
        for name, wanted in expected.items():
            np.testing.assert_allclose(found[name], wanted, 1e-4, 1e-5, err_msg=name, strict=True)
