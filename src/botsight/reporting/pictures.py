"""Frames as the page shows them: small, inline, with their boxes kept as data."""

import base64
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import pandas as pd

from botsight import tables
from botsight.camera import read_frame, resize
from botsight.data import shards

MAX_SIDE = 400


@dataclass(frozen=True)
class DrawnBox:
    """A true box has no score. `wrong` marks a detection that matches no object."""

    name: str
    xyxy: tuple[float, ...]
    score: float | None = None
    wrong: bool = False
    ignored: bool = False


@dataclass(frozen=True)
class Picture:
    path: str
    uri: str
    boxes: list[DrawnBox] = field(default_factory=list)


def pictures(adapted: Path, frames: pd.DataFrame, boxes: pd.DataFrame, classes: list[str]) -> list[Picture]:
    """`frames` are rows of the frame table; `boxes` are the true ones, by path."""
    drawn: dict[str, list[DrawnBox]] = {path: [] for path in frames.path}
    for box in boxes[boxes.path.isin(drawn)].itertuples():
        xyxy = tuple(round(getattr(box, corner), 1) for corner in tables.XYXY)
        drawn[box.path].append(DrawnBox(classes[box.class_id], xyxy, ignored=box.difficult))
    made = []
    for path, place in zip(frames.path, shards.places(adapted, frames), strict=True):
        pixels = read_frame(place.data())
        scale = min(1, MAX_SIDE / max(pixels.shape[:2]))
        small = resize(pixels, (round(pixels.shape[1] * scale), round(pixels.shape[0] * scale)))
        encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 72])[1].tobytes()
        made.append(Picture(path, f"data:image/jpeg;base64,{base64.b64encode(encoded).decode()}", drawn[path]))
    return made
