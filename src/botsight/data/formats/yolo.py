"""YOLO text: a class and then centre x, centre y, width and height, or a polygon's points, all as fractions."""

import re

from botsight.data.formats.annotation import NUMBER, Annotation, Box, envelope, number, text_of, within_limit
from botsight.errors import FileFault


def _fields(line: str) -> list[str]:
    # A comma is a decimal mark only where something else parts the fields.
    spaced = [word.strip(",") for word in re.split(r"[\s;]+", line) if word.strip(",")]
    if len(spaced) >= 5:
        return spaced
    return [word.strip() for word in line.strip(",").split(",")] if "," in line else spaced


def _row(line: str, where: str) -> Box:
    fields = _fields(line)
    if not fields:
        raise FileFault(f"{where}: has separators but no values")
    label: str | int
    if NUMBER.fullmatch(fields[0]):
        position, first = number(fields[0], where), 1
        if not position.is_integer():
            raise FileFault(f"{where}: the class ID {fields[0]} is not a whole number")
        label = int(position)
    else:
        first = next((i for i, word in enumerate(fields) if NUMBER.fullmatch(word)), len(fields))
        # An odd count of numbers is no box and no polygon, so the first ends a name such as `cube 2`.
        if first < len(fields) and (len(fields) - first) % 2 and fields[first].isdecimal():
            first += 1
        label = " ".join(fields[:first]).strip("\"'")
    values = [number(word, where) for word in fields[first:]]
    if len(values) == 4:
        x, y, width, height = values
        return Box(label, (x - width / 2, y - height / 2, x + width / 2, y + height / 2), where)
    if len(values) >= 6 and len(values) % 2 == 0:
        return Box(label, envelope(values[::2], values[1::2]), where)
    raise FileFault(f"{where}: has {len(values)} numbers after the class; a box has 4, a polygon 3 or more pairs")


def read(data: bytes) -> Annotation:
    lines = enumerate((line.strip() for line in text_of(data).splitlines()), 1)
    rows = within_limit([(index, line) for index, line in lines if line and not line.startswith("#")])
    boxes = [_row(line, f"line {index}") for index, line in rows]
    return Annotation(boxes, in_pixels=False)
