"""Runs the formatters, linters and type checks. `./dev lint` calls it, with the tools on PATH."""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import layering
import make_reference

ROOT = Path(__file__).resolve().parents[1]
SYSTEM_GCC = Path("/usr/bin/g++")
OLDEST_GCC = 12
# One compiler diagnostic, with its source lines and notes, starts here.
DIAGNOSTIC_START = re.compile(r"^(?=\S+:\d+:\d+: (?:fatal error|error|warning): )", re.MULTILINE)

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Sources:
    """Files by language, each relative to the repository's root."""

    cpp: list[Path]
    python: list[Path]
    shell: list[Path]

    @staticmethod
    def under(paths: Iterable[Path]) -> "Sources":
        files = sorted({file.relative_to(ROOT) for path in paths for file in files_under(path)})
        return Sources(
            cpp=[file for file in files if file.suffix in (".c", ".cc", ".h")],
            python=[file for file in files if file.suffix == ".py"],
            shell=[file for file in files if is_shell_script(file)],
        )

    def feed_the_reference(self) -> bool:
        patterns = (make_reference.HEADERS, make_reference.FACADE, "tools/make_reference.py")
        return any(file.match(pattern) for file in self.cpp + self.python for pattern in patterns)


def files_under(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and path != ROOT / "build":
        for child in path.iterdir():
            if not child.is_symlink() and (child.name == ".ci" or not child.name.startswith(".")):
                yield from files_under(child)


def is_shell_script(file: Path) -> bool:
    with (ROOT / file).open("rb") as stream:
        return re.match(rb"#!.*\b(ba)?sh\b", stream.read(80)) is not None


def read(file: Path) -> str:
    return (ROOT / file).read_text(encoding="utf-8", errors="replace")


@cache
def direct_headers(file: Path) -> list[Path]:
    """The headers of ours that `file` includes."""
    names = [spelling[1:-1] for _, spelling in layering.includes(read(file))]
    folders = (Path(), Path(layering.PUBLIC_ROOT), file.parent)
    candidates = [folder / name for name in names for folder in folders]
    return [Path(os.path.normpath(header)) for header in candidates if (ROOT / header).is_file()]


@cache
def all_headers(unit: Path) -> set[Path]:
    found: set[Path] = set()
    pending = [unit]
    while pending:
        new = set(direct_headers(pending.pop())) - found
        found |= new
        pending += new
    return found


def compiled_units(build: Path) -> dict[Path, Path]:
    """For each source file, the unit that the build compiles it in: itself, or its folder's."""
    commands = json.loads((build / "compile_commands.json").read_text(encoding="utf-8"))
    units: dict[Path, Path] = {}
    for unit in (Path(command["file"]) for command in commands):
        if not unit.exists():  # A generated source that has not been built.
            continue
        parts = [spelling[1:-1] for _, spelling in layering.includes(read(unit))]
        units |= dict.fromkeys([unit, *(Path(p) for p in parts if p.endswith(".cc"))], unit)
    return units


def translation_units(files: list[Path], build: Path) -> list[Path]:
    """The units of the sources among `files`, and enough others to compile every header."""
    sources = [file for file in files if file.suffix != ".h"]
    others = [file for file in Sources.under([ROOT]).cpp if file.suffix == ".cc"]
    for header in (file for file in files if file.suffix == ".h"):
        candidates = [*sources, *(other for other in others if other.stem == header.stem), *others]
        # A header that nothing includes yet is compiled alone.
        sources.append(next((file for file in candidates if header in all_headers(file)), header))
    units = compiled_units(build)
    return sorted({units.get(ROOT / source, ROOT / source) for source in sources})


def clang_tidy(files: list[Path], build: Path) -> Iterator[Command]:
    toolchain = Path(os.environ["CXX"]).parents[1]
    only_these = json.dumps([{"name": f"/{file}"} for file in files])
    for unit in translation_units(files, build):
        yield [
            *("clang-tidy", "--quiet", "-p", build, f"--config-file={ROOT}/.clang-tidy"),
            *("--header-filter=.*", f"--line-filter={only_these}"),
            # The build's GCC searches this folder unasked, so the compile commands leave it out.
            f"--extra-arg=-idirafter{toolchain}/include",
            *("--extra-arg=-Wno-error", "--extra-arg=-Wno-unknown-warning-option"),
            "--extra-arg=-Qunused-arguments",
            f"--extra-arg=-I{ROOT}",  # For a file that the build does not compile.
            unit,
        ]


def public_header_compilations() -> Iterator[Command]:
    """Users compile the public header with their own compiler, not with the pinned GCC."""
    toolchain = Path(os.environ["CXX"]).parents[1]
    compilers: list[Command] = [["clang", f"--gcc-toolchain={toolchain}"]]
    if SYSTEM_GCC.exists():
        version = subprocess.check_output([SYSTEM_GCC, "-dumpversion"], text=True)
        if int(version.split(".")[0]) >= OLDEST_GCC:
            compilers.append([SYSTEM_GCC])
    for compiler in compilers:
        yield [
            *compiler,
            *("-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror"),
            *("-I", ROOT / layering.PUBLIC_ROOT, "-include", layering.PUBLIC_HEADER),
            *("-x", "c++", os.devnull),
        ]


def checks(sources: Sources, build: Path) -> Iterator[Command]:
    if sources.shell:
        yield ["shellcheck", *sources.shell]
    if sources.python:
        yield ["ruff", "format", "--diff", *sources.python]
        yield ["ruff", "check", *sources.python]
        yield ["mypy", *sources.python]
    for test in (file for file in sources.python if file.stem.endswith("_test")):
        yield [sys.executable, "-m", "unittest", "discover", test.parent, test.name]
    if sources.cpp:
        yield ["clang-format", "--dry-run", "--Werror", *sources.cpp]
    if sources.feed_the_reference():
        yield [sys.executable, make_reference.__file__, "--check"]
    if Path(layering.PUBLIC_ROOT, layering.PUBLIC_HEADER) in sources.cpp:
        yield from public_header_compilations()
    yield from clang_tidy(sources.cpp, build)


def fixes(sources: Sources) -> Iterator[Command]:
    if sources.python:
        yield ["ruff", "check", "--fix-only", *sources.python]
        yield ["ruff", "format", *sources.python]
    if sources.cpp:
        yield ["clang-format", "-i", *sources.cpp]
    if sources.feed_the_reference():
        yield [sys.executable, make_reference.__file__]


def findings(command: Command) -> list[str]:
    """Nothing if the command succeeds; otherwise its output, one item per diagnostic."""
    result = subprocess.run(
        command, cwd=ROOT, capture_output=True, text=True, errors="replace", check=False
    )
    if result.returncode == 0:
        return []
    errors = re.sub(r"(?m)^\d+ (warning|error).* generated\.\n", "", result.stderr)
    parts = [*DIAGNOSTIC_START.split(result.stdout), errors]
    return [part.rstrip().replace(f"{ROOT}/", "") for part in parts if part.strip()] or [
        f"{command[0]} failed with status {result.returncode} on {command[-1]}"
    ]


def run(commands: Iterable[Command], jobs: int) -> Iterator[str]:
    with ThreadPoolExecutor(jobs) as pool:
        for found in pool.map(findings, commands):
            yield from found


def lint(sources: Sources, build: Path) -> Iterator[str]:
    for file in sources.cpp:
        yield from layering.violations(file.as_posix(), read(file))
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    yield from run(checks(sources, build), jobs)


def path_in_repository(text: str) -> Path:
    path = Path(text).resolve()
    if not path.exists():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    if not path.is_relative_to(ROOT):
        raise argparse.ArgumentTypeError(f"{text} is outside {ROOT}")
    return path


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="has compile_commands.json")
    parser.add_argument("--fix", action="store_true", help="format the files instead of checking")
    parser.add_argument(
        "files", nargs="*", type=path_in_repository, metavar="FILE", help="a file or a folder"
    )
    arguments = parser.parse_args()
    sources = Sources.under(arguments.files or [ROOT])

    seen = set()
    for finding in run(fixes(sources), 1) if arguments.fix else lint(sources, arguments.build):
        # A header's finding comes once from every file that includes it, with varying notes.
        key = finding.partition("\n")[0] if DIAGNOSTIC_START.match(finding) else finding
        if key not in seen:
            seen.add(key)
            print(finding, flush=True)
    outcome = "failed" if seen else "formatted" if arguments.fix else "passed"
    counts = f"{len(sources.cpp)} C++, {len(sources.python)} Python, {len(sources.shell)} shell"
    print(f"lint: {outcome} ({counts})")
    return 1 if seen else 0


if __name__ == "__main__":
    sys.exit(main())
