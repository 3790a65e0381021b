"""Find every frame, hash it, read its header and pair it with its labels."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from botsight import paths, tables
from botsight.cache import cached_map
from botsight.data import capture_time, label_file, pairing, recording, sessions
from botsight.data.formats.class_list import is_class_list
from botsight.data.layout import frame_name
from botsight.data.listing import IMAGE_SUFFIXES, ancestors, is_litter, list_files, split_name
from botsight.data.survey import Found, survey
from botsight.errors import BotsightError
from botsight.files import digest
from botsight.settings import Ingest, matches

FRAMES = {
    "path": "str",
    "hash": "str",
    "status": "str",
    "reason": "str",
    "time": "float64",
    "file": "str",
    "file_hash": "str",
    "topic": "str",
    "number": "int32",
    "elapsed": "float64",
    "width": "int32",
    "height": "int32",
    "orientation": "int8",
    "gray": "bool",
    "bits": "int8",
}
LABEL_FILES = dict.fromkeys(["path", "file", "entry", "format", "hash", "class_list", "class_list_hash"], "str")
STRAYS = {"path": "str", "kind": "str"}

log = logging.getLogger(__name__)

Row = tuple[object, ...]


def _refuse_misplaced(raw: Path) -> None:
    for entry in sorted(raw.iterdir()) if raw.is_dir() else []:
        footage = split_name(entry.name)[2] in IMAGE_SUFFIXES | recording.SUFFIXES
        counts = entry.is_dir() or footage or is_class_list(entry.name)
        if counts and entry.name not in paths.SOURCES and not is_litter(entry.name):
            raise BotsightError(
                f"{entry} would be neither read nor versioned. Move it into {', '.join(paths.SOURCES)}."
            )


class Inventory:
    """The files of one source: its frames, and the labels that belong to each."""

    def __init__(self, raw: Path, files: dict[str, Found], settings: Ingest) -> None:
        self.raw, self.files, self.settings = raw, files, settings
        self.images = self._of_kind("image")
        stills = {split_name(image)[:2] for image in self.images}
        # The MOV of a Live Photo has its still's name.
        self.recordings = [
            f for f in self._of_kind("recording") if split_name(f)[2] != "mov" or split_name(f)[:2] not in stills
        ]
        self.strays = [(file, "unread") for file in self._of_kind("unread") if not self._excluded(file)]
        wanted = [file for file in self.recordings if not self._excluded(file)]
        keys = {file: f"{files[file].hash}|{split_name(file)[1:]}|{settings.topics}" for file in wanted}
        jobs = {key: (raw / file, tuple(settings.topics)) for file, key in keys.items()}
        scans = dict(cached_map(recording.scan, jobs, "reading recordings"))
        self.contents = {file: scans[key] for file, key in keys.items()}

        # For pairing, `run.mp4` is the folder `run`. A frame that was extracted there stands in for the recording's.
        self.known_as = {image: image for image in self.images}
        for file, contents in self.contents.items():
            folder, _, suffix = file.rpartition(".")
            for name in map(frame_name, range(0 if isinstance(contents, str) else len(contents.offsets))):
                if (folder, name) not in stills:
                    self.known_as[f"{folder}/{name}.{suffix}"] = f"{file}/{name}"
        self.labels: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self.faults: dict[str, str] = {}
        self._pair()

    def _of_kind(self, *kinds: str) -> list[str]:
        return [file for file, found in self.files.items() if found.kind in kinds]

    def _excluded(self, path: str) -> bool:
        return any(matches(path, pattern) for pattern in self.settings.exclude)

    def _pair(self) -> None:
        images = sorted(self.known_as)
        paired = pairing.pair(images, self._of_kind(*label_file.SINGLES))
        for image, files in paired.labels.items():
            self.labels[self.known_as[image]] += [(file, "") for file in files]
        self.strays += [(file, "orphan") for file in paired.orphans if self.files[file].plainly_a_label]
        # Those that may be tables of classes or points. Only a task that takes tables reads them.
        loose = [file for file in paired.orphans if self.files[file].kind == "yolo"]
        loose += [f for f in self._of_kind("table", "other", "unread") if split_name(f)[2] in ("csv", "tsv", "json")]
        self.lists = [(file, self.files[file].hash) for file in sorted(loose) if not self._excluded(file)]
        faults = paired.faults
        collections = {f: self.files[f] for f in self._of_kind(*label_file.COLLECTIONS) if not self._excluded(f)}
        jobs = {
            f"{found.hash}.{found.kind}": (self.raw / f, found.hash, found.kind) for f, found in collections.items()
        }
        read = dict(cached_map(label_file.read_label, jobs, "reading labels"))
        for file, found in collections.items():
            if isinstance(entries := read[f"{found.hash}.{found.kind}"], str):
                self.strays.append((f"{file}: {entries}", "broken"))
                continue
            paired = pairing.pair_entries(images, file, list(entries))
            for image, names in paired.labels.items():
                self.labels[self.known_as[image]] += [(file, name) for name in names]
            self.strays += [(f"{file}: {name.strip('/')}", "orphan") for name in paired.orphans]
            faults |= paired.faults
        self.faults = {self.known_as[image]: fault for image, fault in faults.items()}

    def _row(self, path: str, content: str, fault: str, time: float | None, *rest: object) -> Row:
        if self._excluded(path):
            return path, content, "excluded", "excluded by ingest.exclude", time, *rest
        fault = fault or self.faults.get(path, "")
        return path, content, "faulty" if fault else "ok", fault, time, *rest

    def frames(self, set_aside: frozenset[str]) -> Iterator[Row]:
        for file in [*self.images, *self.recordings]:
            found, contents = self.files[file], self.contents.get(file, "")
            header = found.header if isinstance(contents, str) else contents.header
            shape = header.width, header.height, header.orientation, header.gray, header.bits
            if isinstance(contents, str):
                time = header.time if header.time is not None else capture_time.from_name(split_name(file)[1])
                yield self._row(file, found.hash, found.fault or contents, time, file, found.hash, "", -1, 0, *shape)
                continue
            names = [f"{file}/{frame_name(number)}" for number in range(len(contents.offsets))]
            labelled = {number for number, name in enumerate(names) if name in self.labels or name in self.faults}
            sealed = (number for number, name in enumerate(names) if name in set_aside)
            for number in sorted({*contents.sample(self.settings.fps, labelled), *sealed}):
                elapsed = contents.offsets[number]
                time = None if contents.start is None else contents.start + elapsed
                where = file, found.hash, contents.topic, number, elapsed
                content = digest(found.hash, contents.topic, number)
                yield self._row(names[number], content, "", time, *where, *shape)

    def label_files(self, frames: list[str]) -> Iterator[Row]:
        """Each frame's labels in order of precedence, with the class lists in the nearest folder at or above them."""
        lists_in = defaultdict(list)
        for file in self._of_kind("class list"):
            lists_in[split_name(file)[0]].append(file)
        for frame in frames:
            for file, entry in sorted(
                self.labels.get(frame, []), key=lambda f: label_file.FORMATS.index(self.files[f[0]].kind)
            ):
                above = [f for path in (file, frame) for f in ancestors(split_name(path)[0]) if f in lists_in]
                nearest = lists_in[max(above, key=lambda folder: folder.count("/"))] if above else []
                lists = "\n".join(nearest), " ".join(self.files[name].hash for name in nearest)
                yield frame, file, entry, self.files[file].kind, self.files[file].hash, *lists


