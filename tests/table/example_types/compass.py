"""Points of the compass, such as NE, as degrees. North-west then lies next to north."""

import math

from automl_elm.onnx import concat
from automl_elm.table.column_type import ParsedType

POINTS = ["n", "ne", "e", "se", "s", "sw", "w", "nw"]


class OnACircle:
    def emit(self, degrees):
        angle = degrees.reshape(-1, 1) * (math.pi / 180)
        return concat([angle.op("Sin"), (angle + math.pi / 2).op("Sin")])


class Compass(ParsedType):
    example = "NE"

    def parse(self, column, text):
        point = text.strip().lower()
        return 45.0 * POINTS.index(point) if point in POINTS else None

    def features(self, column, values):
        return OnACircle()


TYPE = Compass()
