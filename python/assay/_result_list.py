"""A list whose changes reach the result that it came from."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, NoReturn, SupportsIndex, TypeVar

T = TypeVar("T")


def _then_store(change: Callable[..., Any]) -> Any:
    @wraps(change)
    def method(self: ResultList[Any], *arguments: Any, **keywords: Any) -> Any:
        answer = change(self, *arguments, **keywords)
        if all(isinstance(item, self._kind) for item in self):
            self._store(self)
        else:
            warnings.warn(
                f"a result holds only {self._kind.__name__} objects here, so it is left as it was: "
                "change a copy, made with list(...)",
                stacklevel=2,
            )
        return answer

    return method


class ResultList(list[T]):
    """Calls `store` with its items after each change. Its copies and slices are plain lists."""

    def __init__(self, items: Iterable[T], kind: type[T], store: Callable[[list[T]], None]) -> None:
        super().__init__(items)
        self._kind = kind
        self._store = store

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return list, (list(self),)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"this is a list, with no '{name}': the arrays are the result's own, such as result.xyxy, "
            "result.scores, result.indices and result.tracks"
        )

    # `boxes += more` is not among these: it joins the boxes of several results, and must not grow the first.
    append = _then_store(list.append)
    clear = _then_store(list.clear)
    extend = _then_store(list.extend)
    insert = _then_store(list.insert)
    pop = _then_store(list.pop)
    remove = _then_store(list.remove)
    reverse = _then_store(list.reverse)
    sort = _then_store(list.sort)
    __delitem__ = _then_store(list.__delitem__)
    __setitem__ = _then_store(list.__setitem__)

    def __iadd__(self, more: Iterable[Any]) -> list[Any]:  # type: ignore[override, misc]
        return [*self, *more]