def frame_table(raw: Path, rows: list[Row], settings: Ingest) -> pd.DataFrame:
    frames = tables.build(rows, FRAMES)
    frames["session"] = sessions.name_sessions(raw, frames, settings.session_pattern)
    # One scale a session, or a dark frame of deep gray would be brightened and its neighbour not.
    frames["bits"] = frames.groupby("session").bits.transform("max")
    return sessions.in_capture_order(frames)


def ingest(raw: Path, settings: Ingest, set_aside: frozenset[str]) -> dict[str, pd.DataFrame]:
    """The tables `frames`, `label_files`, `lists` and `strays`. `set_aside` has the paths of sealed robot frames."""
    _refuse_misplaced(raw)
    rows: list[Row] = []
    labels: list[Row] = []
    strays, lists = [], []
    for source in paths.SOURCES:
        inventory = Inventory(raw, survey(raw, list_files(raw, source)), settings)
        own = list(inventory.frames(set_aside))
        rows += own
        labels += inventory.label_files([str(row[0]) for row in own])
        strays += inventory.strays
        lists += inventory.lists
    if not rows:
        unread = "".join(f"\n  not read: {file}" for file, _ in strays[:10])
        raise BotsightError(
            f"There are no images under {raw}. Copy photos with their labels into {raw}/phone/SESSION or "
            f"{raw}/robot/SESSION, or try `botsight sample`.{unread}"
        )
    frames = frame_table(raw, rows, settings)
    frames["source"] = [path.partition("/")[0] for path in frames.path.tolist()]
    frames.loc[frames.path.isin(set_aside), "source"] = "test"
    log.info("Found %d frames in %d sessions", len(frames), frames.session.nunique())
    return {
        "frames": frames,
        "label_files": tables.build(labels, LABEL_FILES),
        "lists": tables.build(lists, {"file": "str", "hash": "str"}),
        "strays": tables.build(sorted(strays), STRAYS),
    }
