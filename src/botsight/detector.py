"""Run an exported model from Python. It needs no torch and no workspace.

detector = Detector("models/best.onnx")
for found in detector.detect(pixels):
    print(found.name, found.offset_x)
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from botsight.camera import pad
from botsight.data.shot import Shot
from botsight.deploy.description import FORMAT, Description
from botsight.errors import BotsightError, FileFault, refuse_newer
from botsight.geometry import Array, Xyxy

# Its builds report their use to Microsoft unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

# A box this near a side, as a share of the picture's width, is taken as cut by it.
EDGE = 0.01


@dataclass(frozen=True)
class Detection:
    """`xyxy` is in the upright picture's own pixels.

    The offsets place the box's centre: 0 in the middle of the picture, -1 at its left or top, 1 at its right or bottom.
    """

    name: str
    class_id: int
    score: float
    xyxy: Xyxy
    cut_left: bool
    cut_right: bool
    offset_x: float
    offset_y: float


class Look(NamedTuple):
    """`candidates` are rows of x1, y1, x2, y2, score and class, down to a score of 0.001. `scene` sums up the view."""

    candidates: Array
    scene: Array


class Detector:
    """`model` is a file from the `export` stage. Each call uses `threads` cores, and calls may run side by side."""

    def __init__(self, model: str | Path | bytes, *, threshold: float | None = None, threads: int = 1) -> None:
        name = "The model" if isinstance(model, bytes) else model
        if not isinstance(model, bytes) and not Path(model).is_file():
            raise BotsightError(f"{model} is missing. `dvc repro` makes it, and `dvc pull` fetches it.")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            stored = self._session.get_modelmeta().custom_metadata_map
            refuse_newer(name, int(stored["format"]), FORMAT)
            self.description = Description(**{key: json.loads(stored[key]) for key in Description.model_fields})
        except BotsightError:
            raise
        except Exception:  # ONNX Runtime's errors share no narrower base.
            raise BotsightError(f"{name} is damaged, or is no best.onnx from botsight's `export` stage.") from None
        self.threshold = self.description.threshold if threshold is None else threshold

    def look(self, frame: Array) -> Look:
        """All that the network makes of a frame of exactly the camera's shape, in that frame's pixels."""
        return Look(*self._session.run(["candidates", "scene"], {"frame": frame}))

    def detect(self, picture: Array | Shot | str | Path) -> list[Detection]:
        """The objects in an image file, or in uint8 gray or BGR pixels of any size. The surest comes first."""
        camera = self.description.camera
        try:
            shot = picture if isinstance(picture, Shot) else Shot.of(picture)
            window = camera.window(shot.upright_wh)
            frame = pad(shot.upright(window[2:], gray=camera.gray), (camera.width, camera.height))
        except FileFault as fault:
            raise BotsightError(f"{picture}: {fault}" if isinstance(picture, str | Path) else str(fault)) from None
        return self.place(self.look(frame).candidates, shot.upright_wh)

    def place(self, candidates: Array, size_wh: tuple[int, int]) -> list[Detection]:
        """Those that reach the threshold, moved from the camera's frame to a picture of this size."""
        left, top, width, height = self.description.camera.window(size_wh)
        rows = candidates[candidates[:, 4] >= self.threshold].astype(float)
        shares = ((rows[:, :4] - [left, top] * 2) / ([width, height] * 2)).clip(0, 1)
        return [
            Detection(
                name=self.description.names[int(class_id)],
                class_id=int(class_id),
                score=round(score, 4),
                xyxy=tuple(corners),
                cut_left=x1 <= EDGE,
                cut_right=x2 >= 1 - EDGE,
                offset_x=round(x1 + x2 - 1, 4),
                offset_y=round(y1 + y2 - 1, 4),
            )
            for (x1, y1, x2, y2), corners, (score, class_id) in zip(
                shares.tolist(), (shares * np.tile(size_wh, 2)).round(2).tolist(), rows[:, 4:].tolist(), strict=True
            )
            # A box wholly in the padding is on nothing.
            if x1 < x2 and y1 < y2
        ]
