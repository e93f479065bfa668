"""What was found, as a table and as JSON."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

from gpu_check.checks import LATE, Outcome
from gpu_check.timing import Timing


@dataclass
class Report:
    machine: dict[str, str]
    seconds: float = 0
    operators: list[Outcome] = field(default_factory=list)
    gate: list[Outcome] = field(default_factory=list)
    sanitizer: list[Outcome] = field(default_factory=list)
    timings: list[Timing] = field(default_factory=list)

    def verdict(self) -> str:
        """Speed is reported, and not judged."""
        statuses = {outcome.status for outcome in [*self.operators, *self.gate, *self.sanitizer]}
        crashed = any(timing.missing.get("assay", "").startswith("exit") for timing in self.timings)
        if "fail" in statuses or crashed:
            return "fail"
        return "incomplete" if LATE in statuses or any(one.missing for one in self.timings) else "pass"

    def write(self, folder: Path) -> str:
        content = {"verdict": self.verdict()} | asdict(self)
        (folder / "gpu-check.json").write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
        text = "\n".join(describe(self)) + "\n"
        (folder / "gpu-check.txt").write_text(text, encoding="utf-8")
        return text


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["", *("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)]


def timing_row(timing: Timing) -> list[str]:
    way = min(timing.pytorch_ms, key=timing.pytorch_ms.__getitem__, default="")
    ours, theirs = timing.assay_ms, timing.pytorch_ms.get(way)

    def beside(peer: float | None) -> list[str]:
        return [f"{peer:.3f}" if peer else "-", f"{peer / ours:.2f}x" if ours and peer else "-"]

    name = timing.workload + (" *" if timing.missing else "")
    return [name, str(timing.batch), beside(ours)[0], *beside(theirs), way, *beside(timing.onnxruntime_ms)]


def describe(report: Report) -> list[str]:
    lines = [f"{key}: {value}" for key, value in report.machine.items()]
    counts = Counter(outcome.status for outcome in report.operators)
    summary = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    lines += ["", f"operator cases: {summary or 'none were run'}"]
    notes = [one for one in report.operators if one.status == "fail"]
    for title, outcomes in (("gate", report.gate), ("compute-sanitizer", report.sanitizer)):
        if outcomes:
            rows = [[one.name, one.status, f"{one.seconds:.1f}"] for one in outcomes]
            lines += table([[title, "result", "seconds"], *rows])
            notes += [one for one in outcomes if one.detail]
    if report.timings:
        header = [
            "workload",
            "batch",
            "assay ms",
            "PyTorch ms",
            "speed-up",
            "its best way",
            "ONNX Runtime ms",
            "speed-up",
        ]
        lines += table([header, *map(timing_row, report.timings)])
    for timing in report.timings:
        lines += [
            f"* {timing.workload} at {timing.batch} lacks {way}: {why}" for way, why in timing.missing.items()
        ]
    lines += [f"\n{one.name}, {one.status}: {one.detail}" for one in notes]
    return [*lines, "", f"{report.verdict()}, after {report.seconds:.0f} s"]
