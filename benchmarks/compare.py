"""Times tapeless beside PyTorch and JAX and prints the results as Markdown.

Every measurement is a process of its own, and only one runs at a time. The engines take turns
within each round, so that a slow spell of the machine falls on all of them.
"""

import argparse
import contextlib
import functools
import json
import math
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from catalog import COMPILED, EAGER, IMPORTED_MODELS, JAX, NATURAL_FORMS, SERVED_MODELS, WORKLOADS

HERE = Path(__file__).resolve().parent
OURS = "tapeless"
BY_HAND = "by hand"
REFERENCE = EAGER  # Every engine's results must agree with this one's.
TOLERANCE = 1e-3
SHOWN = 8  # of the results that do not agree
RUNTIME = "ONNX Runtime"
LORA = "lora"

# These would override OpenBLAS's own choice of kernels for the CPU.
REMOVED_VARIABLES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# Keeps glibc from handing the peers' large temporaries back to the system on every step.
PEER_VARIABLES = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**32)}


@dataclass(frozen=True)
class Engine:
    name: str
    command: Sequence[str | Path]
    variables: Mapping[str, str] = field(default_factory=dict)
    has_one_core: bool = False


PEERS = [
    Engine(EAGER, [sys.executable, HERE / "peer_torch.py", "eager"], PEER_VARIABLES),
    Engine(COMPILED, [sys.executable, HERE / "peer_torch.py", "compile"], PEER_VARIABLES),
    Engine(JAX, [sys.executable, HERE / "peer_jax.py"], PEER_VARIABLES),
]


@dataclass(frozen=True)
class Measurement:
    step_us: float
    first_step_ms: float
    checks: tuple[float, ...]  # the losses, or digests of the results, of steps 1 and 5
    peak_mb: float


@dataclass
class Comparison:
    """One workload's results. An engine has either one measurement per round, or a fault."""

    workload: str
    rounds: dict[str, list[Measurement]] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)

    def disqualify(self, engine: str, fault: str) -> None:
        self.rounds.pop(engine, None)
        self.faults[engine] = fault


class EngineError(Exception):
    """An engine gave no result."""


def output_of(engine: Engine, argument: str) -> str:
    inherited = {key: value for key, value in os.environ.items() if key not in REMOVED_VARIABLES}
    cores = sorted(os.sched_getaffinity(0))[: 1 if engine.has_one_core else None]
    try:
        return subprocess.check_output(
            [*engine.command, argument],
            env={**inherited, **engine.variables},
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )
    except OSError as error:
        raise EngineError(f"could not be started: {error}") from error
    except subprocess.CalledProcessError as error:
        raise EngineError(f"ended with status {error.returncode}") from error


def measure(engine: Engine, workload: str) -> Measurement:
    output = output_of(engine, workload).strip()
    try:
        line = json.loads(output.rpartition("\n")[2])
        checks = tuple(map(float, line["checks"]))
        result = Measurement(
            float(line["step_us"]), float(line["first_step_ms"]), checks, float(line["peak_mb"])
        )
        if line["workload"] == workload and result.step_us > 0 and checks:
            return result
    except (KeyError, TypeError, ValueError):
        pass
    raise EngineError(f"printed no valid result: {output!r}")


def agree(checks: Sequence[float], expected: Sequence[float]) -> bool:
    return len(checks) == len(expected) and all(
        math.isfinite(value) and math.isclose(value, other, rel_tol=TOLERANCE)
        for value, other in zip(checks, expected, strict=True)
    )


def lie_within(tolerance: float, checks: Sequence[float], expected: Sequence[float]) -> bool:
    """For samples of a result, which are compared as a whole."""
    return len(checks) == len(expected) and (
        math.dist(checks, expected) <= tolerance * math.hypot(*expected)
    )


Agreement = Callable[[Sequence[float], Sequence[float]], bool]


def check_results(comparison: Comparison, trusted: str, agreement: Agreement = agree) -> None:
    reference = comparison.rounds.get(trusted)
    for engine, rounds in list(comparison.rounds.items()):
        if reference is None:
            comparison.disqualify(engine, f"has no results of {trusted} to be checked against")
            continue
        expected = reference[0].checks
        if wrong := [run.checks for run in rounds if not agreement(run.checks, expected)]:
            fault = f"has the results {wrong[0][:SHOWN]}, but {trusted} has {expected[:SHOWN]}"
            comparison.disqualify(engine, fault)


def compare(
    workload: str,
    engines: Sequence[Engine],
    rounds: int,
    trusted: str = REFERENCE,
    agreement: Agreement = agree,
) -> Comparison:
    comparison = Comparison(workload)
    for number in range(1, rounds + 1):
        print(f"{workload}: round {number} of {rounds}", file=sys.stderr, flush=True)
        for engine in engines:
            if engine.name in comparison.faults:
                continue
            try:
                result = measure(engine, workload)
                comparison.rounds.setdefault(engine.name, []).append(result)
            except EngineError as error:
                comparison.disqualify(engine.name, str(error))
    check_results(comparison, trusted, agreement)
    return comparison


