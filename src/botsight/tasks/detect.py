"""Boxes around objects, from a YOLO detector."""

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

PRESET: dict[str, Any] = {"train.model": "yolo11n.pt"}
SKIPPED_RULES: tuple[str, ...] = ()


def labels(raw: Path, ingested: Tables, own: Convert) -> Tables:
    from botsight.data.convert import label_frames

    return label_frames(raw, ingested, own)


def learner() -> Learner:
    from botsight.training.detection import DetectorLearner

    return DetectorLearner()


def predictions(weights: Path, frames: Iterable[bytes], count: int, nms_iou: float) -> pd.DataFrame:
    from botsight.evaluation.detect import detect

    return detect(weights, frames, count, nms_iou)


def scorer() -> type[Scorer]:
    from botsight.evaluation.scores import Scorer

    return Scorer


def graph(weights: Path, described: Description) -> Any:
    from botsight.deploy.detector_graph import DetectorGraph

    return DetectorGraph(weights, described)


def runner() -> type[Model[Any]]:
    from botsight.detector import Detector

    return Detector


def suspects(truth: Truth, direct: pd.DataFrame, mirrored: pd.DataFrame) -> pd.DataFrame:
    from botsight.evaluation.label_errors import suspects

    return suspects(truth, direct, mirrored)


def remarks(valid: Truth, scored: Truth) -> list[str]:
    return []


def sample() -> Sample:
    from botsight.sample.recordings import OBJECTS

    return OBJECTS
