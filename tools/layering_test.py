"""Shows that each layering rule rejects what it should, and nothing beside it."""

import unittest

from layering import violations

ALLOWED = [
    ("include/tapeless/graph/node.h", '#include <vector>\n#include "tapeless/core/shape.h"'),
    ("graph/passes/fuse.cc", '#include "tapeless/graph/node.h"'),
    ("core/shape.cc", "#include <absl/hash/hash.h>"),
    ("core/shape.cc", '// #include "tapeless/ops/unary.h"'),
    ("kernels/math-inl.h", "#include <hwy/highway.h>"),
    ("kernels/math-inl.h", '#include "kernels/pool.h"'),
    ("kernels/pool.cc", "#include <omp.h>\n#pragma omp parallel"),
    ("serialization/file.cc", '#include "tapeless/serialization/graph.pb.h"'),
    ("include/tapeless/tapeless.h", '#include "tapeless/api/same_diff.h"\nclass SameDiff;'),
    (
        "include/tapeless/ops/sd_base.h",
        '/// SameDiff\n/* SameDiff\n*/ f("SameDiff", R"(\nSameDiff)");',
    ),
    ("examples/fit.cc", "#include <tapeless/tapeless.h>\n#include <CLI/CLI.hpp>\nSameDiff sd;"),
    ("benchmarks/main.cc", '#include "benchmarks/workloads.h"'),
    ("tests/kernels/support.h", '#include <hwy/targets.h>\n#include "tapeless/ops/unary.h"'),
]

# A file, its text, and a part of the one message that it gets.
REJECTED = [
    ("core/a.cc", '\n#include "tapeless/kernels/b.h"', ":2: core/ comes before kernels/"),
    ("ops/a.cc", " #  include <tapeless/training/b.h>", "ops/ comes before training/"),
    ("training/a.cc", '#include "tapeless/tapeless.h"', "training/ comes before api/"),
    ("core/a.cc", '#include "tapeless/core/../ops/b.h"', "core/ comes before ops/"),
    ("core/a.cc", '#include "../ops/b.h"', "FOLDER/FILE"),
    ("include/tapeless/core/a.h", "#include <absl/hash/hash.h>", "third-party header"),
    ("include/tapeless/tapeless.h", "#include <zlib.h>", "third-party header"),
    (
        "include/tapeless/serialization/a.h",
        '#include "tapeless/serialization/b.pb.h"',
        "third-party",
    ),
    ("include/tapeless/kernels/a.h", '#include "kernels/b-inl.h"', "is not installed"),
    ("include/tapeless/graph/a.h", '#include "core/b.h"', "is not installed"),
    ("ops/a.cc", "#include <hwy/highway.h>", "only kernels/ may use Highway"),
    ("ops/a.cc", "#include <oneapi/dnnl/dnnl.hpp>", "only kernels/ may use oneDNN"),
    ("ops/a.cc", "#include <cblas.h>", "only kernels/ may use BLAS"),
    ("ops/a.cc", "#include <lapacke.h>", "only kernels/ may use BLAS"),
    ("core/a.cc", "#include <omp.h>", "only kernels/ may use OpenMP"),
    ("core/a.cc", "#pragma omp parallel for", "only kernels/ may use OpenMP"),
    ("api/a.cc", "#include <google/protobuf/arena.h>", "only serialization/ may use"),
    ("include/tapeless/ops/a.h", '/* a\nb */ f(\'"\', SameDiff(), "");', ":2: only api/ may name"),
    ("util/a.h", "", "belong in one of core,"),
    ("graph/a.cc", '#include "graph/control/b.h"', "graph/ comes before graph/control/"),
    ("graph/passes/a.h", '#include "graph/scheduler/b.h"', "graph/passes/ comes before"),
    ("include/tapeless/core/a.h", "namespace tapeless {", "exports its names"),
    ("examples/a.cc", "#include <tapeless/core/shape.h>", "a program may include"),
    ("benchmarks/a.cc", '#include "core/layout.h"', "a program may include"),
    ("cli/a.cc", '#include "tests/support.h"', "a program may include"),
]


class LayeringTest(unittest.TestCase):
    def test_allowed(self) -> None:
        for path, text in ALLOWED:
            with self.subTest(path=path, text=text):
                self.assertEqual(violations(path, text), [])

    def test_rejected(self) -> None:
        for path, text, expected in REJECTED:
            with self.subTest(path=path, text=text):
                [message] = violations(path, text)
                self.assertIn(expected, message)
