"""Assign every frame. Where rules collide: the seal, no leak, failure frames trained on, stable splits, ratios."""

import logging
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from botsight.data import dealing
from botsight.data.findings import Finding
from botsight.data.neighbours import NOBODY, Neighbours
from botsight.data.split_record import ID_LENGTH, LABEL_LENGTH, Entry
from botsight.geometry import Array
from botsight.settings import Split

SIDES = {"train": dealing.TRAIN, "valid": dealing.VALID}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assignment:
    frames: pd.DataFrame
    record: list[Entry]
    findings: list[Finding]


def _prefer_recorded(frames: pd.DataFrame, record: list[Entry]) -> pd.DataFrame:
    """Of twins, keep the one that was already in use. Else a copy that sorts first would change the data set."""
    exact, contents = {(entry.path, entry.frame) for entry in record}, {entry.frame for entry in record}
    ids = dict(zip(frames.path.tolist(), frames.hash.str[:ID_LENGTH].tolist(), strict=True))

    def standing(path: str) -> int:
        return ((path, ids[path]) in exact) + (ids[path] in contents)

    dropped = frames[frames.status == "twin"]
    seniors: dict[str, dict[str, str]] = defaultdict(dict)
    pairs = zip(dropped.path.tolist(), dropped.twin_of.tolist(), strict=True)
    for path, leader in sorted(pairs, key=lambda pair: -standing(pair[0])):
        if standing(path) > standing(leader):
            seniors[leader].setdefault(ids[path], path)
    successor = {leader: next(iter(by_id.values())) for leader, by_id in seniors.items()}
    frames = frames.copy()
    yielding = frames.path.isin(successor) | frames.twin_of.isin(successor)
    named = frames.twin_of.where(frames.twin_of != "", frames.path)[yielding].map(successor).astype("str")
    frames.loc[yielding, "twin_of"] = named
    frames.loc[yielding, "reason"] = "twin of " + named
    frames.loc[yielding, "status"] = "twin"
    restored = frames.path.isin([path for by_id in seniors.values() for path in by_id.values()])
    frames.loc[restored, ["status", "reason", "twin_of"]] = ["ok", "", ""]
    return frames


def _remembered(kept: pd.DataFrame, record: list[Entry]) -> list[Entry | None]:
    """By content, so that a rename keeps its side; else by path, so that a picture saved again does."""
    exact = {(entry.path, entry.frame): entry for entry in record}
    by_content, by_path = {entry.frame: entry for entry in record}, {entry.path: entry for entry in record}
    return [
        exact.get((path, frame)) or by_content.get(frame) or by_path.get(path)
        for path, frame in zip(kept.path.tolist(), kept.hash.str[:ID_LENGTH].tolist(), strict=True)
    ]


def classes_shown(kept: pd.DataFrame, boxes: pd.DataFrame, count: int) -> Array:
    has = np.zeros((len(kept), count), bool)
    rows = pd.Index(kept.path).get_indexer(boxes.path)
    has[rows[rows >= 0], boxes.class_id.to_numpy()[rows >= 0]] = True
    return has


def _findings(kept: pd.DataFrame, has: Array, classes: list[str], predating: set[str]) -> list[Finding]:
    found = []
    remedies = {
        "train": "The model cannot learn them. Add labelled phone photos or robot frames that show them.",
        "valid": "They have no say in the epoch or the threshold. Record them in one more robot session.",
        "test": "The scores say nothing about them. Record them for the test set, then reseal it.",
    }
    for name, remedy in remedies.items():
        members = (kept.split == name).to_numpy()
        missing = [classes[index] for index in np.flatnonzero(~has[members].any(0))]
        if missing and members.any():
            found.append(Finding(f"missing-from-{name}", f"Classes missing from {name}", remedy, missing))
    if not (kept.split == "valid").any():
        remedy = "Training needs it. Add another session, or more frames than the guard gap between splits takes."
        found.append(Finding("no-valid", "Too few frames to set a validation set aside", remedy, []))
    if not (kept.source.isin(["robot", "failures"]) & (kept.split == "train")).any():
        remedy = "Photos alone seldom prepare a model for the robot's view. Label a recording into data/raw/robot."
        found.append(Finding("no-robot-frames", "No robot frames in train", remedy, []))
    if predating:
        remedy = "If a newer class appears in them unlabelled, they teach it as background. Label it, or exclude them."
        found.append(Finding("class-added", "Sessions labelled before a class was added", remedy, sorted(predating)))
    return found


def split(
    frames: pd.DataFrame,
    boxes: pd.DataFrame,
    links: pd.DataFrame,
    record: list[Entry],
    classes: list[str],
    settings: Split,
) -> Assignment:
    frames = _prefer_recorded(frames, record)
    sound = frames.status == "ok"
    kept = frames[sound].reset_index(drop=True)
    neighbours = Neighbours(frames, links, settings)
    has = classes_shown(kept, boxes, len(classes))
    paths = kept.path.to_numpy(object)
    test, failures = ((kept.source == source).to_numpy() for source in ("test", "failures"))

    beside_test = np.where(test, NOBODY, neighbours.nearest_among(test))
    memory = _remembered(kept, record)
    sides = np.array([SIDES[entry.split] if entry else dealing.UNDEALT for entry in memory], int)
    sides[failures] = dealing.TRAIN
    sides[test | (beside_test != NOBODY)] = dealing.OUT
    sides = dealing.deal(kept, has, sides, neighbours, settings)
    beside_train = np.where(sides == dealing.VALID, neighbours.nearest_among(sides == dealing.TRAIN), NOBODY)

    names = np.select([test, sides == dealing.TRAIN, sides == dealing.VALID], ["test", "train", "valid"], "dropped")
    entries, predating = [], set()
    for row, frame in enumerate(kept[["path", "hash", "label_hash", "session"]].itertuples(index=False)):
        if sides[row] > 0 and not failures[row]:
            label, old = frame.label_hash[:LABEL_LENGTH], memory[row]
            count = old.classes if old and old.label == label else len(classes)
            entries.append(Entry(frame.path, frame.hash[:ID_LENGTH], str(names[row]), label, count))
            if count < len(classes):
                predating.add(frame.session)
    # A session that shows a newest class was labelled with it in mind.
    predating -= set(kept.session[has[:, -1]])
    dealt = {entry.frame for entry in entries}
    entries += [entry for entry in record if entry.frame not in dealt]

    kept["split"] = pd.Series(names, dtype="str")
    for culprits, role in ((beside_test, "test"), (beside_train, "training")):
        rows = np.flatnonzero(culprits != NOBODY)
        kept.loc[rows, ["split", "status"]] = ["dropped", "guard"]
        kept.loc[rows, "twin_of"] = paths[culprits[rows]]
        kept.loc[rows, "reason"] = [f"guard gap: too close to the {role} frame {p}" for p in paths[culprits[rows]]]
    frames["split"] = pd.Series(np.where(frames.twin_of != "", "dropped", "rejected"), dtype="str")
    for column in ("split", "status", "reason", "twin_of"):
        frames.loc[sound, column] = kept[column].to_numpy()
    counts = frames.split.value_counts()
    log.info(", ".join(f"{counts.get(name, 0)} {name}" for name in ("train", "valid", "test", "dropped", "rejected")))
    return Assignment(frames, entries, _findings(kept, has, classes, predating))
