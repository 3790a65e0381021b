"""The frames of valid or test with their true boxes, as `split` wrote them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from botsight import tables
from botsight.camera import Camera
from botsight.files import digest, read_json

DETECTIONS = {"frame": "int64", "class_id": "int32", "score": "float64", **dict.fromkeys(tables.XYXY, "float64")}


@dataclass(frozen=True)
class Truth:
    """`boxes.frame` is a row of `frames`. Boxes are in the camera's pixels."""

    frames: pd.DataFrame
    boxes: pd.DataFrame
    classes: list[str]
    camera: Camera

    @classmethod
    def read(cls, folder: Path) -> Self:
        frames, boxes = tables.read(folder, "frames"), tables.read(folder, "boxes")
        return cls(frames, boxes, read_json(folder / "classes.json"), Camera.read(folder))

    def only(self, wanted: list[bool]) -> Self:
        frames = self.frames.loc[wanted]
        boxes = self.boxes.assign(frame=frames.index.get_indexer(self.boxes.frame))
        return replace(self, frames=frames.reset_index(drop=True), boxes=boxes[boxes.frame >= 0].reset_index(drop=True))

    @property
    def id(self) -> str:
        """Equal for the same pictures, sessions and boxes, whatever the camera. Only then do scores compare."""
        return digest(self.frames[["session", "hash", "boxes_hash"]].to_numpy().tolist())[:12]
