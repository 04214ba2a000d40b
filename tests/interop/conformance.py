"""Runs the backend node tests of the installed onnx package through `tapeless run`.

It takes the tests whose inputs and outputs are all plain numeric tensors. It fails if one gives a
wrong answer, crashes or hangs, or is refused for a cause that is not listed here.
"""

import argparse
import fnmatch
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import safetensors.numpy
from numpy.typing import NDArray
from onnx.backend.test.case.node import collect_testcases
from onnx.reference import ReferenceEvaluator
from support import runtime_outputs

SECONDS_FOR_A_TEST = 120
PLAIN_TYPES = {
    getattr(onnx.TensorProto, name)
    for name in ["BOOL", "FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE"]
    + [f"{kind}{bits}" for kind in ("INT", "UINT") for bits in (8, 16, 32, 64)]
}
EXPECTED_REFUSALS = re.compile(
    "these ops are not supported|the format 'gguf:q2_k' is not supported"
    "|MaxUnpool .*windows of 4 axes|Loop .* does not follow from the inputs"
)
# Here the stored result differs from ONNX Runtime's, which is what PyTorch's exports need, so that
# is compared with. ONNX's reference counts the padding that `ceil_mode` adds.
DISPUTED = {"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"}
# These store the rounding errors of a transform in float32, which exceed their own tolerance. They
# are compared with what ONNX's reference gives in float64.
ROUNDED = {"test_dft_inverse", "test_dft_inverse_opset19"}
RANDOM_OPS = {"Bernoulli", "RandomUniformLike", "Dropout"}

Arrays = dict[str, NDArray[Any]]


def plain_tests() -> Iterator[Any]:
    with warnings.catch_warnings(action="ignore"):  # Some overflow on purpose.
        tests = collect_testcases()
    for test in sorted(tests, key=lambda test: test.name):
        values = [*test.model.graph.input, *test.model.graph.output]
        if all(value.type.tensor_type.elem_type in PLAIN_TYPES for value in values):
            yield test


def named_arrays(values: Sequence[Any], data: Sequence[Any]) -> Arrays:
    return {
        value.name: onnx.numpy_helper.to_array(each)
        if isinstance(each, onnx.TensorProto)
        else np.array(each, order="C")
        for value, each in zip(values, data, strict=True)
    }


def mismatch_of_types(found: Arrays, expected: Arrays) -> str | None:
    for name, wanted in expected.items():
        got = found[name]
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            return f"'{name}' is {got.dtype}{got.shape}, not {wanted.dtype}{wanted.shape}"
    return None


def mismatch_of_values(found: Arrays, expected: Arrays, rtol: float, atol: float) -> str | None:
    for name, wanted in expected.items():
        got = found[name]
        close = got == wanted
        if wanted.dtype.name == "bfloat16":  # ONNX's own runner allows it two units.
            close = np.isclose(got.astype("f4"), wanted.astype("f4"), max(rtol, 2**-6), atol, True)
        elif wanted.dtype.kind == "f":
            close = np.isclose(got, wanted, rtol, atol, equal_nan=True)
        if not close.all():
            return f"'{name}' has {got[~close][:4]} in place of {wanted[~close][:4]}"
    return None


def draws(model: onnx.ModelProto) -> bool:
    """Whether the stored outputs hold NumPy's random numbers, which no runtime has to repeat."""
    return any(
        node.op_type in RANDOM_OPS and (node.op_type != "Dropout" or len(node.input) == 3)
        for node in model.graph.node
    )


def outputs_in_float64(model: onnx.ModelProto, arrays: Arrays) -> Arrays:
    wide = {name: x.astype("f8") if x.dtype == "f4" else x for name, x in arrays.items()}
    results = ReferenceEvaluator(model).run(None, wide)
    return {each.name: y.astype("f4") for each, y in zip(model.graph.output, results, strict=True)}


def judge(program: Path, test: Any) -> tuple[str, str]:
    """A verdict, and what led to it."""
    ((given, results),) = test.data_sets
    expected = named_arrays(test.model.graph.output, results)
    with tempfile.TemporaryDirectory() as scratch:
        model, inputs, outputs = (
            Path(scratch, name) for name in ("model.onnx", "in.safetensors", "out.safetensors")
        )
        onnx.save(test.model, model)
        arrays = named_arrays(test.model.graph.input, given)
        safetensors.numpy.save_file(arrays, inputs)
        if test.name in DISPUTED:
            expected = runtime_outputs(model, arrays)
        if test.name in ROUNDED:
            expected = outputs_in_float64(test.model, arrays)
        command: list[str | Path] = [program, "run", model, "--inputs", inputs, "--output", outputs]
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=SECONDS_FOR_A_TEST, check=False
            )
        except subprocess.TimeoutExpired:
            return "crashed", "it did not end"
        if done.returncode != 0:
            cause = done.stderr.strip().rpartition("model.onnx': ")[2]
            return "refused" if done.returncode == 1 else "crashed", cause
        found = safetensors.numpy.load_file(outputs)
    if fault := mismatch_of_types(found, expected):
        return "wrong", fault
    if fault := mismatch_of_values(found, expected, test.rtol, test.atol):
        return "random" if draws(test.model) else "wrong", fault
    return "disputed" if test.name in DISPUTED | ROUNDED else "right", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tapeless command")
    parser.add_argument("pattern", nargs="?", default="*", help="such as 'test_conv*'")
    parser.add_argument("--verbose", action="store_true", help="also say why tests are refused")
    arguments = parser.parse_args()

    tests = [test for test in plain_tests() if fnmatch.fnmatch(test.name, arguments.pattern)]
    counts: Counter[str] = Counter()
    has_failed = not tests
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = pool.map(lambda test: judge(arguments.program, test), tests)
        for test, (verdict, cause) in zip(tests, verdicts, strict=True):
            counts[verdict] += 1
            fails = verdict in ("wrong", "crashed") or (
                verdict == "refused" and not EXPECTED_REFUSALS.search(cause)
            )
            has_failed |= fails
            if fails or (arguments.verbose and cause):
                print(f"{verdict}: {test.name}: {cause}", flush=True)
    kinds = ("right", "refused", "random", "disputed", "wrong", "crashed")
    print(f"{len(tests)} tests:", ", ".join(f"{counts[kind]} {kind}" for kind in kinds))
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
