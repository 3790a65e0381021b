"""What every label reader returns."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from botsight.errors import FileFault
from botsight.files import decode_text
from botsight.geometry import Xyxy

MAX_BYTES = 8 << 20
MAX_BOXES = 5000
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE | re.ASCII)


class Box(NamedTuple):
    """`label` is a class name, or a position in a class list. `where` points a reader to the box in its file."""

    label: str | int
    xyxy: Xyxy
    where: str
    difficult: bool = False


@dataclass(frozen=True)
class Annotation:
    """Boxes as the file has them: in pixels of `size_wh` where it declares one, or in fractions of the picture."""

    boxes: list[Box]
    in_pixels: bool
    size_wh: tuple[float, float] | None = None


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
