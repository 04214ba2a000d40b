"""The rules for what a C++ file may include, which keep the library's folders in layers."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

# A file may include those of its own layer and of the layers before it.
LAYERS = (
    *("core", "kernels", "graph", "graph/control", "graph/interpreter", "graph/passes"),
    *("graph/scheduler", "ops", "autodiff", "serialization", "training", "api", "mpi"),
)
PROGRAM_FOLDERS = ("benchmarks", "cli", "examples")
PUBLIC_HEADER = "tapeless/tapeless.h"
MPI_HEADER = "tapeless/mpi/mpi_group.h"
PUBLIC_ROOT = "include"
EXPORTING_NAMESPACE = 'namespace [[gnu::visibility("default")]] tapeless {'

# Each of these libraries belongs to one layer: its name, its headers and that layer.
CONFINED_LIBRARIES = (
    ("Highway", r"hwy/.*", "kernels"),
    ("oneDNN", r"oneapi/.*|dnnl.*", "kernels"),
    ("BLAS", r"(.*/)?(cblas|f77blas|lapacke?|openblas)\w*\.h", "kernels"),
    ("OpenMP", r"omp\.h", "kernels"),
    ("MPI", r"mpi\.h", "mpi"),
    ("protobuf", r"google/protobuf/.*|.*\.pb\.h", "serialization"),
)

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"][^>"\n]+[>"])', re.MULTILINE)
OPENMP_PRAGMA = re.compile(r"#\s*pragma\s+omp\b")
COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | R"(\w*)\(.*?\)\1" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])'""",
    re.DOTALL | re.VERBOSE,
)


def includes(text: str) -> Iterator[tuple[int, str]]:
    """Each include's line number and header, with its quotes or angle brackets."""
    for match in INCLUDE.finditer(text):
        yield text.count("\n", 0, match.start()) + 1, match[1]


def layer_of(path: str) -> str | None:
    """The layer of a file, given by its path or as it is included. None if it lies in no layer."""
    inner = path.removeprefix(f"{PUBLIC_ROOT}/").removeprefix("tapeless/")
    if inner in ("tapeless.h", "c.h"):
        return "api"
    return next((layer for layer in reversed(LAYERS) if inner.startswith(f"{layer}/")), None)


def violations(path: str, text: str) -> list[str]:
    """What the file `path`, given from the repository's root, does against the rules."""
    top, layer = PurePosixPath(path).parts[0], layer_of(path)
    if top == "tests":
        return []
    if layer is None and top not in PROGRAM_FOLDERS:
        return [f"{path}:1: the library's files belong in one of {', '.join(LAYERS)}"]
    found = [(line, include_fault(path, header)) for line, header in includes(text)]
    code = COMMENT_OR_LITERAL.sub(lambda match: "\n" * match[0].count("\n"), text)
    for line, statement in enumerate(code.split("\n"), start=1):
        if layer not in (None, "api") and re.search(r"\bSameDiff\b", statement):
            found.append((line, "only api/ may name SameDiff"))
        if top == PUBLIC_ROOT and re.match(r"namespace tapeless\b", statement):
            found.append((line, f"a public header exports its names with {EXPORTING_NAMESPACE}"))
        if layer != "kernels" and OPENMP_PRAGMA.search(statement):
            found.append((line, "only kernels/ may use OpenMP"))
    return [f"{path}:{line}: {fault}" for line, fault in found if fault]


def include_fault(path: str, spelling: str) -> str | None:
    header, layer = posixpath.normpath(spelling[1:-1]), layer_of(path)
    for library, headers, home in CONFINED_LIBRARIES:
        if re.fullmatch(headers, header) and layer != home:
            return f"only {home}/ may use {library}"
    if layer is None:
        is_ours = layer_of(header) is not None or header.startswith(("tests/", "../"))
        if is_ours and spelling not in (f"<{PUBLIC_HEADER}>", f"<{MPI_HEADER}>"):
            return f"a program may include <{PUBLIC_HEADER}>, but not {spelling}"
        return None

    is_installed = path.startswith(f"{PUBLIC_ROOT}/")
    if re.fullmatch(r"<([a-z_]+|std(def|int)\.h)>", spelling):  # The standard library.
        return None
    if header.endswith(".pb.h") or (spelling[0] == "<" and not header.startswith("tapeless/")):
        if is_installed and header != "mpi.h":  # The component takes its user's communicator.
            return f"the third-party header {spelling} does not belong in a public header"
        return None
    included_layer = layer_of(header)
    if included_layer is None:
        return (
            f'write {spelling} from its root, "FOLDER/FILE", if it is ours, else in angle brackets'
        )
    if LAYERS.index(included_layer) > LAYERS.index(layer):
        return f"{layer}/ comes before {included_layer}/, so it may not include {spelling}"
    if is_installed and not header.startswith("tapeless/"):
        return f"{spelling} is not installed, so an installed header may not include it"
    return None
