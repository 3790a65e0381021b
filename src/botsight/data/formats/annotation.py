"""What every label reader returns."""

import re
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from botsight.errors import FileFault
from botsight.files import decode_text
from botsight.geometry import Xyxy

MAX_BOXES = 5000
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE | re.ASCII)


class Box(NamedTuple):
    """`label` is a class name, or a position in a class list. `where` points a reader to the box in its file.

    A `difficult` box is neither a miss nor a false alarm. A `crowd` is not trained on either. A shape that has a
    `fault` only rejects its frame if its class is in use. A `point` is such a shape to a detector.
    """

    label: str | int
    xyxy: Xyxy
    where: str
    difficult: bool = False
    crowd: bool = False
    fault: str = ""
    point: bool = False


@dataclass(frozen=True)
class Annotation:
    """Boxes as the file has them: in pixels of `size_wh` where it declares one, or in fractions of the picture.

    `verified` is labelImg's word that a person has looked at them.
    """

    boxes: list[Box]
    in_pixels: bool
    size_wh: tuple[float, float] | None = None
    verified: bool = False

    def __post_init__(self) -> None:
        within_limit(self.boxes)


# For each image that a file names, its boxes or its fault.
Entries = dict[str, Annotation | str]
T = TypeVar("T")


def add_entry(entries: Entries, name: str, annotation: Annotation | str) -> None:
    entries[name] = f"lists {name.strip('/')} twice; keep one" if name in entries else annotation


def within_limit(boxes: list[T]) -> list[T]:
    if len(boxes) > MAX_BOXES:
        raise FileFault(f"has {len(boxes)} boxes, past the limit of {MAX_BOXES} a frame")
    return boxes


def no_box(label: str, shape: str, where: str) -> Box:
    return Box(label, (0, 0, 0, 0), where, fault=f"is a {shape}, which has no area; draw a box, or ignore its class")


def is_true(value: object) -> bool:
    return str(value).strip().lower() in ("1", "1.0", "1,0", "true", "yes")


def declared_size(width: object, height: object) -> tuple[float, float] | None:
    """None where a file leaves the size out, or gives 0."""
    size = number(str(width or "").strip() or "0", "the width"), number(str(height or "").strip() or "0", "the height")
    return size if all(size) else None


def text_of(data: bytes) -> str:
    try:
        return decode_text(data)
    except UnicodeDecodeError:
        raise FileFault("not UTF-8 text; save it as UTF-8") from None


def number(word: str | None, where: str) -> float:
    word = (word or "").strip()
    if not NUMBER.fullmatch(word):
        raise FileFault(f"{where}: {word[:40]!r} is not a number")
    return float(word.replace(",", "."))


def envelope(xs: list[float], ys: list[float]) -> Xyxy:
    # `min` and `max` would step over a NaN; this carries it to the geometry check.
    poison = 0 * (sum(xs) + sum(ys))
    return min(xs) + poison, min(ys), max(xs), max(ys)
