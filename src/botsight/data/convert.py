"""Every label format to one box table. Class IDs come by name from `params.yaml` alone."""

import difflib
import json
import logging
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from botsight import tables
from botsight.cache import cached_map
from botsight.data import proposal
from botsight.data.formats import class_list
from botsight.data.formats.annotation import Annotation, Box
from botsight.data.label_file import MAX_MB, limited_bytes, read_label
from botsight.data.placement import BoxFrame, Picture, evident_frame, place
from botsight.errors import FileFault
from botsight.files import digest
from botsight.geometry import Xyxy
from botsight.settings import Convert, FolderRules, class_key, matches

BOXES = {
    "path": "str",
    "class_id": "int32",
    **dict.fromkeys(tables.XYXY, "float64"),
    "difficult": "bool",
    "crowd": "bool",
}
NOTES = {
    "status": "str",
    "reason": "str",
    "label_file": "str",
    "label_hash": "str",
    "clipped": "int32",
    "repeats": "int32",
    "overruled": "str",
    "unlisted": "str",
    "boxes_hash": "str",
}
ACCEPTED = "model-labelled, and accepted as proposed"
UNREVIEWED = "model-labelled, and neither edited nor accepted yet"

log = logging.getLogger(__name__)

Placed = tuple[int, Xyxy, bool, bool]


class UnknownClass(FileFault):
    """Unlike other faults it stops the run: it is seldom one file's mistake."""


@dataclass
class Vocabulary:
    """How one folder's labels name the workspace's classes."""

    settings: Convert
    rules: list[FolderRules]
    listed: dict[int, str] | None = None
    list_file: str = ""
    # For labels that only ask where boxes are, not what they hold.
    any_name: bool = False

    @cached_property
    def ids(self) -> dict[str, int | None]:
        """By class key. `None` marks a class to leave out."""
        own = {class_key(name): index for index, name in enumerate(self.settings.classes)}
        ids: dict[str, int | None] = dict(own)
        layers: list[Convert | FolderRules] = [self.settings, *self.rules]
        for layer in layers:
            ids |= {class_key(old): own[class_key(new)] for old, new in layer.rename.items()}
            ids |= dict.fromkeys(map(class_key, layer.ignore))
        return ids

    @cached_property
    def unlisted(self) -> str:
        """The classes that the labelling tool did not offer, so that nobody could have labelled them."""
        offered = {self.ids.get(class_key(name)) for name in (self.listed or {}).values()}
        missing = [name for index, name in enumerate(self.settings.classes) if self.listed and index not in offered]
        return json.dumps(missing, ensure_ascii=False) if missing else ""

    def name(self, box: Box) -> str:
        name = box.label
        if isinstance(name, int):
            names = dict(enumerate(self.settings.classes)) if self.listed is None else self.listed
            if name not in names and not self.any_name:
                source = self.list_file or "convert.classes in params.yaml"
                raise UnknownClass(f"{box.where}: unknown class ID {name}; {source} has IDs 0 to {len(names) - 1}")
            name = names.get(name, str(name))
        return name

    def resolve(self, box: Box) -> int | None:
        if (key := class_key(name := self.name(box))) not in self.ids:
            if self.any_name:
                return 0
            nearest = difflib.get_close_matches(key, list(map(class_key, self.settings.classes)), n=1, cutoff=0)
            raise UnknownClass(f"{box.where}: unknown class {name[:80]!r}; the nearest is {nearest[0]!r}")
        return self.ids[key]


@dataclass
class Outcome:
    status: str
    reason: str = ""
    label_file: str = ""
    label_hash: str = ""
    clipped: int = 0
    repeats: int = 0
    overruled: str = ""
    unlisted: str = ""
    boxes_hash: str = ""
    boxes: list[Placed] = field(default_factory=list)

    def take(self, boxes: list[Placed], classes: list[str]) -> None:
        # What the label means, whatever its format, order or spelling.
        meaning = sorted((classes[c], [round(v, 4) for v in xyxy], difficult) for c, xyxy, difficult, _ in boxes)
        self.boxes, self.boxes_hash = boxes, digest(meaning)[:8] if meaning else ""


