"""The errors of an export, with messages written for the user."""

from __future__ import annotations

import importlib.util
import shlex
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_PACKAGES = {"PIL": "pillow"}


class Refusal(Exception):
    """Bad input. `status` is the exit code, which src/builder/python.cc turns back into an error kind."""

    status = 2


class FailedCheck(Refusal):
    status = 3


class MissingPackage(Refusal):
    status = 4


class Unavailable(Refusal):
    """The network, or something else that is not the input's fault."""

    status = 5


def require(*modules: str, later: Iterable[str] = (), purpose: str = "exporting") -> None:
    """Raises MissingPackage if a module is absent. Its pip command also lists any of `later` that are."""
    if not all(map(importlib.util.find_spec, modules)):
        missing = [
            _PACKAGES.get(name, name) for name in (*modules, *later) if not importlib.util.find_spec(name)
        ]
        raise MissingPackage(
            f"{purpose} needs {', '.join(missing)}, which {sys.executable} lacks. Install with:\n"
            f"{shlex.quote(sys.executable)} -m pip install {' '.join(missing)}"
        )


def describe(error: BaseException) -> str:
    """Returns the error's root cause, with the innermost line of the user's code in its traceback."""
    chain = [error]
    while chain[-1].__cause__ is not None:
        chain.append(chain[-1].__cause__)
    frames = [frame for link in chain for frame in traceback.extract_tb(link.__traceback__)]
    foreign = ("site-packages", "assay_export", "<", sys.base_prefix + "/lib/python")
    own = [frame for frame in frames if not any(part in frame.filename for part in foreign)]
    first_line = str(chain[-1]).strip().partition("\n")[0]
    place = f" (at {own[-1].filename}:{own[-1].lineno})" if own else ""
    return f"{type(chain[-1]).__name__}: {first_line}{place}"


@contextmanager
def refusing(what: str, advice: str) -> Iterator[None]:
    """Turns any exception into a Refusal that says what failed, why, and what to do next."""
    try:
        yield
    except Exception as error:
        raise Refusal(f"{what}: {describe(error)}\n{advice}") from error


def quoted(names: Iterable[object], most: int = 5) -> str:
    words = [f"'{name}'" for name in names]
    return ", ".join(words[:most]) + (f" and {len(words) - most} more" if len(words) > most else "")
