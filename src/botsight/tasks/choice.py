"""What a task's module supplies, and which one is in use.

Every task's labels are rows of the box table: a class is a box around the whole picture, and a point is a box without
area. So twins, splits, the seal and provenance need not know the task. A stage's fingerprint follows `task.NAME` into
the chosen module, which imports what is heavy only when it is asked for.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from botsight import settings

if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path

    import pandas as pd

    from botsight.deploy.description import Description
    from botsight.evaluation.scores import Scorer
    from botsight.evaluation.truth import Truth
    from botsight.exported import Model
    from botsight.sample.recordings import Sample
    from botsight.training.job import Learner

    Tables = dict[str, pd.DataFrame]


class Task(Protocol):
    # The settings that `botsight init` starts from, and the findings that mean nothing for this task.
    PRESET: dict[str, Any]
    SKIPPED_RULES: tuple[str, ...]

    def labels(self, raw: Path, ingested: Tables, own: settings.Convert) -> Tables: ...
    def learner(self) -> Learner: ...
    def predictions(self, weights: Path, frames: Iterable[bytes], count: int, nms_iou: float) -> pd.DataFrame: ...
    def scorer(self) -> type[Scorer]: ...
    def graph(self, weights: Path, described: Description) -> Any: ...
    def runner(self) -> type[Model[Any]]: ...
    def suspects(self, truth: Truth, direct: pd.DataFrame, mirrored: pd.DataFrame) -> pd.DataFrame: ...
    def remarks(self, valid: Truth, scored: Truth) -> list[str]: ...
    def sample(self) -> Sample: ...


def named(name: str) -> Task:
    return cast("Task", import_module(f"botsight.tasks.{name}"))


def current() -> Task:
    return named(settings.load(settings.Convert).task)
