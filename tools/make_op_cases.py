"""Writes tests/ops/data from tools/op_cases/families, with NumPy, SciPy and PyTorch."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from op_cases import families
from op_cases.case_file import case_file
from op_cases.entry_file import entry_file

TESTS = Path(__file__).resolve().parents[1] / "tests" / "ops"


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(families.__path__)]
    parser = argparse.ArgumentParser(prog="./dev cases", description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="by default, all")
    for family in parser.parse_args().families or known:
        if family not in known:
            parser.error(f"there is no family {family}, only {', '.join(known)}")
        entries = importlib.import_module(f"{families.__name__}.{family}").ENTRIES
        if any(entry.call for entry in entries):
            source = entry_file(family, entries)
            (TESTS / "cases" / f"{family}.cc").write_text(source, encoding="utf-8")
        text = case_file(entries)
        (TESTS / "data" / f"{family}.json").write_text(text, encoding="utf-8")
        print(f"{family}: {len(text) / 1000:.0f} kB")


if __name__ == "__main__":
    main()
