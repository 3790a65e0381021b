"""Images, videos, bags and live cameras, each as a clip of frames in order."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

import cv2

from botsight.data import images, recording
from botsight.data.listing import IMAGE_SUFFIXES, list_files, natural_key, split_name
from botsight.data.shot import Shot
from botsight.errors import BotsightError, FileFault

USUAL_FPS = 30.0


class Frame(NamedTuple):
    """`number` and `seconds` count from the start of a recording. `load` may raise `FileFault`."""

    source: str
    number: int | None
    seconds: float | None
    load: Callable[[], Shot]


@dataclass(frozen=True)
class Clip:
    """One recording, or the images of one folder, which have no `fps`."""

    name: str
    frames: Iterable[Frame]
    length: int | None
    fps: float | None = None
    live: bool = False


def live(name: str) -> Clip:
    capture = cv2.VideoCapture(int(name) if name.isdecimal() else name)
    if not capture.isOpened():
        raise BotsightError(
            f"The camera {name} cannot be opened. Check that it is plugged in, free, and yours to read."
        )
    # Else a slow model would be shown the past.
    capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)

    def frames() -> Iterator[Frame]:
        began = time.monotonic()
        for number in count():
            grabbed, pixels = capture.read()
            if not grabbed:
                raise OSError(f"the camera {name} stopped after {number} frames")
            yield Frame(name, number, round(time.monotonic() - began, 4), partial(Shot.of, pixels))

    return Clip("camera", frames(), None, max(capture.get(cv2.CAP_PROP_FPS), 0) or USUAL_FPS, live=True)


def find(path: Path) -> list[str]:
    """The images and recordings at or under `path`, as paths under its parent."""
    if not path.exists():
        raise BotsightError(f"{path} does not exist. Give an image, a video, a bag, or a folder of them.")
    listed = list_files(path.parent, path.name) if path.is_dir() else [path.name]
    files = [file for file in listed if split_name(file)[2] in IMAGE_SUFFIXES | recording.SUFFIXES]
    if not files:
        raise BotsightError(f"{path} holds no image, video or bag that botsight reads.")
    return sorted(files, key=lambda file: (natural_key(split_name(file)[0]), natural_key(file)))


def _faulty(fault: str) -> Shot:
    raise FileFault(fault)


def _scaled(picture: Path | images.Stored, bits: int) -> Shot:
    if isinstance(picture, Path) and not picture.is_file():
        raise FileFault("a link to nothing, or not a plain file")
    return Shot.of(picture)._replace(bits=bits)


def _stills(root: Path, folder: str, files: list[str]) -> Clip:
    # As in training, deep gray frames share one scale. These formats have no deep gray.
    bits = 8
    for file in (root / file for file in files if split_name(file)[2] not in ("jpg", "jpeg", "bmp", "webp")):
        with suppress(FileFault):
            bits = max(bits, images.read_header(file).bits if file.is_file() else 8)
    return Clip(folder, [Frame(file, None, None, partial(_scaled, root / file, bits)) for file in files], len(files))


def _played(root: Path, file: str, topics: tuple[str, ...]) -> Clip:
    contents = recording.scan((root / file, topics))
    if isinstance(contents, str):
        return Clip(file, [Frame(file, None, None, partial(_faulty, contents))], 1)
    offsets = contents.offsets

    def frames() -> Iterator[Frame]:
        try:
            for number, (offset, read) in enumerate(
                zip(offsets, recording.frames(root / file, contents.topic), strict=False)
            ):
                yield Frame(file, number, round(offset, 4), partial(_scaled, read(), contents.header.bits))
        except FileFault as fault:
            yield Frame(file, None, None, partial(_faulty, str(fault)))

    return Clip(file, frames(), len(offsets), (len(offsets) - 1) / offsets[-1] if offsets[-1] > 0 else USUAL_FPS)


def clips(root: Path, files: list[str], topics: tuple[str, ...]) -> Iterator[Clip]:
    stills = [file for file in files if split_name(file)[2] in IMAGE_SUFFIXES]
    for folder, members in groupby(stills, key=lambda file: split_name(file)[0]):
        yield _stills(root, folder, list(members))
    for file in files:
        if split_name(file)[2] in recording.SUFFIXES:
            yield _played(root, file, topics)
