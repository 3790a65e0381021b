"""`botsight extract`: a recording's frames as images, named so that their labels find their way back."""

import logging
from pathlib import Path

import cv2

from botsight import settings
from botsight.data import recording
from botsight.data.layout import frame_name
from botsight.data.source import Source
from botsight.errors import BotsightError, FileFault
from botsight.files import hash_file, write_atomic

log = logging.getLogger(__name__)


def extract(file: Path, folder: Path) -> None:
    own = settings.load(settings.Ingest)
    if not file.is_file():
        raise BotsightError(f"{file} is no file. Give a video, or a .bag, .db3 or .mcap file.")
    if isinstance(contents := recording.scan((file, tuple(own.topics))), str):
        raise BotsightError(f"{file}: {contents}")
    header, content_hash = contents.header, hash_file(file)
    targets = {number: folder / f"{frame_name(number)}.png" for number in contents.sample(own.fps)}
    if taken := [target for target in targets.values() if target.exists()]:
        raise BotsightError(f"{taken[0]} exists already. Choose an empty folder.")
    size = header.width, header.height
    for number, target in targets.items():
        source = Source(file, content_hash, contents.topic, number, size, header.orientation, header.bits)
        try:
            write_atomic(target, bytes(cv2.imencode(".png", source.read().upright(size, gray=header.gray))[1]))
        except FileFault as fault:
            raise BotsightError(f"{file}, frame {number}: {fault}") from None
    log.info(
        "Wrote %d frames to %s. Label them, and put the label files in a folder called %s beside the recording.",
        *(len(targets), folder, file.stem),
    )
