"""The units in which frames are dealt, from coarse to fine: groups of sessions, recordings, scenes and blocks."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from botsight.data.dedupe import thumbnails_of
from botsight.data.neighbours import RECORDING_GAP_S
from botsight.geometry import Array
from botsight.settings import Split, matches

# A step between frames this many times the recording's usual step, and this many gray levels, is a new scene.
SCENE_FACTOR = 4
SCENE_LEVELS = 12
VALID_BLOCKS = 3


def groups(pool: pd.DataFrame, settings: Split) -> Array:
    """Sessions belong together where the settings say so, or where their cameras ran at the same moment."""
    joined = DisjointSet(pool.session.unique())
    for patterns in settings.groups.values():
        named = [session for session in joined if any(matches(session, pattern) for pattern in patterns)]
        for a, b in pairwise(named):
            joined.merge(a, b)
    timed = pool[pool.time.notna()].sort_values("time", kind="stable")
    together = (timed.time.diff() <= settings.guard_seconds) & (timed.session != timed.session.shift())
    for a, b in zip(timed.session[together], timed.session.shift()[together], strict=True):
        joined.merge(a, b)
    return np.asarray(pd.factorize(pool.session.map({session: joined[session] for session in joined}))[0])


def _scene_starts(thumbnails: Array, shortest: int) -> list[int]:
    steps = np.abs(np.diff(thumbnails.astype(np.int16), axis=0)).mean(1)
    usual = np.median(steps) if len(steps) else 0
    starts = [0]
    for cut in np.flatnonzero(steps > max(SCENE_FACTOR * usual, SCENE_LEVELS)) + 1:
        if min(cut - starts[-1], len(thumbnails) - cut) >= shortest:
            starts.append(int(cut))
    return starts


def units(pool: pd.DataFrame, reach: Array, wanted: int, settings: Split) -> tuple[list[Array], Array]:
    """Each frame's group, recording, scene and block, and its place in a line that keeps every unit together."""
    group = groups(pool, settings)
    timed = pool.time.notna().groupby(group).transform("all").to_numpy()
    order = np.lexsort((np.where(timed, pool.time, 0), group))
    line = pool.iloc[order]
    new_session = (line.session != line.session.shift()).to_numpy() & ~timed[order]
    paused = (line.time.diff().abs() > RECORDING_GAP_S).to_numpy()
    new_recording = (np.diff(group[order], prepend=-1) != 0) | new_session | paused

    new_scene, new_block = np.zeros((2, len(pool)), bool)
    thumbnails = thumbnails_of(line)
    for first, last in pairwise([*np.flatnonzero(new_recording), len(pool)]):
        margin = int(np.median(reach[order[first:last]]))
        # Long enough that guard gaps leave half of it, yet never so long that a lone recording stays whole.
        length = max(1, min(max(wanted // VALID_BLOCKS, 2 * margin) + 2 * margin, len(pool) // 2))
        starts = [first + start for start in _scene_starts(thumbnails[first:last], 2 * margin + 2)]
        new_scene[starts] = True
        for start, end in pairwise([*starts, last]):
            count = max(1, round((end - start) / length))
            new_block[np.linspace(start, end, count, endpoint=False).astype(int)] = True
    place = np.argsort(order)
    return [group, *(np.cumsum(cuts)[place] for cuts in (new_recording, new_scene, new_block))], place
