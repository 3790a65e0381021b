"""Named points in the frame, such as the centre of the line to follow."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    import pandas as pd

    from botsight.deploy.description import Description
    from botsight.evaluation.scores import Scorer
    from botsight.evaluation.truth import Truth
    from botsight.exported import Model
    from botsight.sample.recordings import Sample
    from botsight.settings import Convert
    from botsight.tasks.choice import Tables
    from botsight.training.job import Learner

PRESET: dict[str, Any] = {
    "split.ratio": "60/20/20",
    "train.model": "cnn",
    "train.epochs": 30,
    "train.batch": 32,
    # It helps a lone point. Training goes without it where a mirror might swap names: see `training.mirroring`.
    "train.fliplr": 0.5,
    "sweep.score": "mean_error",
    "gate.score": "mean_error",
}
SKIPPED_RULES = ("tiny-boxes", "many-backgrounds", "no-backgrounds", "colour-only", "class-unlisted", "class-added")


def labels(raw: Path, ingested: Tables, own: Convert) -> Tables:
    from botsight.data.point_labels import label_frames

    return label_frames(raw, ingested, own)


def learner() -> Learner:
    from botsight.training.small import PointLearner

    return PointLearner()


def predictions(weights: Path, frames: Iterable[bytes], count: int, nms_iou: float) -> pd.DataFrame:
    from botsight.training.networks import predict

    return predict(weights, frames)


def scorer() -> type[Scorer]:
    from botsight.evaluation.point_scores import PointScorer

    return PointScorer


def graph(weights: Path, described: Description) -> Any:
    from botsight.deploy.small_graph import SmallGraph

    return SmallGraph(weights, "points", "a row of x and y for each of `names`, in the frame's pixels")


def runner() -> type[Model[Any]]:
    from botsight.locator import Locator

    return Locator


def suspects(truth: Truth, direct: pd.DataFrame, mirrored: pd.DataFrame) -> pd.DataFrame:
    from botsight.evaluation.point_scores import suspects

    return suspects(truth, direct)


def remarks(valid: Truth, scored: Truth) -> list[str]:
    from botsight.evaluation.brightness_baseline import remark

    return [remark(valid, scored)]


def sample() -> Sample:
    from botsight.sample.line import LINES

    return LINES
