"""Just enough SVG for the charts. Importing matplotlib takes longer than the whole report may."""

import html
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

WIDTH = 480
INK, MUTED, GRID, ACCENT = "#1f2933", "#616e7c", "#e4e7eb", "#0072b2"
# Okabe and Ito's colours, which stay apart for readers with a colour deficiency.
PALETTE = (ACCENT, "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
LETTER_WIDTH = 6.8

_UNSHOWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

Point = tuple[float, float]


def showable(text: str) -> str:
    """Without the characters that XML forbids, or that would reorder the text around them."""
    return _UNSHOWABLE.sub("\ufffd", text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def figure(value: float, digits: int = 4) -> str:
    if 10**digits <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.{digits}g}")


def element(tag: str, text: str = "", **attributes: object) -> str:
    """Text and attributes are escaped. A mark's text becomes its tooltip."""
    pairs = ""
    for name, value in attributes.items():
        shown = f"{value:.2f}" if isinstance(value, float) else html.escape(str(value))
        pairs += f' {name.replace("_", "-")}="{shown}"'
    content = html.escape(showable(text))
    if text and tag != "text":
        content = f"<title>{content}</title>"
    return f"<{tag}{pairs}>{content}</{tag}>"


def label(text: str, x: float, y: float, anchor: str = "middle", **style: object) -> str:
    return element("text", text, x=x, y=y, text_anchor=anchor, **({"fill": MUTED} | style))


def document(title: str, height: float, parts: Iterable[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height:.0f}" '
        f'width="{WIDTH}" height="{height:.0f}" role="img" aria-label="{html.escape(title)}" '
        'font-family="system-ui, sans-serif" font-size="12">'
        + element("rect", width="100%", height="100%", fill="white")
        + label(title, 10, 20, "start", fill=INK, font_size=14, font_weight=600)
        + "".join(parts)
        + "</svg>"
    )


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Mapping[float, str]
    is_log: bool = False

    @classmethod
    def linear(cls, title: str, values: Iterable[float]) -> Axis:
        known = list(values)
        low, high = min(known), max(known)
        span = high - low
        margin = span / 20 if span > abs(high) * 1e-12 else abs(high) / 20 or 1.0
        low, high = low - margin, high + margin
        step = round_step((high - low) / 6)
        marks = [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
        digits = max(3, math.ceil(math.log10(max(abs(low), abs(high)) / step)) + 1)
        return cls(title, low, high, {mark: figure(mark, digits + 1) for mark in marks})

    @classmethod
    def logarithmic(cls, title: str, values: Iterable[float]) -> Axis:
        powers = [math.log10(value) for value in values]
        margin = max((max(powers) - min(powers)) / 20, 0.15 if len(set(powers)) > 1 else 0.5)
        low, high = min(powers) - margin, max(powers) + margin
        decades = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / 7))
        multiples = (1, 2, 5) if high - low < 2.5 else (1,)
        marks = [k * 10.0**decade for decade in decades for k in multiples]
        ticks = {mark: figure(mark) for mark in marks if low <= math.log10(mark) <= high}
        return cls(title, low, high, ticks, is_log=True)

    @classmethod
    def named(cls, title: str, names: Sequence[str]) -> Axis:
        length = max(4, int(400 / LETTER_WIDTH / len(names)))
        ticks = {float(k): shortened(name, length) for k, name in enumerate(names)}
        return cls(title, -0.5, len(names) - 0.5, ticks)

    def share(self, value: float) -> float:
        """Where the value lies, from 0 to 1 if it is in range."""
        return ((math.log10(value) if self.is_log else value) - self.low) / (self.high - self.low)


def round_step(least: float) -> float:
    """The next of 1, 2, 5, 10, 20, ..."""
    decade = 10.0 ** math.floor(math.log10(least))
    return next(k * decade for k in (1, 2, 5, 10, 20) if k * decade >= least)


class Chart:
    """Two axes and marks between them. What lies out of range is drawn on the edge."""

    _TOP, _BOTTOM, _RIGHT = 36, 250, WIDTH - 16

    def __init__(self, title: str, x: Axis, y: Axis, legend: Mapping[str, str]) -> None:
        self._title, self._x, self._y, self.legend = title, x, y, legend
        self._left = 32 + LETTER_WIDTH * max(map(len, y.ticks.values()), default=0)
        self._marks: list[str] = []

    def dot(self, point: Point, colour: str, tooltip: str = "") -> None:
        """Hollow if it is out of range."""
        x, y = self._across(point[0]), self._down(point[1])
        fill = colour if 0 <= self._y.share(point[1]) <= 1 else "white"
        style = {"fill": fill, "fill_opacity": 0.7, "stroke": colour}
        self._marks.append(element("circle", tooltip, cx=x, cy=y, r=3, **style))

    def line(self, points: Iterable[Point], colour: str, dashed: bool = False) -> None:
        style = {"stroke": colour, "stroke_dasharray": "4 4" if dashed else "none"}
        self._shape("polyline", points, fill="none", stroke_width=1 if dashed else 1.6, **style)

    def area(self, points: Iterable[Point], colour: str, opacity: float) -> None:
        self._shape("polygon", points, fill=colour, fill_opacity=opacity)

    def svg(self) -> str:
        parts = []
        for value, text in self._x.ticks.items():
            x = self._across(value)
            parts.append(element("line", x1=x, x2=x, y1=self._TOP, y2=self._BOTTOM, stroke=GRID))
            parts.append(label(text, x, self._BOTTOM + 16))
        for value, text in self._y.ticks.items():
            y = self._down(value)
            parts.append(element("line", x1=self._left, x2=self._RIGHT, y1=y, y2=y, stroke=GRID))
            parts.append(label(text, self._left - 6, y + 4, "end"))
        middle = (self._TOP + self._BOTTOM) / 2
        parts.append(label(self._x.title, (self._left + self._RIGHT) / 2, self._BOTTOM + 34))
        parts.append(label(self._y.title, -middle, 18, transform="rotate(-90)"))
        x = self._left
        for name, colour in self.legend.items():
            parts.append(element("circle", cx=x + 4, cy=self._BOTTOM + 51, r=4, fill=colour))
            parts.append(label(name, x + 12, self._BOTTOM + 55, "start"))
            x += 26 + LETTER_WIDTH * len(name)
        return document(self._title, self._BOTTOM + 66, parts + self._marks)

    def _shape(self, tag: str, points: Iterable[Point], **style: object) -> None:
        corners = " ".join(f"{self._across(x):.1f},{self._down(y):.1f}" for x, y in points)
        self._marks.append(element(tag, "", points=corners, **style))

    def _across(self, value: float) -> float:
        return self._left + (self._RIGHT - self._left) * min(max(self._x.share(value), 0), 1)

    def _down(self, value: float) -> float:
        return self._BOTTOM - (self._BOTTOM - self._TOP) * min(max(self._y.share(value), 0), 1)
