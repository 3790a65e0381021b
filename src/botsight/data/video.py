"""Video files, through the FFmpeg inside OpenCV. Frames count from 0 in the order they are shown."""

import os
from collections.abc import Callable, Generator
from pathlib import Path

import cv2
import numpy as np

from botsight.data import images
from botsight.errors import FileFault
from botsight.geometry import Array

SUFFIXES = {"mp4", "m4v", "mov", "avi", "mkv", "webm", "mts", "mpg", "mpeg", "wmv"}

# A playlist saved under a video's name could otherwise send FFmpeg to other files, or to the network.
os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = (
    "protocol_whitelist;file|format_whitelist;mov,matroska,avi,mpegts,mpeg,asf"
)
os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def _open(path: Path, *options: int) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, options)
    if not capture.isOpened():
        raise FileFault("not a video that can be read; if the recording was cut short, copy or repair it")
    if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > images.MAX_PIXELS:
        raise FileFault(f"its frames are past the limit of {images.MAX_PIXELS // 10**6} MP")
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return capture


def times(path: Path) -> list[float]:
    """Seconds from the first frame. Only the container is read, which is far quicker than decoding."""
    capture = _open(path, cv2.CAP_PROP_FORMAT, -1)
    stamps = []
    while capture.grab():
        stamps.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    # Some containers have no stamps, only a rate.
    if len(set(stamps)) < len(stamps):
        return [index / (capture.get(cv2.CAP_PROP_FPS) or 30) for index in range(len(stamps))]
    stamps.sort()
    return [stamp - stamps[0] for stamp in stamps]


def frames(path: Path) -> Generator[Callable[[], Array]]:
    """For each frame, a function that gives its upright pixels. Frames that are passed over cost less."""
    capture = _open(path)

    def current() -> Array:
        decoded, pixels = capture.retrieve()
        if not decoded:
            raise FileFault("damaged video frame")
        return np.asarray(pixels)

    while capture.grab():
        yield current
