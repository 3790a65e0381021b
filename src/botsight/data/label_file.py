"""Recognising a label file by its content, and reading it with that format's reader."""

import re
from pathlib import Path

from botsight.data.formats import coco, cvat, labelme, voc, yolo
from botsight.data.formats.annotation import Entries
from botsight.data.raw_file import read_unchanged
from botsight.errors import FileFault

SUFFIXES = ("xml", "json", "txt")
# In order of precedence, where one image has labels in several.
FORMATS = ("voc", "cvat", "coco", "labelme", "yolo")
# One file of these labels many images, and names them itself.
COLLECTIONS = {"cvat": cvat.read, "coco": coco.read}
SINGLES = {"voc": voc.read, "labelme": labelme.read, "yolo": yolo.read}
# LabelMe embeds the image.
MAX_MB = {"voc": 4, "yolo": 4, "labelme": 128, "cvat": 256, "coco": 256}
GLANCE = 1 << 20
LOOKS_LIKE_A_LABEL = re.compile(rb'<annotation|"shapes"|^\W*\d+([ \t,]+-?\d*[.,]?\d+){4}', re.IGNORECASE)


def recognise(path: Path) -> tuple[str, bool]:
    """A file's format, and whether it is plainly a label rather than a note. JSON may be `unread` or `other`."""
    with path.open("rb") as file:
        glance = file.read(GLANCE)
        if len(glance) == GLANCE:
            file.seek(-GLANCE, 2)
            glance += file.read()
    # Without its zero bytes, UTF-16 reads as ASCII.
    glance = glance.replace(b"\0", b"")
    plainly = bool(LOOKS_LIKE_A_LABEL.search(glance))
    match path.suffix.lower():
        case ".xml":
            return "cvat" if re.search(rb"<annotations[\s>]", glance[:4096]) else "voc", plainly
        case ".json" if b'"shapes"' in glance:
            return "labelme", plainly
        case ".json" if re.search(rb'"images"|"image_id"', glance) and re.search(rb'"categor(ies|y_id)"', glance):
            return "coco", plainly
        case ".json":
            return "unread" if b'"annotations"' in glance else "other", plainly
    return "yolo", plainly


def limited_bytes(path: Path, content_hash: str, most_mb: int) -> bytes:
    if not path.is_file():
        raise FileFault("a link to nothing, or not a plain file")
    if path.stat().st_size > most_mb << 20:
        raise FileFault(f"larger than the limit of {most_mb} MB for its format")
    return read_unchanged(path, content_hash)


def read_label(job: tuple[Path, str, str]) -> Entries | str:
    """What a file says of each image that it names, or its own fault. A single image's file names it ``""``."""
    path, content_hash, kind = job
    try:
        data = limited_bytes(path, content_hash, MAX_MB[kind])
        return COLLECTIONS[kind](data) if kind in COLLECTIONS else {"": SINGLES[kind](data)}
    except FileFault as fault:
        return str(fault)
