"""LabelMe JSON."""

import math
from typing import Any

from botsight.data.formats.annotation import Annotation, Box, declared_size, envelope, is_true, no_box, within_limit
from botsight.data.formats.json_file import expecting, numbers, parse_json


def _box(shape: dict[str, Any], where: str) -> Box:
    with expecting(where):
        label, kind = str(shape["label"]), shape.get("shape_type") or "polygon"
        xs, ys = (numbers([point[axis] for point in shape["points"]], where) for axis in (0, 1))
        if kind == "circle":
            radius = math.hypot(xs[1] - xs[0], ys[1] - ys[0])
            xs, ys = [xs[0] - radius, xs[0] + radius], [ys[0] - radius, ys[0] + radius]
        elif kind == "point":
            return no_box(label, kind, where)._replace(xyxy=envelope(xs, ys), point=True)
        elif kind not in ("rectangle", "polygon", "mask", "rotation", "oriented_rectangle"):
            return no_box(label, kind, where)
        # A rectangle's corners are stored in the order they were clicked, so any order is right.
        return Box(label, envelope(xs, ys), where, is_true((shape.get("flags") or shape).get("difficult")))


def read(data: bytes) -> Annotation:
    content = parse_json(data)
    with expecting("this LabelMe file"):
        boxes = [_box(shape, f"shape {index}") for index, shape in enumerate(within_limit(content["shapes"]), 1)]
        return Annotation(boxes, True, declared_size(content.get("imageWidth"), content.get("imageHeight")))
