"""One raw frame, from an image file or a recording, as upright pixels."""

from pathlib import Path
from typing import Any, NamedTuple

from botsight.camera import Camera, resize
from botsight.data import images
from botsight.data.raw_file import read_unchanged
from botsight.data.recording import PLAYER
from botsight.errors import FileFault
from botsight.geometry import Array, turn_pixels, turn_size


class Source(NamedTuple):
    """All that is needed to decode one frame. `number` is its place in a recording, or -1 for an image file."""

    file: Path
    file_hash: str
    topic: str
    number: int
    upright_wh: tuple[int, int]
    orientation: int
    bits: int

    @classmethod
    def of(cls, raw: Path, frame: Any) -> "Source":
        size = frame.width, frame.height
        return cls(raw / frame.file, frame.file_hash, frame.topic, frame.number, size, frame.orientation, frame.bits)

    def key(self, camera: Camera) -> str:
        return f"{self.file_hash}|{self.topic}|{self.number}|{self.bits}|{camera}"

    def read(self) -> bytes:
        """The frame as an image file."""
        if self.number < 0:
            return read_unchanged(self.file, self.file_hash)
        data = PLAYER.read(self.file, self.file_hash, self.topic, self.number)
        header = images.read_header(data)
        if (header.width, header.height) != self.upright_wh:
            raise FileFault(f"damaged recording: the frame size changes midway, to {header.width}x{header.height}")
        return data

    def upright(self, data: bytes, size_wh: tuple[int, int], *, gray: bool) -> Array:
        """Shrunk first and turned after, which moves far fewer pixels."""
        stored_wh = turn_size(size_wh, self.orientation)
        pixels = images.decode(data, gray=gray, bits=self.bits, at_least_wh=stored_wh)
        return turn_pixels(resize(pixels, stored_wh), self.orientation)
