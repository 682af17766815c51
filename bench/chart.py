"""The ratios as an SVG chart."""

from __future__ import annotations

import math

LEFT, WIDTH, ROW, TOP = 150, 520, 18, 40
TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100, 200)


def place(ratio: float) -> float:
    within = min(max(ratio, TICKS[0]), TICKS[-1])
    return round(LEFT + WIDTH * math.log(within / TICKS[0], TICKS[-1] / TICKS[0]), 1)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'


def line(x: float, top: float, bottom: float, colour: str) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{colour}"/>'


def svg(rows: list[tuple[str, float]]) -> str:
    """Each row is a workload and its ratio."""
    bottom = TOP + ROW * len(rows)
    parts = [text(LEFT, 14, "start", "The fastest other engine's time over lochan's")]
    for tick in TICKS:
        parts += [line(place(tick), TOP - 4, bottom, "#222" if tick == 1 else "#ddd")]
        parts += [text(place(tick), TOP - 8, "middle", f"{tick:g}×")]
    for number, (name, ratio) in enumerate(sorted(rows, key=lambda row: -row[1])):
        y = TOP + ROW * number
        start, end = sorted((place(1), place(ratio)))
        parts += [
            f'<path d="M{start} {y + 9}H{end}" stroke="#2a7f9e" stroke-width="12"/>',
            text(LEFT - 8, y + 13, "end", name),
            text(end + 5, y + 13, "start", f"{ratio:.1f}"),
        ]
    size = f'width="{LEFT + WIDTH + 50}" height="{bottom + 8}"'
    font = 'font-family="sans-serif" font-size="12"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
            f'<rect {size} fill="#fff"/>',
            *parts,
            "</svg>\n",
        ]
    )
