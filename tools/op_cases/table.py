"""The entries of a family, and their cases."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from numpy.typing import ArrayLike

from op_cases.dtypes import A, Class, T
from op_cases.inputs import Input


@dataclass(frozen=True)
class Typed:
    """A reference's result that has `dtype`, whatever the case's is."""

    values: ArrayLike
    dtype: str


@dataclass(frozen=True)
class Case:
    inputs: tuple[Input, ...]
    arguments: dict[str, Any]
    dtypes: Class = A
    results: tuple[Any, ...] = ()
    expected_gradients: tuple[ArrayLike, ...] = ()
    error: tuple[str, ...] = ()
    marks: frozenset[str] = frozenset()

    def only(self, dtypes: Class | str) -> Self:
        return replace(self, dtypes=frozenset([dtypes]) if isinstance(dtypes, str) else dtypes)

    def gives(self, *results: Any) -> Self:
        """These results, in place of the reference's."""
        return replace(self, results=results)

    def fails(self, error: str, *fragments: str) -> Self:
        """It throws `error`, with the builder's name and `fragments` in the message."""
        return replace(self, error=(error, *fragments))

    def gradients(self, *gradients: ArrayLike) -> Self:
        """Those of the sum of the results, for each floating input, in place of differences."""
        return replace(self, expected_gradients=gradients)

    def kink(self) -> Self:
        """Finite differences mean nothing here."""
        return self._marked("kink")

    def cancels(self) -> Self:
        """Terms cancel, so errors are relative to the largest input or result."""
        return self._marked("cancels")

    def either_zero(self) -> Self:
        """The sign of a zero result is not defined."""
        return self._marked("eitherZero")

    def _marked(self, mark: str) -> Self:
        return replace(self, marks=self.marks | {mark})


@dataclass(frozen=True)
class Entry:
    name: str
    dtypes: Class
    reference: Callable[..., Any]
    cases: tuple[Case, ...]
    result: str
    rejects: Class
    call: str


def case(*inputs: Input, **arguments: Any) -> Case:
    """The reference and the C++ entry both get `arguments`, with `T` as the dtype being run."""
    return Case(inputs, arguments)


def op(
    name: str,
    dtypes: Class,
    reference: Callable[..., Any],
    *cases: Case,
    result: str = T,
    rejects: Class | None = None,
    call: str = "",
) -> Entry:
    """`reference(*inputs, **arguments)` gives an array, or a list or tuple of them.

    Results are converted to the dtype `result`, unless they are boolean or `Typed`. The dtypes in
    `rejects`, by default all that are not in `dtypes`, must be a TypeError. `call` is the C++
    expression, in a family whose C++ file is generated.
    """
    rejected = A - dtypes if rejects is None else rejects
    return Entry(name, dtypes, reference, cases, result, rejected, call)
