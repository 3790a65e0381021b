"""The units in which frames are dealt, from coarse to fine: groups of sessions, recordings, and blocks."""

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


def _cut_blocks(thumbnails: Array, length: int, shortest: int) -> Array:
    """Block numbers within one recording: cut at scene changes, then evenly."""
    steps = np.abs(np.diff(thumbnails.astype(np.int16), axis=0)).mean(1)
    usual = np.median(steps) if len(steps) else 0
    cuts = [0]
    for cut in np.flatnonzero(steps > max(SCENE_FACTOR * usual, SCENE_LEVELS)) + 1:
        if min(cut - cuts[-1], len(thumbnails) - cut) >= shortest:
            cuts.append(int(cut))
    starts = np.zeros(len(thumbnails), int)
    for start, end in pairwise([*cuts, len(thumbnails)]):
        count = max(1, round((end - start) / length))
        starts[np.linspace(start, end, count, endpoint=False).astype(int)] = 1
    return np.cumsum(starts)


def units(pool: pd.DataFrame, reach: Array, wanted: int, settings: Split) -> tuple[list[Array], Array]:
    """Each frame's group, recording and block, and its place in a line that keeps every unit together."""
    group = groups(pool, settings)
    timed = pool.time.notna().groupby(group).transform("all").to_numpy()
    order = np.lexsort((np.where(timed, pool.time, 0), group))
    line = pool.iloc[order]
    new_session = (line.session != line.session.shift()).to_numpy() & ~timed[order]
    paused = (line.time.diff().abs() > RECORDING_GAP_S).to_numpy()
    recording = np.empty(len(pool), int)
    recording[order] = np.cumsum((np.diff(group[order], prepend=-1) != 0) | new_session | paused)

    block = np.empty(len(pool), int)
    thumbnails, used = thumbnails_of(pool), 0
    for rows in np.split(order, np.flatnonzero(np.diff(recording[order])) + 1):
        margin = int(np.median(reach[rows]))
        # Long enough that guard gaps leave half of it, yet never so long that a lone recording stays whole.
        length = max(1, min(max(wanted // VALID_BLOCKS, 2 * margin) + 2 * margin, len(pool) // 2))
        block[rows] = used + _cut_blocks(thumbnails[rows], length, 2 * margin + 2)
        used = block[rows[-1]]
    return [group, recording, block], np.argsort(order)
