"""Choose train or valid for the frames that have no side yet."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from botsight.data import blocks
from botsight.data.layout import ENOUGH_ROBOT_FRAMES
from botsight.data.neighbours import NOBODY, Neighbours
from botsight.files import digest
from botsight.geometry import Array
from botsight.settings import Split

OUT, UNDEALT, TRAIN, VALID = -1, 0, 1, 2
ENOUGH_UNITS = 3
# Valid may take this much of the robot's frames when photos make up the bulk.
ROBOT_SHARE = 1 / 3
# Train keeps at least this much of every class.
CLASS_RESERVE = 1 / 3
# Blocks are trimmed once valid is this many times its share.
OVERSHOOT = 1.25


class Offer(NamedTuple):
    """A unit that could go to valid: its frames, how many would outlast the guard gaps, and their classes."""

    rows: Array
    size: int
    costs: Array
    shows: Array


class Goal(NamedTuple):
    """Valid should hold `wanted` of the frames marked in `drawn`, and no more than `ceiling` to gain a class."""

    drawn: Array
    wanted: float
    ceiling: float


class Dealer:
    """Arrays run over the pool: the phone and robot frames among `kept`. `has` says which classes each shows."""

    def __init__(
        self, kept: pd.DataFrame, rows: Array, has: Array, in_failures: Array, neighbours: Neighbours, settings: Split
    ) -> None:
        self.rows, self.has, self.in_failures, self.neighbours = rows, has[rows], in_failures, neighbours
        pool = kept.iloc[rows].reset_index(drop=True)
        self.robot = (pool.source == "robot").to_numpy()
        self.share = settings.ratio[1] / (settings.ratio[0] + settings.ratio[1])
        self.total = max(1, self.share * len(pool))
        self.from_robot = min(self.total, max(self.share, ROBOT_SHARE) * self.robot.sum())
        self.levels, self.place = blocks.units(
            pool, neighbours.reach()[rows], int(self.from_robot or self.total), settings
        )
        self.sheltered = [neighbours.sheltered(self._among_kept(ids, -1))[rows] for ids in self.levels]
        self.shuffle = [digest(settings.seed, content) for content in pool.hash.tolist()]

    def _among_kept(self, values: Array, elsewhere: object) -> Array:
        spread = np.full(self.neighbours.count, elsewhere)
        spread[self.rows] = values
        return spread

    def _in_valid(self, sides: Array) -> Array:
        """The frames dealt to valid that no guard gap takes."""
        threats = self.neighbours.nearest_among(self._among_kept(sides != VALID, False))
        return np.asarray((sides == VALID) & (threats[self.rows] == NOBODY))

    def _follow(self, sides: Array, level: int) -> tuple[Array, list[tuple[int, Array]]]:
        """New frames join a unit that already has a side. A unit with both sides falls apart into finer ones.

        Also gives the units that are still free, as their level and rows.
        """
        sides, units = sides.copy(), []
        undecided = sides == UNDEALT
        known = np.flatnonzero(~undecided)
        for finer in range(level, len(self.levels)):
            ids = self.levels[finer]
            trains, validates = (np.isin(ids, ids[known][sides[known] == side]) for side in (TRAIN, VALID))
            sides[undecided & trains & ~validates] = TRAIN
            sides[undecided & validates & ~trains] = VALID
            free = np.flatnonzero(undecided & ~trains & ~validates)
            units += [(finer, free[members]) for members in pd.Series(free).groupby(ids[free]).indices.values()]
            undecided &= trains & validates
        if undecided.any():
            known = known[np.argsort(self.place[known])]
            midpoints = (self.place[known][1:] + self.place[known][:-1]) / 2
            sides[undecided] = sides[known[np.searchsorted(midpoints, self.place[undecided])]]
        return sides, units

    def _offers(self, units: list[tuple[int, Array]], drawn: Array) -> Iterator[Offer]:
        for level, rows in sorted(units, key=lambda unit: self.shuffle[unit[1][0]]):
            if len(counted := rows[drawn[rows] & self.sheltered[level][rows]]):
                yield Offer(rows, len(counted), self.has[rows].sum(0), self.has[counted].sum(0) > 0)

    def _try(self, sides: Array, level: int, goal: Goal) -> Array:
        """Add units to valid: first for the classes that it lacks, then towards its share."""
        sides, units = self._follow(sides, level)
        offers = list(self._offers(units, goal.drawn))
        in_valid = self._in_valid(sides)
        size, covered = int((in_valid & goal.drawn).sum()), self.has[in_valid].any(0)
        left, spare = int((sides != VALID).sum()), self.has[sides != VALID].sum(0) + self.in_failures
        reserve = np.maximum(1, CLASS_RESERVE * (self.has.sum(0) + self.in_failures))
        last = level == len(self.levels) - 1
        taken = []

        def allowed(offer: Offer) -> bool:
            keeps_classes = (spare - offer.costs >= reserve)[offer.costs > 0].all()
            return bool(sides[offer.rows[0]] == UNDEALT and len(offer.rows) < left and keeps_classes)

        def take(offer: Offer) -> None:
            nonlocal size, covered, spare, left
            sides[offer.rows] = VALID
            taken.append(offer.rows)
            size, covered = size + offer.size, covered | offer.shows
            spare, left = spare - offer.costs, left - len(offer.rows)

        def adds_a_class(offer: Offer) -> bool:
            fits = size + offer.size <= goal.ceiling or (last and not covered.any())
            return bool((offer.shows & ~covered).any()) and fits and allowed(offer)

        while useful := list(filter(adds_a_class, offers)):
            take(
                min(
                    useful, key=lambda offer: (-(offer.shows & ~covered).sum(), max(0, size + offer.size - goal.wanted))
                )
            )
        for offer in offers:
            if abs(size + offer.size - goal.wanted) < abs(size - goal.wanted) and allowed(offer):
                take(offer)
        return self._trim(sides, taken, goal) if last else sides

    def _trim(self, sides: Array, taken: list[Array], goal: Goal) -> Array:
        """Blocks are long, to outlast their guard gaps. Give back the ends that valid can spare."""
        for rows in reversed(taken):
            before = self._in_valid(sides)
            if (size := int((before & goal.drawn).sum())) <= OVERSHOOT * goal.wanted:
                break
            rows = rows[np.argsort(self.place[rows])]
            # From the end that lies beside train, so that no second gap opens.
            rows = rows[::-1] if before[rows[0]] else rows
            trimmed = sides.copy()
            trimmed[rows[: size - round(max(1, goal.wanted))]] = TRAIN
            after = self._in_valid(trimmed)
            if after.any() and (self.has[after].any(0) == self.has[before].any(0)).all():
                sides = trimmed
        return sides

    def _fill(self, sides: Array, goal: Goal) -> tuple[Array, int]:
        """Deal in the coarsest units that give valid about its share and most classes, and train all of them."""
        present = self.has[goal.drawn].any(0)
        for level, ids in enumerate(self.levels):
            if len(np.unique(ids[goal.drawn])) < ENOUGH_UNITS and level < len(self.levels) - 1:
                continue
            dealt = self._try(sides, level, goal)
            in_valid = self._in_valid(dealt)
            size = int((in_valid & goal.drawn).sum())
            all_train = (self.has[dealt != VALID].any(0) | (self.in_failures > 0))[present].all()
            most_validate = 2 * self.has[in_valid].any(0).sum() > present.sum()
            if goal.wanted / 2 <= size <= goal.ceiling and all_train and most_validate:
                break
        return dealt, size

    def deal(self, sides: Array) -> Array:
        size = 0
        if self.robot.any():
            dealt, size = self._fill(sides, Goal(self.robot, self.from_robot, 2 * self.from_robot))
            sides = np.where(self.robot | (dealt == VALID), np.maximum(dealt, TRAIN), sides)
        if not self.robot.all():
            # Photos make up valid while robot frames are few. After that they only add the classes that it lacks.
            wanted = max(0, self.total - size) if size < ENOUGH_ROBOT_FRAMES else 0
            sides, _ = self._fill(sides, Goal(~self.robot, wanted, 2 * max(wanted, self.share * (~self.robot).sum())))
        return np.asarray(np.maximum(sides, TRAIN))


def deal(kept: pd.DataFrame, has: Array, sides: Array, neighbours: Neighbours, settings: Split) -> Array:
    """Give a side to each of the `kept` frames that is `UNDEALT`. Those that are `OUT` take no part."""
    failures = (kept.source == "failures").to_numpy()
    rows = np.flatnonzero((sides != OUT) & ~failures)
    dealt = sides.copy()
    if (sides[rows] == UNDEALT).any():
        in_failures = has[failures & (sides == TRAIN)].sum(0)
        dealt[rows] = Dealer(kept, rows, has, in_failures, neighbours, settings).deal(sides[rows])
    return dealt
