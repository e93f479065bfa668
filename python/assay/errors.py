"""Assay's exceptions."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._core import Verdict


class Error(Exception):
    """The base class of Assay's exceptions."""


class InvalidError(Error, ValueError):
    """The input is wrong: a damaged file, a misspelt name, a shape that does not fit."""


class UnsupportedError(Error):
    """The input is valid, but Assay or the chosen back end cannot handle it."""


class UnavailableError(Error):
    """Something outside Assay is missing or failed: a back end, a package, a folder."""


class CheckError(Error):
    """The model or the engine is wrong. `verdict` has every check, or is None if none ran."""

    verdict: Verdict | None = None
