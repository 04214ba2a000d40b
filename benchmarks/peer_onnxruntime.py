"""ONNX Runtime on NAME.onnx and NAME.npz: `python peer_onnxruntime.py NAME`."""

import os
import sys

import numpy as np
import onnxruntime

from inputs import digest
from timing import Steps, report

if __name__ == "__main__":
    name = sys.argv[1]
    options = onnxruntime.SessionOptions()
    cores = len(os.sched_getaffinity(0))
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", cores))
    session = onnxruntime.InferenceSession(f"{name}.onnx", options)
    inputs = dict(np.load(f"{name}.npz"))
    report(
        name, "onnxruntime", Steps(lambda _: session.run(None, inputs)[0], lambda y: [digest(y)])
    )
