"""Figures and targets, as Markdown tables and as a chart."""

import dataclasses
import math
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from runtimes import CRUNS, REDOUBTS
from timing import Samples

COLUMNS = *REDOUBTS, "floor", *CRUNS, "runc", "gVisor", "bubblewrap"
BEGIN, END = "<!-- begin figures -->\n", "<!-- end figures -->\n"
# Fewer samples than this say nothing of a tail.
TAIL_SAMPLES = 20


class Target(NamedTuple):
    wanted: str
    measured: str
    met: bool


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 or isinstance(value, int) else f"{value:.3g}"


@dataclasses.dataclass
class Line:
    """One piece of work, with each contender's samples."""

    label: str
    samples: Samples
    unit: str = "ms"
    chart: str = ""
    targets: list[Target] = dataclasses.field(default_factory=list)

    def median(self, name: str) -> float:
        return statistics.median(self.samples[name])

    def judged(self, target: Target) -> Self:
        self.targets.append(target)
        return self

    def at_most(self, peer: str, factor: float, words: str) -> Self:
        ratio = self.median("redoubt") / self.median(peer)
        return self.judged(Target(f"at most {words}", f"{ratio:.2f}", ratio <= factor))

    def cruns(self) -> list[str]:
        """From the least median to the greatest."""
        return sorted((name for name in CRUNS if name in self.samples), key=self.median)

    def against_crun(self, factor: float = 1, share: str = "") -> Self:
        return self.at_most(self.cruns()[0], factor, f"{share} the better crun".strip())

    def at_least(self, peer: str, factor: float, words: str) -> Self:
        ratio = self.median("redoubt") / self.median(peer)
        return self.judged(Target(f"at least {words}", f"{ratio:.2f}", ratio >= factor))

    def cell(self, name: str) -> str:
        if name not in self.samples:
            return ""
        ranked = sorted(self.samples[name])
        text = number(self.median(name))
        if len(ranked) >= TAIL_SAMPLES:
            text += f" / {number(ranked[math.ceil(0.99 * len(ranked)) - 1])}"
        if name != "redoubt" and self.median("redoubt") > 0:
            text += f" ({self.median(name) / self.median('redoubt'):.2f}×)"
        return text


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def figures_table(lines: Sequence[Line]) -> str:
    columns = [name for name in COLUMNS if any(name in line.samples for line in lines)]
    figures = []
    for line in lines:
        counts = sorted({len(samples) for samples in line.samples.values()})
        span = f"{counts[0]}-{counts[-1]}" if len(counts) > 1 else str(counts[0])
        figures.append([line.label, line.unit, *map(line.cell, columns), span])
    return table(["work", "unit", *columns, "samples"], figures)


def targets_table(lines: Sequence[Line]) -> str:
    verdicts = [[line.label, target.wanted, target.measured, "met" if target.met else "**missed**"]
                for line in lines for target in line.targets]
    return table(["work", "target", "measured", "verdict"], verdicts)


def replace_figures(path: Path, text: str) -> None:
    before, rest = path.read_text().split(BEGIN)
    _, after = rest.split(END)
    path.write_text(before + BEGIN + text + END + after)


def chart(lines: Sequence[Line]) -> str:
    """An SVG with a group of bars for each line, all to one scale."""
    width, left, longest, step = 720, 170, 470, 24
    scale = longest / max(line.median(name) for line in lines for name in line.samples)
    labels = {"redoubt": "redoubt, hardened", "floor": "floor: bare system calls"}
    parts, y = [], 8
    for line in lines:
        y += step
        parts.append(f'<text x="16" y="{y}" font-weight="bold">Start, run and remove a container,'
                     f" {line.chart} (median)</text>")
        for name in sorted(line.samples, key=line.median):
            y += step
            length = line.median(name) * scale
            colour = "#0969da" if name == "redoubt" else "#afb8c1"
            parts += [
                f'<text x="{left - 8}" y="{y}" text-anchor="end">{labels.get(name, name)}</text>',
                f'<rect x="{left}" y="{y - 13}" width="{length:.1f}" height="17" fill="{colour}"/>',
                f'<text x="{left + length + 6:.1f}" y="{y}">{number(line.median(name))} ms</text>']
        y += step // 2
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{y + 8}"'
        ' font-family="sans-serif" font-size="13" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])
