"""ROS 1 bags, ROS 2 bags and MCAP, through `rosbags`, which needs no ROS. Frames count from 0 within a topic."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from botsight.errors import BotsightError, FileFault

SUFFIXES = {"bag", "db3", "mcap"}
IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# Each encoding's bytes a pixel, and the conversion that makes it gray or BGR.
ENCODINGS = {
    **dict.fromkeys(["mono8", "8uc1"], (1, None)),
    **dict.fromkeys(["mono16", "16uc1"], (2, None)),
    **dict.fromkeys(["bgr8", "8uc3"], (3, None)),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    **dict.fromkeys(["yuv422", "uyvy"], (2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], (2, cv2.COLOR_YUV2BGR_YUY2)),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2BGR),
}


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except (BotsightError, FileFault):
        raise
    except Exception as error:  # The library passes on whatever its parsers and decompressors raise.
        raise FileFault(
            f"damaged bag ({type(error).__name__}); reindex it with ROS's tools, or copy it again"
        ) from None


def _reader(path: Path) -> Any:
    if not find_spec("rosbags"):
        raise BotsightError(f"Reading {path} needs botsight's `ros` extra: pip install rosbags")
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    # Older ROS 2 bags do not carry their message definitions.
    return AnyReader([path], default_typestore=get_typestore(Stores.LATEST))


def choose_topic(path: Path, wanted: tuple[str, ...]) -> str:
    """The first of `wanted` that the bag has, or else its only image topic."""
    with _faults(), _reader(path) as reader:
        topics = sorted({each.topic for each in reader.connections if each.msgtype in IMAGE_TYPES and each.msgcount})
    if not topics:
        raise FileFault("has no sensor_msgs Image or CompressedImage topic")
    chosen = [topic for name in wanted for topic in topics if topic.strip("/") == name.strip("/")]
    if not chosen and (wanted or len(topics) > 1):
        raise BotsightError(f"{path} has the image topics {', '.join(topics)}. Name one in ingest.topics.")
    return str((chosen or topics)[0])


def _as_image_file(reader: Any, connection: Any, raw: bytes) -> bytes:
    with _faults():
        message = reader.deserialize(raw, connection.msgtype)
        if not hasattr(message, "encoding"):
            return bytes(message.data)
        if message.encoding.lower() not in ENCODINGS:
            raise FileFault(f"has the encoding {message.encoding}; botsight reads {', '.join(ENCODINGS)}")
        depth, conversion = ENCODINGS[message.encoding.lower()]
        rows = message.data.reshape(message.height, message.step)[:, : message.width * depth]
        pixels = np.ascontiguousarray(rows).reshape(message.height, message.width, depth)
        if conversion is not None:
            pixels = cv2.cvtColor(pixels, conversion)
        elif depth == 2:
            pixels = pixels.view(">u2" if message.is_bigendian else "<u2").astype(np.uint16)
        return bytes(cv2.imencode(".pnm", pixels)[1])


def frames(path: Path, topic: str) -> Generator[tuple[float, Callable[[], bytes]]]:
    """For each message, when it was recorded and a function that gives it as an image file."""
    with _faults(), _reader(path) as reader:
        connections = [each for each in reader.connections if each.topic == topic]
        for connection, nanoseconds, raw in reader.messages(connections):
            yield nanoseconds / 1e9, partial(_as_image_file, reader, connection, raw)
