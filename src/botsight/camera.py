"""The robot's camera, and how any picture is brought to it and then to the network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from botsight.files import read_json
from botsight.geometry import Array

# The gray that Ultralytics pads with, so that the model meets the same borders there.
PADDING = 114
STRIDE = 32


@dataclass(frozen=True)
class Camera:
    width: int
    height: int
    gray: bool

    def __str__(self) -> str:
        return f"{self.width}x{self.height} {'gray' if self.gray else 'colour'}"

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.height, self.width) if self.gray else (self.height, self.width, 3)

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**read_json(folder / "camera.json"))

    def window(self, size_wh: tuple[int, int]) -> tuple[int, int, int, int]:
        """Where a picture lands in the frame, as left, top, width and height: whole, centred and unstretched."""
        scale = min(self.width / size_wh[0], self.height / size_wh[1])
        width, height = (max(1, round(side * scale)) for side in size_wh)
        return (self.width - width) // 2, (self.height - height) // 2, width, height


def resize(pixels: Array, size_wh: tuple[int, int]) -> Array:
    if (pixels.shape[1], pixels.shape[0]) == size_wh:
        return pixels
    method = cv2.INTER_AREA if size_wh[0] < pixels.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(pixels, size_wh, interpolation=method))


def pad(pixels: Array, size_wh: tuple[int, int]) -> Array:
    """Centre the pixels on a larger canvas."""
    height, width = pixels.shape[:2]
    left, top = (size_wh[0] - width) // 2, (size_wh[1] - height) // 2
    canvas = np.full((size_wh[1], size_wh[0], *pixels.shape[2:]), PADDING, np.uint8)
    canvas[top : top + height, left : left + width] = pixels
    return canvas


def input_size(size_wh: tuple[int, int], stride: int = STRIDE) -> tuple[int, int]:
    """A frame's size rounded up to what the network takes."""
    return -(-size_wh[0] // stride) * stride, -(-size_wh[1] // stride) * stride


def read_frame(data: bytes) -> Array:
    """Decode an adapted frame: gray, or BGR."""
    return np.asarray(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED))


def channels_first(pixels: Array) -> Array:
    """A gray or BGR frame in the network's order: one plane, or three as RGB."""
    return np.ascontiguousarray(pixels[None] if pixels.ndim == 2 else pixels.transpose(2, 0, 1)[::-1])