def speedup(comparison: Comparison) -> str:
    """The fastest peer's best time over ours, and the range of that ratio within single rounds."""
    times = {name: [run.step_us for run in runs] for name, runs in comparison.rounds.items()}
    ours = times.pop(OURS, None)
    if ours is None or not times:
        return "none"
    fastest = [min(peers) for peers in zip(*times.values(), strict=True)]
    ratios = [peer / own for peer, own in zip(fastest, ours, strict=True)]
    return f"{min(fastest) / min(ours):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def relative_times(comparison: Comparison) -> dict[str, float]:
    """Each peer's best time over ours."""
    best = {name: min(run.step_us for run in runs) for name, runs in comparison.rounds.items()}
    ours = best.pop(OURS, None)
    return {name: time / ours for name, time in best.items()} if ours else {}


def best_figures(comparison: Comparison, engines: Sequence[str], figure: str) -> list[str]:
    def cell(engine: str) -> str:
        if engine not in comparison.rounds:
            return "invalid" if engine in comparison.faults else "not run"
        best = min(getattr(run, figure) for run in comparison.rounds[engine])
        return f"{best:,.{0 if best >= 100 else 1 if best >= 10 else 2}f}"

    return [f"`{comparison.workload}`", *map(cell, engines)]


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [["workload", *columns], ["---", *["--:"] * len(columns)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def faults_of(comparisons: Iterable[Comparison]) -> str:
    return "\n".join(
        f"- Invalid: on `{each.workload}`, {engine} {fault}."
        for each in comparisons
        for engine, fault in each.faults.items()
    )


def summary(comparisons: Sequence[Comparison]) -> str:
    """The geometric mean of the ratios to the fastest peer, and the extremes."""
    times = {each.workload: relative_times(each) for each in comparisons}
    ratios = {workload: min(peers.values()) for workload, peers in times.items() if peers}
    if not ratios:
        return ""
    worst, best = min(ratios, key=ratios.__getitem__), max(ratios, key=ratios.__getitem__)
    return (
        f"The geometric mean over {len(ratios)} of {len(comparisons)} workloads is "
        f"{statistics.geometric_mean(ratios.values()):.2f}. The worst is {ratios[worst]:.2f} "
        f"(`{worst}`), and the best {ratios[best]:.2f} (`{best}`)."
    )


def report(comparisons: Sequence[Comparison], engines: Sequence[str]) -> str:
    steps = [[*best_figures(each, engines, "step_us"), speedup(each)] for each in comparisons]
    first_steps = [best_figures(each, engines, "first_step_ms") for each in comparisons]
    paragraphs = [
        "One step in µs, in each engine's best round. In brackets, the range over the rounds.",
        table([*engines, f"fastest peer / {OURS}"], steps),
        summary(comparisons),
        "The first step in ms, compiling included. `torch.compile` may reuse its disk cache.",
        table(engines, first_steps),
        "Peak memory above start-up, in MB.",
        table(engines, [best_figures(each, engines, "peak_mb") for each in comparisons]),
        faults_of(comparisons),
    ]
    return "\n\n".join(filter(None, paragraphs))


def compare_workloads(
    program: Path, names: Sequence[str], rounds: int, chart: Path
) -> list[Comparison]:
    ours = Engine(OURS, [program])
    comparisons = [
        compare(name, [ours, *(peer for peer in PEERS if peer.name in WORKLOADS[name])], rounds)
        for name in names
    ]
    print(report(comparisons, [OURS, *(peer.name for peer in PEERS)]), end="\n\n")
    from chart import draw_chart  # Only this needs matplotlib.

    draw_chart({each.workload: relative_times(each) for each in comparisons}, chart)
    print(f"The chart is in {chart}", file=sys.stderr)
    return comparisons


def compare_forms(program: Path, names: Sequence[str], rounds: int) -> list[Comparison]:
    """Prints how natural code compares with the same work rewritten by hand, and with JAX."""
    forms = [Engine(OURS, [program]), Engine(BY_HAND, [program, "--by-hand"]), PEERS[-1]]
    engines = [replace(engine, has_one_core=True) for engine in forms]
    comparisons = [compare(name, engines, rounds, JAX) for name in names]
    rows = []
    for each in comparisons:
        times = relative_times(each)
        ratios = [f"{times[other]:.2f}" if other in times else "none" for other in (BY_HAND, JAX)]
        rows.append([*best_figures(each, [OURS, BY_HAND, JAX], "step_us"), *ratios])
    columns = ["natural", BY_HAND, JAX, f"{BY_HAND} / natural", f"{JAX} / natural"]
    print(
        "Natural code on one core, in µs.", table(columns, rows), faults_of(comparisons), sep="\n\n"
    )
    return comparisons


def compare_imported(program: Path, models: Sequence[str], rounds: int) -> list[Comparison]:
    """Prints how inference with ONNX models compares."""
    folder = program.parents[1] / "models"
    subprocess.run([sys.executable, HERE / "onnx_models.py", folder], stdout=sys.stderr, check=True)
    runtime = Engine(RUNTIME, [sys.executable, HERE / "peer_onnxruntime.py"], PEER_VARIABLES)
    engines = [Engine(OURS, [program, "--onnx"]), runtime]
    with contextlib.chdir(folder):
        comparisons = [compare(model, engines, rounds, runtime.name) for model in models]
    rows = [
        [*best_figures(each, [OURS, runtime.name], "step_us"), speedup(each)]
        for each in comparisons
    ]
    columns = [OURS, runtime.name, f"{runtime.name} / {OURS}"]
    print(
        "Inference with an ONNX model, in µs.",
        table(columns, rows),
        faults_of(comparisons),
        sep="\n\n",
    )
    return comparisons


def pretrained_files(program: Path, names: Sequence[str]) -> list[Path]:
    """Fetches or makes them, the first time."""
    folder, command = program.parents[1] / "served", program.parents[1] / "cli/tapeless"
    if not all((folder / name).exists() for name in names):
        writer: list[str | Path] = [sys.executable, HERE / "served_models.py", folder, command]
        subprocess.run([*writer, *names], stdout=sys.stderr, check=True)
    return [folder / name for name in names]


def compare_lora(program: Path, rounds: int) -> Comparison:
    """Prints how training adapters inside a pretrained model compares."""
    model, arrays = pretrained_files(program, ["minilm.onnx", "lora.npz"])
    peer: list[str | Path] = [sys.executable, HERE / "peer_lora.py"]
    engines = [
        Engine(OURS, [program.with_name("tapeless_lora"), model, arrays]),
        Engine(EAGER, [*peer, "eager", arrays], PEER_VARIABLES),
        Engine(COMPILED, [*peer, "compile", arrays], PEER_VARIABLES),
    ]

    def follow(losses: Sequence[float], expected: Sequence[float]) -> bool:
        return all(abs(a - b) <= 1e-4 for a, b in zip(losses, expected, strict=True))

    comparison = compare(LORA, engines, rounds, EAGER, follow)
    names = [engine.name for engine in engines]
    row = [*best_figures(comparison, names, "step_us"), speedup(comparison)]
    columns = [*names, f"fastest peer / {OURS}"]
    print("One step of LoRA, in µs.", table(columns, [row]), faults_of([comparison]), sep="\n\n")
    return comparison


def compare_served(program: Path, names: Sequence[str], rounds: int) -> list[Comparison]:
    """Prints how pretrained models compare on requests of varying lengths."""
    comparisons = []
    for name in names:
        model, peers_model, requests, tolerance = SERVED_MODELS[name]
        files = pretrained_files(program, [model, peers_model, requests])
        engines = [
            Engine(OURS, [program.with_name("tapeless_serving"), files[0], files[2]]),
            Engine(RUNTIME, [sys.executable, HERE / "peer_serving.py", files[1], files[2]]),
        ]
        agreement = functools.partial(lie_within, tolerance)
        comparisons.append(compare(name, engines, rounds, RUNTIME, agreement))
    both = [OURS, RUNTIME]
    rows = [
        [
            *best_figures(each, both, "step_us"),
            speedup(each),
            *best_figures(each, both, "peak_mb")[1:],
            *best_figures(each, both, "first_step_ms")[1:],
        ]
        for each in comparisons
    ]
    columns = [*both, f"{RUNTIME} / {OURS}", "our MB", "its MB", "our start, ms", "its start, ms"]
    print("One request, in µs.", table(columns, rows), faults_of(comparisons), sep="\n\n")
    return comparisons


def main() -> int:
    known = [*WORKLOADS, *NATURAL_FORMS, *IMPORTED_MODELS, *SERVED_MODELS, LORA]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--ours", type=Path, required=True, metavar="PROGRAM")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument(
        "--chart", type=Path, default=HERE.parent / "build/bench.svg", metavar="FILE"
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(known))
    arguments = parser.parse_intermixed_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    program, rounds = arguments.ours.absolute(), arguments.rounds
    try:
        listed = output_of(Engine(OURS, [program]), "--list").split()
    except EngineError as error:
        parser.error(f"{arguments.ours} {error}")
    chosen = arguments.workloads or [*listed, *IMPORTED_MODELS, *SERVED_MODELS, LORA]
    if unknown := [name for name in chosen if name not in known]:
        parser.error(f"there is no workload {unknown[0]}; choose from {', '.join(known)}")

    comparisons = []
    if names := [name for name in chosen if name in WORKLOADS]:
        comparisons += compare_workloads(program, names, rounds, arguments.chart)
    if names := [name for name in chosen if name in NATURAL_FORMS]:
        comparisons += compare_forms(program, names, rounds)
    if names := [name for name in chosen if name in IMPORTED_MODELS]:
        comparisons += compare_imported(program, names, rounds)
    if names := [name for name in chosen if name in SERVED_MODELS]:
        comparisons += compare_served(program, names, rounds)
    if LORA in chosen:
        comparisons.append(compare_lora(program, rounds))
    return 1 if any(each.faults for each in comparisons) else 0


if __name__ == "__main__":
    sys.exit(main())
