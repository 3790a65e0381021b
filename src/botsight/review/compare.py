"""`botsight compare`: is the working tree's model better than a revision's, and may it be merged?"""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from botsight import paths, settings
from botsight.data import seal, seal_check
from botsight.data.listing import list_files
from botsight.errors import BotsightError
from botsight.evaluation import intervals, uses
from botsight.evaluation.scorecard import LOWER_IS_BETTER, TITLES, Score, Scorecard
from botsight.review import changes
from botsight.review.failures import Batch, by_batch
from botsight.review.failures import parse as parse_standings
from botsight.review.history import Snapshot
from botsight.review.staleness import stale_stages

Verdict = Literal["better", "worse", "not distinguishable", "not comparable", "first model", "no robot test"]


class Difference(BaseModel):
    """`interval` is that of new minus old."""

    group: str
    name: str
    score: str
    old: float
    new: float
    interval: tuple[float, float] | None
    verdict: Verdict


class Review(BaseModel):
    """`failures` is why the gate refuses; it passes when there are none."""

    format: int = 1
    base: str
    base_commit: str
    verdict: Verdict
    primary: str
    same_model: bool
    sessions: int
    failures: list[str]
    test: list[Difference]
    valid: list[Difference]
    scores: dict[str, dict[str, Score]]
    seal: str
    seal_uses: int
    fixed: list[str]
    broken: list[str]
    failure_batches: list[Batch]
    data: changes.DataChanges
    settings: list[changes.Change]
    code: list[changes.Change]
    notes: list[str]


def differences(old: Scorecard, new: Scorecard) -> list[Difference]:
    """For scorecards on the same frames."""
    before = {(each.group, each.name): each.scores for each in old.slices}
    found = []
    for each in new.slices:
        for name, after in each.scores.items():
            if not (earlier := before.get((each.group, each.name), {}).get(name)):
                continue
            # Leaving out a session that a score does not rest on leaves it as it is.
            units = sorted(earlier.without.keys() | after.without.keys())
            paired = ([score.without.get(unit, score.value) for unit in units] for score in (earlier, after))
            interval = intervals.of_difference(after.value - earlier.value, *paired)
            verdict: Verdict = "not distinguishable"
            if interval and (interval[0] > 0 or interval[1] < 0):
                verdict = "better" if (interval[0] > 0) != (name in LOWER_IS_BETTER) else "worse"
            rounded = interval and (round(interval[0], 4), round(interval[1], 4))
            values = {"old": earlier.value, "new": after.value, "interval": rounded, "verdict": verdict}
            found.append(Difference.model_validate({"group": each.group, "name": each.name, "score": name, **values}))
    return found


def rescored_path(model: str, threshold: float, frame_set: str) -> Path:
    return paths.RESCORED / f"{model[:12]}-{threshold:g}-on-{frame_set}.json"


def _seal_faults(scored: Scorecard) -> list[str]:
    try:
        sealed = seal.read(paths.SEAL)
        # A clone that has not pulled the images has nothing to hash.
        if sealed.set_aside and list_files(paths.RAW, "robot"):
            # It reads the raw data, and takes pandas and OpenCV with it.
            from botsight.sealing import verify

            verify(sealed)
        elif list_files(paths.RAW, "test"):
            seal_check.stop_on(seal_check.changes_on_disk(paths.RAW, sealed), sealed)
    except BotsightError as error:
        return [f"Broken seal. {error}"]
    if scored.seal != ("" if sealed.is_empty else sealed.id):
        return [f"Broken seal. The scores are not of the test set in {paths.SEAL}. Run `dvc repro`."]
    return []


def _floor_faults(scored: Scorecard, gate: settings.Gate) -> list[str]:
    reached = scored.headline()
    faults = []
    for name, bound in gate.floors.items():
        if not reached:
            faults.append(f"Floor missed. gate.floors sets {name}, but there is no test set to show it.")
        elif (scored.value_of(name, "gate.floors") - bound) * (1 if name in LOWER_IS_BETTER else -1) > 0:
            faults.append(f"Floor missed. {TITLES[name]} is {reached[name]:.3f}; gate.floors asks for {bound:g}.")
    return faults


def compare(revision: str) -> Review:
    base, here = Snapshot.at(revision), Snapshot()
    gate = settings.load(settings.Gate)
    new, made = here.scores(paths.TEST_SCORES), here.provenance()
    if not new or not made:
        raise BotsightError("There are no results here to compare. Run `dvc repro` first.")
    if new.overall:
        new.value_of(gate.score, "gate.score")
    old, was_made = base.scores(paths.TEST_SCORES), base.provenance()
    if was_made and not old:
        raise BotsightError(f"{revision} has a model but no {paths.TEST_SCORES}, so it cannot be compared.")
    if old and old.frame_set != new.frame_set:
        old = here.scores(rescored_path(old.model, old.threshold, new.frame_set)) or old
    comparable = old if old and old.frame_set == new.frame_set and new.overall else None
    test = differences(comparable, new) if comparable else []
    old_valid, new_valid = base.scores(paths.VALID_SCORES), here.scores(paths.VALID_SCORES)
    same_valid = old_valid and new_valid and old_valid.frame_set == new_valid.frame_set

    verdict: Verdict = "no robot test" if not new.overall else "not comparable" if old else "first model"
    verdict = next((each.verdict for each in test if each.group == "all" and each.score == gate.score), verdict)
    failures = [f"Regression. {TITLES[gate.score]} is worse than at {revision}."] if verdict == "worse" else []
    failures += _floor_faults(new, gate) + _seal_faults(new)
    if stale := stale_stages():
        causes = "; ".join(f"{stage}: {why}" for stage, why in stale.items())
        failures.append(f"Stale results. Run `dvc repro` and commit them. {causes}.")

    wrong_before, wrong_now = (comparable.wrong_frames, new.wrong_frames) if comparable else ({}, {})
    code = [(was_made.code | was_made.packages) if was_made else {}, made.code | made.packages]
    was, now = (parse_standings(s.read(paths.FAILURE_RECORD), s.name(paths.FAILURE_RECORD)) for s in (base, here))
    return Review(
        base=revision,
        base_commit=base.commit or "",
        verdict=verdict,
        primary=gate.score,
        same_model=bool(old and old.model == new.model),
        sessions=len(new.sessions),
        failures=failures,
        test=test,
        valid=differences(old_valid, new_valid) if old_valid and new_valid and same_valid else [],
        scores={
            name: card.overall.scores for name, card in (("test", new), ("valid", new_valid)) if card and card.overall
        },
        seal=new.seal,
        seal_uses=uses.count(uses.read(), new.seal),
        fixed=[frame for frame in wrong_before if frame not in wrong_now],
        broken=[frame for frame in wrong_now if frame not in wrong_before],
        failure_batches=by_batch(now, {frame.key for frame in was if frame.right}),
        data=changes.in_data(base.manifest(), was_made.classes if was_made else [], here.manifest(), made.classes),
        settings=changes.differing(*(changes.flatten(s.yaml(paths.PARAMS)) for s in (base, here))) if was_made else [],
        code=changes.differing(*code) if was_made else [],
        notes=new.notes,
    )
