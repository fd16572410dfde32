"""The README's chart: a bar for each speed, as a multiple of its peer's."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from measure import times

WIDTH, MARGIN, TOP, ROW = 820, 24, 76, 46
ZERO, LONGEST = 400, 340  # where the bars start, and the length of the longest

# It has a background of its own, so that it is legible on a page of either color.
STYLE = """
text { font: 14px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.strong { font-weight: 600 }
.title { font-size: 17px; font-weight: 600 }
.note { font-size: 12px; fill: #59636e }
.card { fill: #fff; stroke: #d1d9e0 }
.ours { fill: #0969da }
.peer { fill: #9aa4ae }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc }
  .note { fill: #9198a1 }
  .card { fill: #0d1117; stroke: #3d444d }
  .ours { fill: #4493f8 }
  .peer { fill: #656c76 }
}
"""


def text(kind: str, x: float, y: float, words: str) -> str:
    return f'<text class="{kind}" x="{x:.0f}" y="{y}">{escape(words.replace("`", ""))}</text>'


def box(kind: str, x: float, y: float, width: float, height: float, radius: int = 2) -> str:
    size = f'width="{width:.1f}" height="{height}"'
    return f'<rect class="{kind}" x="{x}" y="{y}" {size} rx="{radius}"/>'


def draw(bars: Sequence[Mapping[str, Any]]) -> str:
    height = TOP + ROW * len(bars) + 8
    title = "Rows per second into batches, as a multiple of the peer's"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>{title}</title>",
        f"<style>{STYLE}</style>",
        box("card", 0.5, 0.5, WIDTH - 1, height - 1, radius=8),
        text("title", MARGIN, 36, title),
    ]
    for x, kind, name in [(MARGIN, "ours", "headrace"), (MARGIN + 90, "peer", "the peer")]:
        parts += [box(kind, x, 47, 10, 10), text("note", x + 16, 56, name)]
    for row, bar in enumerate(bars):
        unit = LONGEST / max(1, bar["ratio"])  # the ratios differ too much to share a scale
        y, length = TOP + ROW * row, unit * bar["ratio"]
        parts += [
            text("work", MARGIN, y + 14, bar["work"]),
            text("note", MARGIN, y + 31, f"{bar['ours']}; {bar['peer_name']}: {bar['peer']}"),
            box("ours", ZERO, y + 1, length, 18),
            box("peer", ZERO, y + 22, unit, 9),
            text("strong", ZERO + length + 8, y + 15, times(bar["ratio"])),
        ]
    return "\n".join([*parts, "</svg>\n"])
