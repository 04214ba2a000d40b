"""Writes docs/reference from the comments of the builders' headers."""

import argparse
import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from builder_headers import Builder, BuilderClass, HeaderError, read_classes

ROOT = Path(__file__).resolve().parents[1]
FACADE = "include/tapeless/api/same_diff.h"
HEADERS = "include/tapeless/ops/sd_*.h"
REFERENCE = "docs/reference"
NOTICE = (
    "<!-- `./dev lint --fix` writes this page from the comments in include/tapeless/ops/sd_*.h. -->"
)
INTRODUCTION = """# Reference

A builder adds an op to a graph and returns its result. Each also takes a leading name for that
result, or a list of names if it returns `Vars`: `sd.sum("total", x, {0})`. Signatures leave out
`const` and `&`.

| parameter type | takes |
|---|---|
| `Axes` | one axis, a brace list or a vector |
| `SDInteger` | an integer, or an integer variable of rank 0 |
| `Sizes` | a brace list or a vector of those, a `Shape`, or an integer variable of rank 1 |
| `Num` | any C++ number; an integer stays exact |
| `AxesVariable` | an integer variable of rank 0 or 1, which lists axes |
| `Condition` | a test of one element, from `Conditions`: `Conditions::lessThan(0)` |
| `Flag` | `true` or `false`, and nothing that merely converts to them |
| `Vars` | a brace list or a vector of variables |
| `OptionalVariable` | a variable, or `{}` for none |
"""


@dataclass(frozen=True)
class Namespace:
    page: str
    call: str
    classes: list[BuilderClass]  # From its own class up to the one that derives from Builders.

    def sections(self) -> dict[str, list[Builder]]:
        sections: dict[str, list[Builder]] = {}
        for builder in (each for owner in reversed(self.classes) for each in owner.builders):
            sections.setdefault(builder.heading or "Builders", []).append(builder)
        return sections


def find_namespaces(facade: str, headers: dict[str, str]) -> list[Namespace]:
    classes = {each.name: each for item in headers.items() for each in read_classes(*item)}

    def ancestry(name: str) -> list[BuilderClass]:
        return [classes[name], *ancestry(classes[name].base)] if name in classes else []

    bases = re.findall(r"class SameDiff : public (\w+)", facade)
    namespaces = [Namespace("base", "sd", ancestry(base)) for base in bases]
    for owner, accessor in re.findall(r"(?m)^  (\w+) (\w+)\(\) const", facade):
        if owner in classes:
            namespaces.append(Namespace(accessor, f"sd.{accessor}()", ancestry(owner)))
    reached = {owner.name for namespace in namespaces for owner in namespace.classes}
    for owner in classes.values():
        if owner.builders and owner.name not in reached:
            raise HeaderError(f"{owner.header}: {FACADE} gives no way to call {owner.name}")
    return namespaces


def as_markdown(comment: str) -> str:
    """Keeps formulas such as a * b * c from being read as emphasis, lists, links or tags."""
    pieces = re.split(r"(`[^`]*`)", comment)
    pieces[::2] = [re.sub(r"[*<~$\\]|\](?=\()", r"\\\g<0>", piece) for piece in pieces[::2]]
    return re.sub(r"(?m)^[-+>#](?= )", r"\\\g<0>", "".join(pieces))


def wrapped(signature: str) -> str:
    indent = " " * (signature.index("(") + 1)
    unbreakable = re.sub(r"(?<!,) ", "\0", signature)
    return textwrap.fill(unbreakable, 100, subsequent_indent=indent).replace("\0", " ")


def paragraphs_of(namespace: Namespace) -> Iterator[str]:
    yield from (NOTICE, f"# `{namespace.call}`")
    yield from (as_markdown(owner.comment) for owner in namespace.classes if owner.comment)
    links = (f"[{Path(owner.header).name}](../../{owner.header})" for owner in namespace.classes)
    yield f"Declared in {', '.join(links)}."
    for heading, builders in namespace.sections().items():
        yield f"## {heading}"
        for name, namesakes in groupby(builders, key=lambda builder: builder.name):
            yield f"### {name}"
            for builder in namesakes:
                yield "\n".join(["```cpp", *map(wrapped, builder.signatures), "```"])
                yield as_markdown(builder.comment)


def index_of(namespaces: list[Namespace]) -> Iterator[str]:
    yield from (NOTICE, INTRODUCTION.rstrip())
    for namespace in namespaces:
        yield f"## [`{namespace.call}`]({namespace.page}.md)"
        rows = ["| section | builders |", "|---|---|"]
        for heading, builders in namespace.sections().items():
            anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            names = ", ".join(dict.fromkeys(f"`{builder.name}`" for builder in builders))
            rows.append(f"| [{heading}]({namespace.page}.md#{anchor}) | {names} |")
        yield "\n".join(rows)


def pages(facade: str, headers: dict[str, str]) -> dict[str, str]:
    """The text of each page, by its file's name."""
    namespaces = find_namespaces(facade, headers)
    contents = {f"{namespace.page}.md": paragraphs_of(namespace) for namespace in namespaces}
    contents["README.md"] = index_of(namespaces)
    return {name: "\n\n".join(paragraphs) + "\n" for name, paragraphs in contents.items()}


def read_all(root: Path, pattern: str) -> dict[str, str]:
    files = sorted(root.glob(pattern))
    return {file.relative_to(root).as_posix(): file.read_text(encoding="utf-8") for file in files}


def update(root: Path, only_check: bool) -> list[str]:
    """Brings the pages up to date, or only says which are not. Returns what is left wrong."""
    try:
        made = pages((root / FACADE).read_text(encoding="utf-8"), read_all(root, HEADERS))
    except HeaderError as error:
        return [str(error)]
    wanted = {f"{REFERENCE}/{name}": text for name, text in made.items()}
    present = read_all(root, f"{REFERENCE}/*.md")
    stale = [path for path in wanted | present if wanted.get(path) != present.get(path)]
    if only_check:
        return [f"{path} is out of date. Run ./dev lint --fix" for path in stale]
    (root / REFERENCE).mkdir(parents=True, exist_ok=True)
    for path in stale:
        if path in wanted:
            (root / path).write_text(wanted[path], encoding="utf-8")
        else:
            (root / path).unlink()
    return []


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a page is out of date")
    problems = update(ROOT, parser.parse_args().check)
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
