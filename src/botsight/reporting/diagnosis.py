"""What to do next, read from the scores, the training curves and the data."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from botsight.evaluation.scorecard import Scorecard

GAP = 0.1
WEAKER = 0.15
FEW_OBJECTS = 10
FAR = "Label frames with the objects at that distance, or raise adapt.size if the camera allows."
EDGE = "Label frames in which objects are entering or leaving the view."
WEAK_SPOTS = {
    ("size", "under 16 px"): ("Misses far away", FAR),
    ("size", "16 to 32 px"): ("Misses far away", FAR),
    ("brightness", "dark"): ("Misses in the dark", "Record new frames in that light into data/raw/failures."),
    ("brightness", "bright"): ("Misses in glare", "Record new frames in that light into data/raw/failures."),
    ("blur", "blurred"): ("Misses in motion", "Label frames taken while the robot turns, or shorten its exposure."),
    ("edge", "cut left"): ("Misses at the edge", EDGE),
    ("edge", "cut right"): ("Misses at the edge", EDGE),
}


@dataclass(frozen=True)
class Advice:
    title: str
    evidence: str
    remedy: str


def _from_curves(curves: pd.DataFrame, from_scratch: bool) -> Iterator[Advice]:
    best = curves.loc[curves.valid_map50_95.idxmax()]
    lowest, last = curves.valid_loss.min(), curves.iloc[-1]
    if last.valid_loss > 1.1 * lowest and best.epoch <= 0.7 * last.epoch:
        yield Advice(
            "Overfitting",
            f"Valid was best at epoch {best.epoch:.0f} of {last.epoch:.0f}, and its loss then rose from "
            f"{lowest:.2f} to {last.valid_loss:.2f}.",
            "Add sessions from other places, or raise train.scale and train.mosaic. More epochs will not help.",
        )
    elif best.valid_map50 < 0.9 and best.epoch >= 0.8 * last.epoch:
        yield Advice(
            "Underfitting",
            f"Valid mAP50 is {best.valid_map50:.2f}, and still rose at epoch {best.epoch:.0f} of {last.epoch:.0f}.",
            f"Raise train.epochs{', or start from pretrained weights with train.model' if from_scratch else ''}.",
        )


def _weak_spots(card: Scorecard) -> Iterator[Advice]:
    overall = card.slices[0]
    seen = set()
    candidates = [each for each in card.slices[1:] if FEW_OBJECTS <= each.objects < overall.objects]
    for each in sorted(candidates, key=lambda each: each.scores["recall"].value):
        recall = each.scores["recall"].value
        found_elsewhere = overall.scores["recall"].value * overall.objects - recall * each.objects
        elsewhere = found_elsewhere / (overall.objects - each.objects)
        spot = WEAK_SPOTS.get((each.group, each.name))
        if each.group == "class":
            spot = "A weak class", "Add frames that show it, and check its labels."
        if spot and spot not in seen and recall < elsewhere - WEAKER:
            seen.add(spot)
            evidence = (
                f"Recall is {recall:.2f} on the {each.objects} objects of “{each.name}”, and {elsewhere:.2f} elsewhere."
            )
            yield Advice(spot[0], evidence, spot[1])


def diagnose(
    valid: Scorecard, test: Scorecard, curves: pd.DataFrame, background_share: float, *, from_scratch: bool
) -> list[Advice]:
    advice = []
    card = test if test.overall else valid
    on_valid, on_test = valid.headline().get("map50"), test.headline().get("map50")
    if not test.overall:
        evidence = "Valid also chose the epoch and the threshold, so its scores flatter the model."
        remedy = "Label recordings from the robot's own camera into data/raw/test, and run `botsight seal`."
        advice.append(Advice("No robot test yet", evidence, remedy))
    advice += _weak_spots(card)
    if on_valid is not None and on_test is not None and on_valid - on_test > GAP:
        evidence = f"mAP50 is {on_valid:.2f} on valid but {on_test:.2f} on the robot's test set."
        advice.append(Advice("Domain gap", evidence, "Train on new robot recordings from places like the test set's."))
    alarms = 100 * card.mistakes["false alarm"] / card.slices[0].frames
    if alarms > 10 and background_share < 0.05:
        evidence = f"It sees {alarms:.0f} phantoms per 100 frames, and {background_share:.0%} of train is empty."
        remedy = "Add frames of the things that fool it, with empty label files, up to about 10% of train."
        advice.append(Advice("Too few backgrounds", evidence, remedy))
    return [*advice, *_from_curves(curves, from_scratch)]
