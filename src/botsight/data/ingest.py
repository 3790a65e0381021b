"""Find every frame, hash it, read its header and pair it with its labels."""

import logging
import re
from collections import defaultdict
from dataclasses import astuple
from pathlib import Path

import pandas as pd

from botsight import paths, tables
from botsight.cache import cached_map
from botsight.data import capture_time, images, pairing, sessions
from botsight.data.formats.class_list import is_class_list
from botsight.data.listing import IMAGE_SUFFIXES, ancestors, is_litter, list_files, split_name
from botsight.errors import BotsightError, FileFault
from botsight.files import hash_file
from botsight.settings import Ingest, matches

# In order of precedence, where one image has several.
LABEL_SUFFIXES = ("xml", "txt")
UNREAD_SUFFIXES = {"mp4", "mov", "avi", "mkv", "webm", "bag", "db3", "mcap", "zip", "tar", "gz", "json", "dng"}
VOC_MASKS = re.compile(r"/Segmentation(Class|Object)/")
LOOKS_LIKE_A_LABEL = re.compile(rb"<annotation|^\W*\d+([ \t,]+-?\d*[.,]?\d+){4}")

FRAMES = {
    "path": "str",
    "hash": "str",
    "status": "str",
    "reason": "str",
    "width": "int32",
    "height": "int32",
    "orientation": "int8",
    "gray": "bool",
    "bits": "int8",
    "time": "float64",
}
LABEL_FILES = {"path": "str", "file": "str", "hash": "str", "class_list": "str", "class_list_hash": "str"}
STRAYS = {"path": "str", "kind": "str"}

log = logging.getLogger(__name__)


def probe(job: tuple[Path, bool]) -> tuple[str, str, images.Header]:
    """A file's hash and, for an image, its fault or its header."""
    path, is_image = job
    if not path.is_file():
        return "", "a link to nothing, or not a plain file", images.Header()
    try:
        header, fault = images.read_header(path) if is_image else images.Header(), ""
    except FileFault as error:
        header, fault = images.Header(), str(error)
    return hash_file(path) if path.stat().st_size <= images.MAX_BYTES else "", fault, header


def _probe_all(raw: Path, files: list[str], *, are_images: bool) -> dict[str, tuple[str, str, images.Header]]:
    jobs = {}
    for file in files:
        path = raw / file
        stat = path.stat() if path.exists() else path.lstat()
        # The change time catches an edit that keeps size and mtime.
        key = f"{file}|{are_images}|{stat.st_size}|{stat.st_mtime_ns}|{stat.st_ctime_ns}|{stat.st_ino}"
        jobs[key] = (path, are_images)
    return dict(zip(files, [result for _, result in cached_map(probe, jobs, "hashing files")], strict=True))


def _refuse_misplaced(raw: Path) -> None:
    for entry in sorted(raw.iterdir()) if raw.is_dir() else []:
        counts = entry.is_dir() or split_name(entry.name)[2] in IMAGE_SUFFIXES or is_class_list(entry.name)
        if counts and entry.name not in paths.SOURCES and not is_litter(entry.name):
            raise BotsightError(
                f"{entry} would be neither read nor versioned. Move it into {', '.join(paths.SOURCES)}."
            )


def _kind(raw: Path, file: str) -> str:
    suffix = split_name(file)[2]
    if suffix in IMAGE_SUFFIXES:
        return "other" if VOC_MASKS.search(file) else "image"
    if is_class_list(file):
        return "class list"
    if suffix in LABEL_SUFFIXES:
        return "label"
    if suffix in UNREAD_SUFFIXES or not (raw / file).is_file():
        return "unread"
    try:
        images.read_header(raw / file)
    except FileFault:
        return "other"
    return "image"


def _looks_like_a_label(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(LOOKS_LIKE_A_LABEL.search(file.read(512).replace(b"\0", b"")))


def _label_files(raw: Path, labels: dict[str, list[str]], class_lists: list[str]) -> pd.DataFrame:
    """Each image's label files in order of precedence, with the class lists in the nearest folder at or above them."""
    probes = _probe_all(raw, [*(file for files in labels.values() for file in files), *class_lists], are_images=False)
    lists_in = defaultdict(list)
    for file in class_lists:
        lists_in[split_name(file)[0]].append(file)
    rows = []
    for image, files in sorted(labels.items()):
        for file in sorted(files, key=lambda name: LABEL_SUFFIXES.index(split_name(name)[2])):
            above = [f for path in (file, image) for f in ancestors(split_name(path)[0]) if f in lists_in]
            nearest = lists_in[max(above, key=lambda folder: folder.count("/"))] if above else []
            rows.append((image, file, probes[file][0], "\n".join(nearest), " ".join(probes[n][0] for n in nearest)))
    return tables.build(rows, LABEL_FILES)


def ingest(raw: Path, settings: Ingest, set_aside: frozenset[str]) -> dict[str, pd.DataFrame]:
    """The tables `frames`, `label_files` and `strays`. `set_aside` has the paths of sealed robot frames."""
    _refuse_misplaced(raw)
    found: list[str] = []
    class_lists: list[str] = []
    labels: dict[str, list[str]] = {}
    pairing_faults: dict[str, str] = {}
    strays: list[tuple[str, str]] = []
    for source in paths.SOURCES:
        kinds = defaultdict(list)
        for file in list_files(raw, source):
            kinds[_kind(raw, file)].append(file)
        paired = pairing.pair(kinds["image"], kinds["label"])
        found += kinds["image"]
        class_lists += kinds["class list"]
        labels |= paired.labels
        pairing_faults |= paired.faults
        stills = {split_name(image)[:2] for image in kinds["image"]}
        strays += [(file, "orphan") for file in paired.orphans if _looks_like_a_label(raw / file)]
        live_photos = {f for f in kinds["unread"] if f.lower().endswith(".mov") and split_name(f)[:2] in stills}
        strays += [(file, "unread") for file in kinds["unread"] if file not in live_photos]
    if not found:
        unread = "".join(f"\n  not read: {file}" for file, _ in strays[:10])
        raise BotsightError(
            f"There are no images under {raw}. Copy photos with their labels into {raw}/phone/SESSION or "
            f"{raw}/robot/SESSION, or try `botsight sample`.{unread}"
        )

    rows = []
    for path, (content, fault, header) in _probe_all(raw, found, are_images=True).items():
        reason = fault or pairing_faults.get(path, "")
        status = "faulty" if reason else "ok"
        if any(matches(path, pattern) for pattern in settings.exclude):
            status, reason = "excluded", "excluded by ingest.exclude"
        time = header.time if header.time is not None else capture_time.from_name(split_name(path)[1])
        rows.append((path, content, status, reason, *astuple(header)[:-1], time))
    frames = tables.build(rows, FRAMES)
    frames["session"] = sessions.name_sessions(found, settings.session_pattern)
    frames["source"] = [path.partition("/")[0] for path in found]
    frames.loc[frames.path.isin(set_aside), "source"] = "test"
    # One scale a session, or a dark frame of deep gray would be brightened and its neighbour not.
    frames["bits"] = frames.groupby("session").bits.transform("max")
    log.info("Found %d frames in %d sessions", len(frames), frames.session.nunique())
    return {
        "frames": sessions.in_capture_order(frames),
        "label_files": _label_files(raw, labels, class_lists),
        "strays": tables.build(sorted(strays), STRAYS),
    }
