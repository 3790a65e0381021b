"""A class for each frame: from a table, its file name, its folder, or the boxes drawn on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from botsight.data import listed_labels, sessions
from botsight.data.convert import Converter, Outcome, UnknownClass, Vocabulary, as_tables, rules_for
from botsight.data.formats.annotation import NUMBER, Box, number
from botsight.data.listed_labels import Listed
from botsight.errors import FileFault
from botsight.geometry import EDGE
from botsight.settings import Convert, class_key

WHOLE = (0.0, 0.0, 1.0, 1.0)
NOTHING = "none"


def _stated(frame: Any, listed: list[Listed], known: Vocabulary, settings: Convert) -> Iterator[tuple[str, str]]:
    """Each class that is given for the frame in so many words, with the place that says so."""
    for table in listed if settings.labels in ("auto", "table") else []:
        if table.fault:
            raise FileFault(table.fault)
        yield from ((cell.label, f"{table.file}, {cell.where}") for cell in table.cells if cell.label)
    *folders, name = frame.path.split("/")[1:]
    if settings.label_pattern and (found := settings.label_pattern.search(name)):
        yield found[1] if found.re.groups else found[0], "its name"
    if settings.labels in ("auto", "folders"):
        yield from [(folder, "its folder") for folder in folders if class_key(folder) in known.ids][-1:]


def _class_id(word: str, where: str, known: Vocabulary) -> int | None:
    """A number that is no class's name is a place in convert.classes."""
    place = class_key(word) not in known.ids and NUMBER.fullmatch(word) and number(word, where).is_integer()
    return known.resolve(Box(int(number(word, where)) if place else word, WHOLE, where))


def _from_boxes(drawn: Outcome, settings: Convert) -> list[str]:
    if settings.labels != "cut":
        return sorted({settings.classes[class_id] for class_id, *_ in drawn.boxes}) or [NOTHING]
    # One that spans the picture is at neither side. Of several, the robot turns to the one that shows most.
    cut = [
        ((x2 - x1) * (y2 - y1), x1 <= EDGE)
        for _, (x1, y1, x2, y2), *_ in drawn.boxes
        if (x1 <= EDGE) != (x2 >= 1 - EDGE)
    ]
    return ["left" if max(cut)[1] else "right"] if cut else [NOTHING]


def _label(frame: Any, listed: list[Listed], drawn: Outcome, known: Vocabulary, settings: Convert) -> Outcome:
    outcome = Outcome("ok", label_file=listed[0].file if listed else "", label_hash=listed[0].hash if listed else "")
    try:
        stated = list(_stated(frame, listed, known, settings))
        if not stated:
            if drawn.status != "ok":
                return drawn
            names = _from_boxes(drawn, settings)
            outcome = Outcome("ok", drawn.reason, drawn.label_file, drawn.label_hash)
            if len(names) > 1 or class_key(names[0]) not in known.ids:
                shown = " and ".join(names) if len(names) > 1 else f"nothing, and there is no class `{names[0]}`"
                return Outcome("unlabelled", f"unlabelled: its boxes show {shown}")
            stated = [(names[0], "its boxes")]
        ids = {_class_id(word, where, known) for word, where in stated}
        if len(ids) > 1:
            raise FileFault(" but ".join(f"{where} says {word!r}" for word, where in stated) + "; keep one")
    except FileFault as fault:
        outcome.status = "unknown class" if isinstance(fault, UnknownClass) else "faulty"
        outcome.reason = f"label: {fault}"
        return outcome
    if (class_id := ids.pop()) is None:
        return Outcome("unlabelled", "unlabelled: its class is listed in convert.ignore")
    outcome.take([(class_id, WHOLE, False, False)], settings.classes)
    return outcome


def label_frames(raw: Path, ingested: dict[str, pd.DataFrame], settings: Convert) -> dict[str, pd.DataFrame]:
    # Frames of one recording are sorted into class folders, so those folders are not sessions.
    frames = sessions.without_folders(ingested["frames"], Vocabulary(settings, []).ids)
    listed = listed_labels.by_frame(
        raw, frames, ingested["lists"][: None if settings.labels in ("auto", "table") else 0]
    )
    with_boxes = ingested["label_files"][: None if settings.labels in ("auto", "boxes", "cut") else 0]
    drawn = Converter(raw, settings, with_boxes, any_name=settings.labels == "cut").convert_all(frames)
    vocabularies: dict[tuple[str, ...], Vocabulary] = {}
    outcomes = []
    for frame, boxes in zip(frames.itertuples(index=False), drawn, strict=True):
        patterns, rules = rules_for(frame.path, settings)
        known = vocabularies.setdefault(patterns, Vocabulary(settings, rules))
        if boxes.status == "unlabelled":
            boxes.reason = "unlabelled: no table, file name, folder or label file gives it a class"
        outcomes.append(
            _label(frame, listed.get(frame.path, []), boxes, known, settings) if frame.status == "ok" else boxes
        )
    return as_tables(frames, outcomes, "labels")
