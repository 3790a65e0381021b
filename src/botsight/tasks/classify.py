"""One class for the whole frame, from a small CNN or an Ultralytics classifier."""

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
    "train.model": "cnn",
    "train.epochs": 30,
    "train.batch": 32,
    "train.translate": 0.05,
    "sweep.score": "accuracy",
    "gate.score": "accuracy",
}
SKIPPED_RULES = ("tiny-boxes", "many-backgrounds", "no-backgrounds", "colour-only", "class-unlisted", "class-added")


def labels(raw: Path, ingested: Tables, own: Convert) -> Tables:
    from botsight.data.class_labels import label_frames

    return label_frames(raw, ingested, own)


def learner() -> Learner:
    from botsight.training.small import ClassLearner

    return ClassLearner()


def predictions(weights: Path, frames: Iterable[bytes], count: int, nms_iou: float) -> pd.DataFrame:
    from botsight.training.networks import predict

    return predict(weights, frames)


def scorer() -> type[Scorer]:
    from botsight.evaluation.class_scores import ClassScorer

    return ClassScorer


def graph(weights: Path, described: Description) -> Any:
    from botsight.deploy.small_graph import SmallGraph

    return SmallGraph(weights, "probabilities", "one for each class, in the order of `names`")


def runner() -> type[Model[Any]]:
    from botsight.classifier import Classifier

    return Classifier


def suspects(truth: Truth, direct: pd.DataFrame, mirrored: pd.DataFrame) -> pd.DataFrame:
    from botsight.evaluation.class_scores import suspects

    return suspects(truth, direct)


def remarks(valid: Truth, scored: Truth) -> list[str]:
    return []


def sample() -> Sample:
    from botsight.sample.partial_cube import PARTIAL_CUBES

    return PARTIAL_CUBES
