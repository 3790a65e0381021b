"""Which frames are too close to face each other across splits: in a recording, on the clock, or as copies."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from botsight.data.dedupe import thumbnails_of
from botsight.data.listing import split_name
from botsight.data.proposal import MARK
from botsight.geometry import Array
from botsight.settings import Split

# A pause this long ends a recording.
RECORDING_GAP_S = 30
# Sessions that share this many pictures are taken for overlapping cuts of one recording.
OVERLAP = 3
SAME_SCENE_CORRELATION = 0.8
NOBODY = -1


@dataclass(frozen=True)
class Axis:
    """Frames laid along a line, in order, each with the stretch `[start, end)` of that order that is too near it."""

    rows: Array
    starts: Array
    ends: Array

    @classmethod
    def of(cls, rows: Array, coordinates: Array, reach: Array | float) -> "Axis":
        order = np.argsort(coordinates, kind="stable")
        line = coordinates[order]
        starts = np.searchsorted(line, (coordinates - reach)[order], "left")
        return cls(rows[order], starts, np.searchsorted(line, (coordinates + reach)[order], "right"))


def recording_numbers(frames: pd.DataFrame) -> Array:
    """A number for each stretch of one session without a long pause. `frames` is in capture order."""
    cuts = (frames.session != frames.session.shift()) | (frames.time.diff().abs() > RECORDING_GAP_S)
    return np.asarray(cuts.cumsum())


def _guards(frames: pd.DataFrame, settings: Split) -> Array:
    return np.where(frames.source == "phone", settings.guard_photos, settings.guard_frames)


def _stand_in_edges(frames: pd.DataFrame, row_of: dict[str, int], settings: Split) -> list[tuple[int, int]]:
    """A frame also occupies the places of its dropped twins in other sessions, and has their neighbours."""
    pool = frames[frames.source.ne("failures") & (frames.status.eq("ok") | frames.twin_of.isin(row_of))]
    home = frames.set_index("path").loc[pool.twin_of.where(pool.twin_of != "", pool.path)]
    sessions = list(zip(pool.session.tolist(), home.session.tolist(), strict=True))
    shared = Counter(sessions)
    entries = []
    for recording, guard, status, path, source, (session, origin) in zip(
        recording_numbers(pool), _guards(pool, settings), pool.status, home.index, home.source, sessions, strict=True
    ):
        apart = source in ("test", "failures")
        if status == "ok" or apart or (session != origin and shared[session, origin] >= OVERLAP):
            entries.append((recording, int(guard), row_of[path], status == "ok", apart))
    edges = []
    for _, members in groupby(entries, key=lambda entry: entry[0]):
        line = [entry for entry, _ in groupby(members)]
        natives = [row for _, _, row, native, _ in line if native]
        passed = 0
        for index, (_, guard, row, native, apart) in enumerate(line):
            passed += native
            if not native:
                edges += [(row, other) for other in natives[max(0, passed - guard) : passed + guard]]
                if apart:
                    edges += [(row, other[2]) for other in line[max(0, index - guard) : index + guard + 1]]
    return edges


def _numbered_edges(kept: pd.DataFrame, guard: int) -> list[tuple[int, int]]:
    """Test and failure frames cut from a recording without clock times: a near frame number and the same scene."""
    by_number = defaultdict(list)
    numbers = {}
    sessions = kept.session.tolist()
    for row, (path, time) in enumerate(zip(kept.path.tolist(), kept.time.tolist(), strict=True)):
        if np.isnan(time) and (found := re.fullmatch(r"(.*?)(\d{1,9})", MARK.sub("", split_name(path)[1]))):
            numbers[row] = found[1], int(found[2])
            by_number[numbers[row]].append(row)
    held = {(sessions[row], number) for row, number in numbers.items()}
    # Without each row's and column's mean, a shared horizon or vignette does not pass for a shared scene.
    detail = thumbnails_of(kept).reshape(-1, 12, 16).astype(np.float32)
    detail -= detail.mean(2, keepdims=True)
    detail = (detail - detail.mean(1, keepdims=True)).reshape(-1, 12 * 16)
    detail /= np.linalg.norm(detail, axis=1, keepdims=True) + 1
    apart = kept.source.isin(["test", "failures"]).to_numpy()
    edges = []
    for (prefix, number), rows in by_number.items():
        if not (own := [row for row in rows if apart[row]]):
            continue
        near = [other for step in range(-guard, guard + 1) for other in by_number.get((prefix, number + step), ())]
        # A recording with another picture under this frame's number is another recording.
        near = [other for other in near if (sessions[other], (prefix, number)) not in held]
        edges += [(own[a], near[b]) for a, b in np.argwhere(detail[own] @ detail[near].T >= SAME_SCENE_CORRELATION)]
    return edges


class Neighbours:
    """Rows count the frames whose status is `ok`. Dropped twins take no place, so adding one shifts nothing."""

    def __init__(self, frames: pd.DataFrame, links: pd.DataFrame, settings: Split) -> None:
        kept = frames[frames.status == "ok"].reset_index(drop=True)
        self.count = len(kept)
        # A failure batch is picked by hand, so its file order says nothing about time.
        filmed = kept[kept.source != "failures"]
        guards = _guards(filmed, settings)
        places = np.arange(len(filmed)) + recording_numbers(filmed) * (guards.max(initial=0) + 1)
        timed = kept[kept.time.notna()]
        # A video or bag has a clock of its own, wherever copies of it lie.
        played = kept[kept.number >= 0]
        span = played.elapsed.to_numpy().max(initial=0) + settings.guard_seconds + 1
        moments = pd.factorize(played.file_hash)[0] * span + played.elapsed.to_numpy()
        self.axes = [
            Axis.of(played.index.to_numpy(), moments, settings.guard_seconds),
            Axis.of(filmed.index.to_numpy(), places, guards),
            Axis.of(timed.index.to_numpy(), timed.time.to_numpy(), settings.guard_seconds),
        ]
        row_of = {path: row for row, path in enumerate(kept.path.tolist())}
        edges = [(row_of[a], row_of[b]) for a, b in zip(links.a, links.b, strict=True) if a in row_of and b in row_of]
        edges += _stand_in_edges(frames, row_of, settings) + _numbered_edges(kept, settings.guard_frames)
        one_way = np.array(edges, int).reshape(-1, 2)
        self.edges = np.vstack([one_way, one_way[:, ::-1]])

    def nearest_among(self, chosen: Array) -> Array:
        """For each frame, a chosen frame that is its neighbour, or `NOBODY`."""
        found = np.full(self.count, NOBODY)
        touching = self.edges[chosen[self.edges[:, 1]]]
        found[touching[:, 0]] = touching[:, 1]
        for axis in self.axes:
            marks = np.flatnonzero(chosen[axis.rows])
            following = np.searchsorted(marks, axis.starts)
            hit = following < np.searchsorted(marks, axis.ends)
            found[axis.rows[hit]] = axis.rows[marks[following[hit]]]
        return found

    def sheltered(self, units: Array) -> Array:
        """Whether all of a frame's neighbours lie in its own unit, so that no guard gap can cost it."""
        safe = np.ones(self.count, bool)
        safe[self.edges[units[self.edges[:, 0]] != units[self.edges[:, 1]], 0]] = False
        for axis in self.axes:
            along = units[axis.rows]
            changes = np.cumsum(along != np.roll(along, 1))
            safe[axis.rows] &= changes[axis.starts] == changes[axis.ends - 1]
        return safe

    def reach(self) -> Array:
        """For each frame, how many frames a guard gap beside it takes."""
        widest = np.zeros(self.count, int)
        for axis in self.axes:
            own = np.arange(len(axis.rows))
            widest[axis.rows] = np.maximum(widest[axis.rows], np.maximum(own - axis.starts, axis.ends - 1 - own))
        return widest
