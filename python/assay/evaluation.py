"""What `assay.evaluate` returns. Each field is the key of the same name in `assay eval --json`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any


class _Record:
    def __getitem__(self, key: str) -> Any:
        """Lets code that was written for the JSON read the same keys."""
        return vars(self)[key]


@dataclass(frozen=True)
class NamedScore(_Record):
    name: str
    score: float


@dataclass(frozen=True)
class ScoreChange(_Record):
    name: str
    score: float
    other: float


@dataclass(frozen=True)
class ClassMetrics(_Record):
    index: int
    name: str
    count: int
    precision: float
    recall: float
    f1: float
    score: float
    best_confidence: float | None
    best_f1: float | None


@dataclass(frozen=True)
class Confusion(_Record):
    """A cell of the confusion matrix. `found` is None for missed objects, and `truth` for extra boxes."""

    truth: str | None
    found: str | None
    count: int


@dataclass(frozen=True)
class Comparison(_Record):
    """The other engine's `metrics`, `classes` and `warnings`, where the two differ, and their speeds."""

    metrics: dict[str, float]
    classes: list[ClassMetrics]
    warnings: list[str]
    changed_classes: list[ScoreChange]
    changed_samples: list[ScoreChange]
    engine_ms: float
    other_ms: float


@dataclass(frozen=True, repr=False)
class Evaluation(_Record):
    """An engine's scores on a data set. Printing it gives the tables of `assay eval`."""

    passed: bool
    samples: int
    settings: str
    metrics: dict[str, float]
    worst_classes: list[NamedScore]
    worst_samples: list[NamedScore]
    warnings: list[str]
    failures: list[str]
    source_metrics: dict[str, float] | None = None
    joints: list[NamedScore] = field(default_factory=list)
    classes: list[ClassMetrics] = field(default_factory=list)
    class_metric: str = ""
    class_unit: str = ""
    class_settings: str = ""
    best_confidence: float | None = None
    confusion: list[Confusion] = field(default_factory=list)
    against: Comparison | None = None

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Evaluation:
        """Takes the object that `assay eval --json` prints, or the result of `to_dict`."""
        values = _with_records(data)
        if values.get("against"):
            values["against"] = Comparison(**_with_records(values["against"]))
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __repr__(self) -> str:
        metrics = ", ".join(f"{name} {value:.4f}" for name, value in self.metrics.items())
        return f"<assay.Evaluation of {self._counted()}: {metrics}>"

    def __str__(self) -> str:
        lines = [*self._class_lines(), f"{self._counted()}, by {self.settings}", *self._metric_lines()]
        by_class = ("joints", self.joints) if self.joints else ("worst classes", self.worst_classes)
        for title, scores in (by_class, ("worst samples", self.worst_samples)):
            if scores:
                lines += [title, *_table("rl", [[f"{one.score:.4f}", one.name] for one in scores])]
        if self.against:
            if self.classes or self.joints:
                lines += _change_lines("joints" if self.joints else "classes", self.against.changed_classes)
            lines += _change_lines("samples", self.against.changed_samples)
        return "\n".join(lines + [f"FAIL: {failure}" for failure in self.failures])

    def _counted(self) -> str:
        return f"{self.samples} sample{'' if self.samples == 1 else 's'}"

    def _class_lines(self) -> list[str]:
        if not self.classes:
            return []
        rows = [
            [
                "class",
                self.class_unit,
                "precision",
                "recall",
                self.class_metric,
                "best confidence",
                "F1 there",
            ]
        ]
        for one in self.classes:
            shares = [f"{one.precision:.3f}", f"{one.recall:.3f}", f"{one.score:.4f}"]
            best = ["-" if value is None else f"{value:.3f}" for value in (one.best_confidence, one.best_f1)]
            rows.append([one.name, str(one.count), *shares, *best])
        alignment = "lrrrr" if self.best_confidence is None else "lrrrrrr"
        return [f"classes, with precision and recall {self.class_settings}", *_table(alignment, rows)]

    def _metric_lines(self) -> list[str]:
        heading = ["", "engine"]
        rows = [[name, f"{value:.4f}"] for name, value in self.metrics.items()]
        for title, other in (
            ("source", self.source_metrics),
            ("other", self.against and self.against.metrics),
        ):
            if other:
                heading += [title, "change"]
                for row in rows:
                    row += [f"{other[row[0]]:.4f}", f"{self.metrics[row[0]] - other[row[0]]:+.4f}"]
        if self.against:
            own, theirs = self.against.engine_ms, self.against.other_ms
            gap = [""] * (len(heading) - 4)
            rows.append(["ms a sample", f"{own:.3f}", *gap, f"{theirs:.3f}", f"{theirs / own:.2f}x as fast"])
        return _table("lrrrrr", [heading, *rows] if self.source_metrics or self.against else rows)


def _with_records(data: dict[str, Any]) -> dict[str, Any]:
    kinds: dict[str, type] = {
        "worst_classes": NamedScore,
        "worst_samples": NamedScore,
        "joints": NamedScore,
        "classes": ClassMetrics,
        "confusion": Confusion,
        "changed_classes": ScoreChange,
        "changed_samples": ScoreChange,
    }
    return {
        key: [kinds[key](**one) for one in value] if key in kinds else value for key, value in data.items()
    }


def _change_lines(what: str, changes: Sequence[ScoreChange]) -> list[str]:
    if not changes:
        return [f"no {what} differ"]
    rows = [
        [f"{one.score:.4f}", f"{one.other:.4f}", f"{one.score - one.other:+.4f}", one.name] for one in changes
    ]
    return [f"{what} that differ most", *_table("rrrl", [["engine", "other", "change", ""], *rows])]


def _table(alignment: str, rows: Iterable[Sequence[str]]) -> list[str]:
    """Has a column for each 'l' or 'r'. A control character in a name is escaped, as the program does."""
    cells = [[cell if cell.isprintable() else repr(cell)[1:-1] for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pad = {"l": str.ljust, "r": str.rjust}
    return [
        "".join(
            f"  {pad[side](cell, width)}" for side, cell, width in zip(alignment, row, widths, strict=False)
        ).rstrip()
        for row in cells
    ]
