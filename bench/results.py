"""The comparison's table, and its chart."""

from dataclasses import dataclass
from html import escape
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

PEERS = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO", "ncnn": "ncnn"}
COLORS = {"assay": "#1668c7", "onnxruntime": "#7d858f", "openvino": "#a9b0b8", "ncnn": "#cfd4da"}


@dataclass
class Row:
    name: str
    milliseconds: dict[str, float]  # Medians, of those that gave the right answers.
    memory_mb: float
    flops: float

    @property
    def fastest_peer(self) -> float:
        return min((time for name, time in self.milliseconds.items() if name in PEERS), default=float("nan"))

    @property
    def speed_up(self) -> float:
        return self.fastest_peer / self.milliseconds["assay"]


def print_table(rows: list[Row], peers: list[str], peak: float) -> None:
    """As Markdown, for docs/performance.md."""
    heads = ["Workload", "Assay, ms", *(f"{PEERS[peer]} {version(peer)}" for peer in peers)]
    heads += ["Over the fastest", "Share of peak", "Assay's memory, MB"]
    print(f"| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    for row in rows:
        times = [row.milliseconds.get(name) for name in ["assay", *peers]]
        cells = [
            "" if time is None else f"{time:.{3 if time < 999 else len(str(round(time)))}g}" for time in times
        ]
        share = f"{row.flops / row.milliseconds['assay'] / 1e6 / peak:.0%}" if row.flops else ""
        print(f"| {' | '.join([row.name, *cells, f'{row.speed_up:.2f}', share, f'{row.memory_mb:.0f}'])} |")
    print(f"\nGeometric mean: {geometric_mean(row.speed_up for row in rows):.2f}")


def write_chart(rows: list[Row], path: Path) -> None:
    """A group of bars for each workload: speed, with the fastest peer's as 1."""
    left, top, bar, gap = 110, 56, 9, 12
    unit = 520 / max(1, *(row.speed_up for row in rows))
    height = top + len(rows) * (len(COLORS) * bar + gap)
    parts = [
        '<text x="8" y="18" font-weight="bold">Speed, as a multiple of the fastest peer\'s (longer '
        "is faster)</text>"
    ]
    for index, (name, color) in enumerate(COLORS.items()):
        x = left + 130 * index
        parts.append(
            f'<rect x="{x}" y="30" width="12" height="12" fill="{color}"/><text x="{x + 17}" '
            f'y="41">{PEERS.get(name, "Assay")}</text>'
        )
    for index, row in enumerate(rows):
        y = top + index * (len(COLORS) * bar + gap)
        parts.append(f'<text x="{left - 8}" y="{y + 22}" text-anchor="end">{escape(row.name)}</text>')
        parts.append(f'<text x="{left + row.speed_up * unit + 5:.0f}" y="{y + 9}">{row.speed_up:.2f}</text>')
        for place, (name, color) in enumerate(COLORS.items()):
            if name in row.milliseconds:
                width = row.fastest_peer / row.milliseconds[name] * unit
                parts.append(
                    f'<rect x="{left}" y="{y + place * bar}" width="{width:.0f}" height="{bar - 1}" '
                    f'fill="{color}"/>'
                )
    parts.append(
        f'<path d="M{left + unit:.0f} {top - 4}V{height - gap}" stroke="#333" stroke-dasharray="3 3"/>'
    )
    frame = f'<svg xmlns="http://www.w3.org/2000/svg" width="680" height="{height}"'
    frame += ' style="font: 13px sans-serif">'
    path.write_text("\n".join([frame, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"]))
