"""ONNX Runtime on a run of requests: `python peer_serving.py MODEL REQUESTS NAME`.

Loading the model and the first request are timed together. The other requests are timed in one
pass, so an engine pays for each shape that it has not seen, as it would in a service.
"""

import json
import os
import sys
import time
from collections import defaultdict
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from timing import resident_megabytes

Arrays = dict[str, NDArray[Any]]
SAMPLE_SIZE = 256


def load_requests(path: str) -> list[Arrays]:
    """The array "7/mask" is the input "mask" of request 7."""
    requests: dict[int, Arrays] = defaultdict(dict)
    for key, array in np.load(path).items():
        number, _, name = key.partition("/")
        requests[int(number)][name] = array
    return [requests[number] for number in sorted(requests)]


class Server:
    """A model whose inputs "past..." are the outputs "present..." of the request before."""

    def __init__(self, path: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        options.log_severity_level = 3
        self.session = onnxruntime.InferenceSession(path, options)
        self.outputs = [output.name for output in self.session.get_outputs()]
        self.state: Arrays = {}

    def answer(self, request: Arrays) -> NDArray[Any]:
        results = self.session.run(None, self.state | request)
        self.state = {
            name.replace("present", "past", 1): array
            for name, array in zip(self.outputs, results, strict=True)
            if name.startswith("present")
        }
        return np.asarray(results[0])


def sample_of(array: NDArray[Any]) -> list[float]:
    return [float(array.flat[i * array.size // SAMPLE_SIZE]) for i in range(SAMPLE_SIZE)]


def main(model: str, request_file: str, name: str) -> None:
    first, *others = load_requests(request_file)
    megabytes_before = resident_megabytes("VmRSS")
    start = time.perf_counter()
    server = Server(model)
    checks = sample_of(server.answer(first))
    ready = time.perf_counter()
    for request in others:
        last = server.answer(request)
    seconds = time.perf_counter() - ready
    line = {
        "workload": name,
        "engine": "onnxruntime",
        "step_us": round(seconds * 1e6 / len(others)),
        "first_step_ms": round((ready - start) * 1e3),
        "peak_mb": round(resident_megabytes("VmHWM") - megabytes_before),
        "checks": checks + sample_of(last),
    }
    print(json.dumps(line))


if __name__ == "__main__":
    main(*sys.argv[1:])
