"""Why a result has no number."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

from tabxai.core.errors import InputError, MissingDependencyError, NotApplicableError

T = TypeVar("T")

MEASURED = "measured"
BY_CONSTRUCTION = "by construction"
NOT_APPLICABLE = "not applicable"
UNDEFINED = "undefined"
MISSING_DEPENDENCY = "missing dependency"
FAILED = "failed"


@dataclass(frozen=True)
class Problem:
    status: str
    note: str

    @classmethod
    def of(cls, error: Exception) -> "Problem":
        message = " ".join(str(error).split())
        if isinstance(error, MissingDependencyError):
            return cls(MISSING_DEPENDENCY, message)
        if isinstance(error, NotApplicableError):
            return cls(NOT_APPLICABLE, message)
        return cls(FAILED, message if isinstance(error, InputError) else f"{type(error).__name__}: {message}")


def all_or_problem(results: Iterable[T | Problem]) -> list[T] | Problem:
    """All results, or the first problem among them. A mean over only the parts that worked would mislead."""
    succeeded = []
    for result in results:
        if isinstance(result, Problem):
            return result
        succeeded.append(result)
    return succeeded


def required(result: T | Problem) -> T:
    """The result of work without which a command cannot go on."""
    if isinstance(result, Problem):
        raise (MissingDependencyError if result.status == MISSING_DEPENDENCY else InputError)(result.note)
    return result
