"""How much a label for each frame would teach the model, and a varied choice of the best."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from botsight.detector import Look
from botsight.geometry import Array, iou

SAME_OBJECT = 0.3


def uncertainty(candidates: Array, threshold: float) -> float:
    scores = candidates[:, 4]
    return float(np.where(scores < threshold, scores / threshold, (1 - scores) / (1 - threshold)).sum())


def flicker(before: Array, now: Array, after: Array) -> int:
    """Objects that both neighbours show and this frame does not, and the reverse where the neighbours agree."""

    def seen_in(rows: Array, others: Array) -> Array:
        overlap = iou(rows[:, None, :4], others[None, :, :4]) >= SAME_OBJECT
        return np.asarray((overlap & (rows[:, None, 5] == others[None, :, 5])).any(1))

    steady = seen_in(before, after)
    gaps = steady & ~seen_in(before, now)
    blips = ~seen_in(now, before) & ~seen_in(now, after) & (steady.any() and steady.all())
    return int(gaps.sum() + blips.sum())


def _distances(a: Array, b: Array) -> Array:
    return np.asarray(np.sqrt(((a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T).clip(0)))


def novelty(scenes: Array, learnt: Array) -> Array:
    nearest = np.concatenate(
        [_distances(part, learnt).min(1) for part in np.array_split(scenes, 1 + len(scenes) // 2000)]
    )
    return np.asarray(nearest / max(float(np.median(_distances(learnt, learnt))), 1e-9))


def signals(looks: list[Look], recordings: Array, learnt: Array, threshold: float) -> pd.DataFrame:
    shown = [look.candidates[look.candidates[:, 4] >= threshold] for look in looks]
    inner = [0 < row < len(looks) - 1 and recordings[row - 1] == recordings[row + 1] for row in range(len(looks))]
    return pd.DataFrame(
        {
            "uncertain": [uncertainty(look.candidates, threshold) for look in looks],
            "flickers": [flicker(*shown[row - 1 : row + 2]) if within else 0 for row, within in enumerate(inner)],
            "unfamiliar": novelty(np.array([look.scene for look in looks]), learnt),
        }
    )


def varied(worth: Array, scenes: Array, allowed: Callable[[int, list[int]], bool]) -> Iterator[int]:
    """Rows, best first. Each pick lowers the worth of the frames that look like it."""
    worth, picked = worth.astype(float), list[int]()
    for _ in range(len(worth)):
        row = int(worth.argmax())
        worth[row] = -np.inf
        if allowed(row, picked):
            picked.append(row)
            yield row
