"""Named points for each frame, from a table or from LabelMe. They are in pixels of the upright picture."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from botsight.data import listed_labels
from botsight.data.convert import Converter, Outcome, Placed, UnknownClass, Vocabulary, as_tables, rules_for
from botsight.data.formats.annotation import Annotation, Box, number
from botsight.data.listed_labels import Listed
from botsight.data.placement import MAX_OVERHANG, Picture, canvas_of
from botsight.errors import FileFault
from botsight.settings import Convert, class_key


def _of_table(listed: Listed, known: Vocabulary) -> Iterator[Box]:
    if listed.fault:
        raise FileFault(listed.fault)
    alone = len(listed.cells) == len(known.settings.classes) == 1
    for place, cell in enumerate(listed.cells):
        if cell.x:
            # `adapt` puts a point without a y on the middle row of the region.
            x, y = number(cell.x, cell.where), number(cell.y, cell.where) if cell.y else math.nan
            if cell.y and math.isnan(y):
                raise FileFault(f"{cell.where}: {cell.y!r} is not a number")
            # A lone column such as `center_x` is of the one point there is, whatever that is called.
            unnamed = not cell.label or (alone and class_key(cell.label) not in known.ids)
            yield Box(place if unnamed else cell.label, (x, y, x, y), cell.where)


def _of_file(annotation: Annotation | str) -> Iterator[Box]:
    if isinstance(annotation, str):
        raise FileFault(annotation)
    yield from (box for box in annotation.boxes if box.point)


def _placed(boxes: list[Box], canvas: tuple[float, float], known: Vocabulary) -> list[Placed]:
    points: dict[int, Placed] = {}
    for box in boxes:
        if (class_id := known.resolve(box)) is None:
            continue
        x, y = box.xyxy[0] / canvas[0], box.xyxy[1] / canvas[1]
        if not abs(x - 0.5) <= 0.5 + MAX_OVERHANG or abs(y - 0.5) > 0.5 + MAX_OVERHANG:
            raise FileFault(f"{box.where}: the point ({box.xyxy[0]:g}, {box.xyxy[1]:g}) lies outside the image")
        x, y = (value if math.isnan(value) else min(max(value, 0.0), 1.0) for value in (x, y))
        if class_id in points and repr(points[class_id][1]) != repr((x, y, x, y)):
            raise FileFault(f"{box.where}: gives the point {known.settings.classes[class_id]!r} a second place")
        points[class_id] = class_id, (x, y, x, y), False, False
    return sorted(points.values())


def _in_fractions(listed: dict[str, list[Listed]]) -> set[str]:
    """The tables whose every coordinate is below 1, as no pixel table's are."""
    in_pixels, seen = set(), set()
    for table in (table for tables in listed.values() for table in tables):
        seen.add(table.file)
        words = (word.replace(",", ".") for cell in table.cells for word in (cell.x, cell.y) if word)
        if any(abs(float(word)) > 1 for word in words if word.lstrip("+-").replace(".", "", 1).isdecimal()):
            in_pixels.add(table.file)
    return seen - in_pixels


def _label(frame: Any, listed: list[Listed], fractions: set[str], files: Converter, known: Vocabulary) -> Outcome:
    outcome, readings = Outcome("unlabelled", "unlabelled: no table or LabelMe file gives it a point"), []
    picture = Picture((frame.width, frame.height), frame.orientation)
    try:
        for table in listed:
            outcome.label_file, outcome.label_hash = table.file, table.hash
            canvas = (1, 1) if table.file in fractions else picture.upright_wh
            readings.append((table.file, table.hash, _placed(list(_of_table(table, known)), canvas, known)))
        for file in files.files.get(frame.path, []):
            outcome.label_file, outcome.label_hash = file.file, file.hash
            boxes = list(_of_file(annotation := files.annotation(file)))
            if boxes and not isinstance(annotation, str):
                readings.append(
                    (file.file, file.hash, _placed(boxes, canvas_of(annotation, picture, "upright"), known))
                )
        readings = [reading for reading in readings if reading[2]]
        if len({repr(points) for _, _, points in readings}) > 1:
            raise FileFault(f"it and {readings[0][0]} disagree; keep one")
    except FileFault as fault:
        outcome.status = "unknown class" if isinstance(fault, UnknownClass) else "faulty"
        outcome.reason = f"label {outcome.label_file}: {fault}"
        return outcome
    if readings:
        outcome = Outcome("ok", "", *readings[0][:2])
        outcome.take(readings[0][2], known.settings.classes)
    return outcome


def label_frames(raw: Path, ingested: dict[str, pd.DataFrame], settings: Convert) -> dict[str, pd.DataFrame]:
    frames, label_files = ingested["frames"], ingested["label_files"]
    listed = listed_labels.by_frame(raw, frames, ingested["lists"])
    files, fractions = Converter(raw, settings, label_files[label_files.format == "labelme"]), _in_fractions(listed)
    vocabularies: dict[tuple[str, ...], Vocabulary] = {}
    outcomes = []
    for frame in frames.itertuples(index=False):
        patterns, rules = rules_for(frame.path, settings)
        known = vocabularies.setdefault(patterns, Vocabulary(settings, rules))
        sound = frame.status == "ok"
        outcomes.append(
            _label(frame, listed.get(frame.path, []), fractions, files, known)
            if sound
            else Outcome(frame.status, frame.reason)
        )
    return as_tables(frames, outcomes, "points")
