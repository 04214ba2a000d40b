"""Reads the builders, with their comments, from include/tapeless/ops/sd_*.h."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

CLASS = re.compile(
    r"(?P<comment>(?:^///.*\n)*)^class (?P<name>\w+) : public (?P<base>\w+) \{\n"
    r"(?P<body>(?s:.*?))^\};",
    re.MULTILINE,
)
# Each alternative starts a line of a class's body. What none of them matches is passed over.
MEMBER = re.compile(
    r"^  // (?P<heading>.+)\n(?=\n)"
    r"|(?P<comment>(?:^  ///.*\n)+)"
    r"|^  TAPELESS_(?P<list>LIST_)?BUILDER\(\s*(?P<macro>\w+),\s*(?=\()"
    r"|^  (?P<result>[A-Z][\w:<>]*) (?P<function>\w+)(?=\()"
    r"|^ (?P<access>public|protected|private):"
    r"|^(?P<blank>\n)",
    re.MULTILINE,
)


class HeaderError(Exception):
    pass


@dataclass
class Builder:
    """Neighbouring overloads, which share a comment."""

    name: str
    comment: str
    heading: str
    signatures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class BuilderClass:
    name: str
    base: str
    header: str
    comment: str
    builders: list[Builder]


def uncommented(comment: str) -> str:
    return re.sub(r"(?m)^ */// ?", "", comment).strip()


def read_list(text: str, start: int) -> tuple[list[str], int]:
    """The items of the list whose parenthesis opens at `start`, and where that list ends."""
    items, depth = [""], 0
    for position in range(start, len(text)):
        letter = text[position]
        depth += (letter in "({<") - (letter in ")}>")
        if depth == 0:
            return [" ".join(item.split()) for item in items if item.strip()], position + 1
        if letter == "," and depth == 1:
            items.append("")
        elif position > start:
            items[-1] += letter
    raise HeaderError(f"this list is not closed: {text[start : start + 40]}")


def name_of(parameter: str) -> str:
    return re.split(r"[ &*]", parameter.partition("=")[0].strip())[-1]


def read_signature(body: str, member: re.Match[str]) -> str | None:
    """None for the form that takes a name, which the reference describes once for all."""
    parameters, end = read_list(body, member.end())
    if member["macro"]:
        arguments, _ = read_list(body, body.index("(", end))
        names = [name_of(parameter) for parameter in parameters]
        if arguments != names:
            raise HeaderError(
                f"{member['macro']} passes on ({', '.join(arguments)}), "
                f"but its parameters are ({', '.join(names)})"
            )
    elif parameters[:1] == ["Name name"]:
        return None
    result = member["result"] or ("Vars" if member["list"] else "SDVariable")
    plain = (re.sub(r"^const (.+?)& ", r"\1 ", parameter) for parameter in parameters)
    return f"{result} {member['macro'] or member['function']}({', '.join(plain)})"


def read_builders(body: str) -> list[Builder]:
    builders: list[Builder] = []
    heading, comment, is_public = "", "", False
    for member in MEMBER.finditer(body):
        name = member["macro"] or member["function"]
        if member["access"]:
            is_public = member["access"] == "public"
        elif member["heading"]:
            heading = member["heading"]
        elif name and (is_public or member["macro"]):
            if comment:
                builders.append(Builder(name, comment, heading))
            elif not builders or builders[-1].name != name:
                raise HeaderError(f"{name} has no /// comment")
            builders[-1].signatures += filter(None, [read_signature(body, member)])
        comment = uncommented(member["comment"] or "")
    return builders


def read_classes(header: str, text: str) -> Iterator[BuilderClass]:
    for found in CLASS.finditer(text):
        try:
            builders = read_builders(found["body"])
        except HeaderError as error:
            raise HeaderError(f"{header}: {error}") from None
        yield BuilderClass(
            found["name"], found["base"], header, uncommented(found["comment"]), builders
        )