def rules_for(path: str, settings: Convert) -> tuple[tuple[str, ...], list[FolderRules]]:
    patterns = tuple(pattern for pattern in settings.folders if matches(path, pattern))
    return patterns, [settings.folders[pattern] for pattern in patterns]


def _agree(a: list[Placed], b: list[Placed]) -> bool:
    """The same classes at the same places, to the 1% that rounding and counting from 1 can account for."""
    return len(a) == len(b) and all(
        any(
            one[0] == other[0] and max(abs(p - q) for p, q in zip(one[1], other[1], strict=True)) <= 0.01 for other in b
        )
        for one in a
    )


def _is_as_proposed(mark: str, annotation: Annotation, known: Vocabulary, picture: Picture, frame: BoxFrame) -> bool:
    """Ignored classes count here. No proposal has a faulty shape, so one of those is somebody's edit."""
    try:
        corners = place(annotation, picture, frame)[0]
    except FileFault:
        return False
    width, height = picture.upright_wh
    return mark == proposal.boxes_digest(
        (known.name(box), (x1 * width, y1 * height, x2 * width, y2 * height))
        for box, (x1, y1, x2, y2) in zip(annotation.boxes, corners, strict=True)
    )


class Converter:
    def __init__(self, raw: Path, settings: Convert, label_files: pd.DataFrame, *, any_name: bool = False) -> None:
        self.raw, self.settings, self.any_name = raw, settings, any_name
        self.files = defaultdict(list)
        jobs = {}
        for row in label_files.itertuples(index=False):
            self.files[row.path].append(row)
            jobs[f"{row.hash}.{row.format}"] = (raw / row.file, row.hash, row.format)
        self.contents = dict(cached_map(read_label, jobs, "reading labels"))
        self.vocabulary = cache(self._vocabulary)

    def annotation(self, file: Any) -> Annotation | str:
        entries = self.contents[f"{file.hash}.{file.format}"]
        return entries if isinstance(entries, str) else entries[file.entry]

    def _vocabulary(self, patterns: tuple[str, ...], lists: str, hashes: str) -> Vocabulary | str:
        rules = [self.settings.folders[pattern] for pattern in patterns]
        if not lists:
            return Vocabulary(self.settings, rules, any_name=self.any_name)
        contents = {}
        for file, content_hash in zip(lists.split("\n"), hashes.split(" "), strict=True):
            try:
                contents[file] = class_list.read(file, limited_bytes(self.raw / file, content_hash, MAX_MB["yolo"]))
            except FileFault as fault:
                return f"its class list {file}: {fault}"
        if len({tuple((i, class_key(n)) for i, n in sorted(names.items())) for names in contents.values()}) > 1:
            return f"its class lists {' and '.join(contents)} disagree; keep one"
        return Vocabulary(self.settings, rules, contents[file], file, self.any_name)

    def evidence(self, frame: Any) -> BoxFrame | None:
        if frame.orientation == 1 or frame.status != "ok" or frame.path not in self.files:
            return None
        annotation = self.annotation(self.files[frame.path][0])
        picture = Picture((frame.width, frame.height), frame.orientation)
        return None if isinstance(annotation, str) else evident_frame(annotation, picture)

    def _read(self, file: Any, patterns: tuple[str, ...], picture: Picture, box_frame: BoxFrame) -> Outcome:
        outcome = Outcome("ok", label_file=file.file, label_hash=file.hash)
        annotation = self.annotation(file)
        try:
            if isinstance(annotation, str):
                raise FileFault(annotation)
            by_position = any(isinstance(box.label, int) for box in annotation.boxes)
            lists = (file.class_list, file.class_list_hash) if by_position else ("", "")
            vocabulary = self.vocabulary(patterns, *lists)
            if isinstance(vocabulary, str):
                raise FileFault(vocabulary)
            wanted = [(box, found) for box in annotation.boxes if (found := vocabulary.resolve(box)) is not None]
            kept = Annotation([box for box, _ in wanted], annotation.in_pixels, annotation.size_wh)
            corners, outcome.clipped = place(kept, picture, box_frame)
        except FileFault as fault:
            outcome.status = "unknown class" if isinstance(fault, UnknownClass) else "faulty"
            outcome.reason = f"label {file.file}: {fault}"
            return outcome
        placed = [
            (class_id, xyxy, box.difficult, box.crowd) for (box, class_id), xyxy in zip(wanted, corners, strict=True)
        ]
        outcome.take(list(dict.fromkeys(placed)), self.settings.classes)
        outcome.repeats = len(placed) - len(outcome.boxes)
        outcome.unlisted = vocabulary.unlisted
        if (mark := proposal.mark_in(file.path)) and _is_as_proposed(mark, annotation, vocabulary, picture, box_frame):
            accepted = annotation.verified or any(rule.accept_proposals for rule in vocabulary.rules)
            outcome.status, outcome.reason = ("ok", ACCEPTED) if accepted else ("proposal", UNREVIEWED)
        return outcome

    def convert(self, frame: Any, inferred: BoxFrame) -> Outcome:
        if frame.status != "ok":
            return Outcome(frame.status, frame.reason)
        patterns, rules = rules_for(frame.path, self.settings)
        if frame.path not in self.files:
            declared = any(rule.background for rule in rules)
            return Outcome("ok") if declared else Outcome("unlabelled", "unlabelled: no label file")
        box_frame = next((rule.box_frame for rule in reversed(rules) if rule.box_frame != "auto"), inferred)
        picture = Picture((frame.width, frame.height), frame.orientation)
        files = self.files[frame.path]
        read = [(file.format, self._read(file, patterns, picture, box_frame)) for file in files]
        # A proposal that still lies beside the labelling tool's export gives way to it.
        (kind, first), *others = [each for each in read if each[1].reason not in (ACCEPTED, UNREVIEWED)] or sorted(
            read, key=lambda each: each[1].status != "ok"
        )
        for other_kind, other in others:
            if first.status != "ok" or (other.status in ("ok", "proposal") and _agree(first.boxes, other.boxes)):
                continue
            if other_kind == kind:
                return Outcome("faulty", f"labels {first.label_file} and {other.label_file} disagree; keep one")
            first.overruled = other.label_file
        return first

    def convert_all(self, frames: pd.DataFrame) -> list[Outcome]:
        rows = list(frames.itertuples(index=False))
        evidence = [self.evidence(frame) for frame in rows]
        votes = Counter(zip(frames.session.tolist(), evidence, strict=True))
        outcomes = []
        for frame, own in zip(rows, evidence, strict=True):
            mostly_stored = votes[frame.session, "stored"] > votes[frame.session, "upright"]
            outcomes.append(self.convert(frame, own or ("stored" if mostly_stored else "upright")))
        return outcomes


def as_tables(frames: pd.DataFrame, outcomes: list[Outcome], noun: str) -> dict[str, pd.DataFrame]:
    """The tables `frames`, with each frame's verdict, and `boxes`, in fractions of the upright picture."""
    notes = tables.build([[getattr(outcome, column) for column in NOTES] for outcome in outcomes], NOTES)
    boxes = [
        (path, class_id, *xyxy, difficult, crowd)
        for path, outcome in zip(frames.path.tolist(), outcomes, strict=True)
        for class_id, xyxy, difficult, crowd in outcome.boxes
    ]
    log.info("Read %d %s on %d frames", len(boxes), noun, (notes.status == "ok").sum())
    return {"frames": frames.assign(**notes), "boxes": tables.build(boxes, BOXES)}


def convert(raw: Path, frames: pd.DataFrame, label_files: pd.DataFrame, settings: Convert) -> dict[str, pd.DataFrame]:
    return as_tables(frames, Converter(raw, settings, label_files).convert_all(frames), "boxes")
