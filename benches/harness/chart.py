"""The ratios as an SVG bar chart on a logarithmic scale."""

from html import escape
from math import ceil, floor, log10
from typing import NamedTuple

WIDTH, LEFT, RIGHT, ROW, TOP = 860, 210, 700, 16, 66
GOOD, WEAK, LOSS = "#2a6fb0", "#d98a00", "#c0392b"


class Bar(NamedTuple):
    job: str
    ratio: float
    label: str
    extrapolated: bool


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def chart(groups: dict[str, list[Bar]]) -> str:
    powers = [0.0, 1.0, *(log10(bar.ratio) for bars in groups.values() for bar in bars)]
    low, high = floor(min(powers)), ceil(max(powers))

    def x(ratio: float) -> float:
        return LEFT + (log10(ratio) - low) / (high - low) * (RIGHT - LEFT)

    parts, y = [], TOP
    for title, bars in groups.items():
        y += ROW + 6
        parts.append(_text(12, y, title, 'font-weight="bold"'))
        for bar in bars:
            y += ROW
            start, end = sorted([x(1), x(bar.ratio)])
            colour = GOOD if bar.ratio >= 2 else WEAK if bar.ratio >= 1 else LOSS
            parts += [
                _text(24, y, bar.job),
                f'<rect x="{start:.1f}" y="{y - 10}" width="{end - start:.1f}" height="12" '
                f'fill="{colour}" opacity="{0.5 if bar.extrapolated else 1}"/>',
                _text(end + 5, y, bar.label),
            ]
    grid = []
    for ratio in (10.0**power for power in range(low, high + 1)):
        stroke = "#444" if ratio == 1 else "#e2e2e2"
        grid.append(f'<path d="M{x(ratio):.1f} {TOP + 6}V{y + 8}" stroke="{stroke}"/>')
        grid.append(_text(x(ratio), TOP, f"{ratio:,g}×", 'text-anchor="middle"'))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 20}" '
            'font-family="sans-serif" font-size="12" fill="#222">',
            '<rect width="100%" height="100%" fill="white"/>',
            _text(12, 22, "The peer's time over xifold's", 'font-size="15" font-weight="bold"'),
            _text(12, 40, "Orange is under 2×, red is a loss, and pale is extrapolated."),
            *grid,
            *parts,
            "</svg>\n",
        ]
    )
