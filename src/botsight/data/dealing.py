"""Choose train or valid for the frames that have no side yet."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from botsight.data import blocks
from botsight.data.layout import ENOUGH_ROBOT_FRAMES
from botsight.data.neighbours import Neighbours
from botsight.files import digest
from botsight.geometry import Array
from botsight.settings import Split

UNDEALT, TRAIN, VALID = 0, 1, 2
ENOUGH_UNITS = 3
# Valid may take this much of the robot's frames when photos make up the bulk.
ROBOT_SHARE = 1 / 3
# Train keeps at least this much of every class.
CLASS_RESERVE = 1 / 3


@dataclass
class Dealer:
    """All arrays run over the pool of phone and robot frames. `has` says which classes each frame shows."""

    levels: list[Array]
    sheltered: list[Array]
    place: Array
    has: Array
    in_failures: Array
    shuffle: Array

    def _follow(self, sides: Array, level: int) -> tuple[Array, Array]:
        """New frames join a unit that already has a side. A unit with both sides falls apart into finer ones."""
        sides, safe = sides.copy(), self.sheltered[level].copy()
        unit = np.full(len(sides), -1)
        open_rows = sides == UNDEALT
        known = np.flatnonzero(~open_rows)
        for finer in range(level, len(self.levels)):
            ids = self.levels[finer]
            trains, validates = (np.isin(ids, ids[known][sides[known] == side]) for side in (TRAIN, VALID))
            sides[open_rows & trains & ~validates] = TRAIN
            sides[open_rows & validates & ~trains] = VALID
            free = open_rows & ~trains & ~validates
            unit[free], safe[free] = finer * (len(sides) + 1) + ids[free], self.sheltered[finer][free]
            open_rows &= trains & validates
        if open_rows.any():
            known = known[np.argsort(self.place[known])]
            midpoints = (self.place[known][1:] + self.place[known][:-1]) / 2
            sides[open_rows] = sides[known[np.searchsorted(midpoints, self.place[open_rows])]]
        return sides, np.where(safe, unit, -unit - 2)

    def _try(self, sides: Array, level: int, drawn: Array, wanted: float, ceiling: float) -> tuple[Array, int]:
        """Add units to valid: first for the classes it lacks, then towards `wanted` frames of those in `drawn`."""
        sides, marks = self._follow(sides, level)
        unit = np.where(marks >= 0, marks, -marks - 2)
        counted = drawn & (marks >= 0)
        members = pd.Series(unit).groupby(unit).indices
        offers = [
            (rows, int(counted[rows].sum()), self.has[rows].sum(0), self.has[rows[counted[rows]]].any(0))
            for _, rows in sorted(members.items(), key=lambda item: self.shuffle[item[1][0]])
            if sides[rows[0]] == UNDEALT and counted[rows].any()
        ]
        in_valid = sides == VALID
        size = int((in_valid & drawn & self.sheltered[0]).sum()) - self._lost(sides, drawn)
        covered = self.has[in_valid].any(0)
        spare = self.has[~in_valid].sum(0) + self.in_failures
        reserve = np.maximum(1, CLASS_RESERVE * (self.has.sum(0) + self.in_failures))
        others = int((~in_valid).sum())
        last = level == len(self.levels) - 1

        def allowed(rows: Array, costs: Array) -> bool:
            return bool(
                sides[rows[0]] == UNDEALT and len(rows) < others and (spare - costs >= reserve)[costs > 0].all()
            )

        def take(rows: Array, count: int, costs: Array, shows: Array) -> None:
            nonlocal size, covered, spare, others
            sides[rows] = VALID
            size, covered, spare, others = size + count, covered | shows, spare - costs, others - len(rows)

        while useful := [
            offer
            for offer in offers
            if (offer[3] & ~covered).any()
            and allowed(offer[0], offer[2])
            and (size + offer[1] <= ceiling or (last and not covered.any()))
        ]:
            take(*min(useful, key=lambda offer: (-(offer[3] & ~covered).sum(), max(0, size + offer[1] - wanted))))
        for offer in offers:
            if abs(size + offer[1] - wanted) < abs(size - wanted) and allowed(offer[0], offer[2]):
                take(*offer)
        return sides, size

    def _lost(self, sides: Array, drawn: Array) -> int:
        """Roughly how many frames already in valid go to guard gaps: those at the rim of a block beside train."""
        mixed = np.isin(self.levels[1], self.levels[1][sides == TRAIN])
        return int(((sides == VALID) & drawn & mixed & self.sheltered[0] & ~self.sheltered[2]).sum())

    def fill(self, sides: Array, drawn: Array, wanted: float, ceiling: float) -> tuple[Array, int]:
        """Deal in the coarsest units that give valid about its share, most classes, and train all of them."""
        present = self.has[drawn].any(0)
        for level, ids in enumerate(self.levels):
            last = level == len(self.levels) - 1
            if len(np.unique(ids[drawn])) < ENOUGH_UNITS and not last:
                continue
            dealt, size = self._try(sides, level, drawn, wanted, ceiling)
            in_train = self.has[dealt != VALID].any(0) | (self.in_failures > 0)
            in_valid = self.has[dealt == VALID].any(0)
            if wanted / 2 <= size <= ceiling and in_train[present].all() and 2 * in_valid.sum() > present.sum():
                break
        return dealt, size


def deal(kept: pd.DataFrame, has: Array, sides: Array, neighbours: Neighbours, settings: Split) -> Array:
    """Give a side to each of the `kept` frames whose side is `UNDEALT`. Those marked -1 take no part."""
    failures = (kept.source == "failures").to_numpy()
    rows = np.flatnonzero((sides >= 0) & ~failures)
    if not (sides[rows] == UNDEALT).any():
        return sides
    pool = kept.iloc[rows].reset_index(drop=True)
    robot = (pool.source == "robot").to_numpy()
    share = settings.ratio[1] / (settings.ratio[0] + settings.ratio[1])
    total = max(1, share * len(pool))
    from_robot = min(total, max(share, ROBOT_SHARE) * robot.sum())
    levels, place = blocks.units(pool, neighbours.reach()[rows], int(from_robot or total), settings)

    def sheltered(ids: Array) -> Array:
        everywhere = np.full(len(kept), -1)
        everywhere[rows] = ids
        return neighbours.sheltered(everywhere)[rows]

    shuffle = np.array([digest(settings.seed, content) for content in pool.hash.tolist()])
    in_failures = has[failures & (sides == TRAIN)].sum(0)
    dealer = Dealer(levels, [sheltered(ids) for ids in levels], place, has[rows], in_failures, shuffle)
    dealt, size = sides[rows], 0
    if robot.any():
        tried, size = dealer.fill(dealt, robot, from_robot, 2 * from_robot)
        dealt = np.where(robot, np.maximum(tried, TRAIN), np.where(tried == VALID, VALID, dealt))
    if not robot.all():
        # Photos make up valid while robot frames are few. After that they only add the classes that it lacks.
        wanted = max(0, total - size) if size < ENOUGH_ROBOT_FRAMES else 0
        dealt, _ = dealer.fill(dealt, ~robot, wanted, 2 * max(wanted, share * (~robot).sum()))
    result = sides.copy()
    result[rows] = np.maximum(dealt, TRAIN)
    return result
