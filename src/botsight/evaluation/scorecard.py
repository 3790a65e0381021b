"""The scores of one model on one set of frames, as kept in git. Reading them needs no torch, pandas or images."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from botsight.errors import BotsightError, refuse_newer
from botsight.files import write_atomic

FORMAT = 1
TITLES = {
    "map50": "mAP50",
    "map50_95": "mAP50-95",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "false_alarms": "False alarms per 100 frames",
    "accuracy": "Accuracy",
    "mean_recall": "Mean recall by class",
    "mean_error": "Mean error, px",
    "p95_error": "95th percentile error, px",
    "mse": "Mean squared error, px²",
}
LOWER_IS_BETTER = ("false_alarms", "mean_error", "p95_error", "mse")


class Score(BaseModel):
    """`without` is the score without each session in turn; with it, two models can be compared session by session."""

    value: float
    interval: tuple[float, float] | None = None
    without: dict[int, float] = {}


class Slice(BaseModel):
    group: str
    name: str
    frames: int
    objects: int
    scores: dict[str, Score]


class Scorecard(BaseModel):
    """`frame_set` identifies the pictures and their truth. `wrong_frames` counts the mistakes in each that has any."""

    format: int = FORMAT
    model: str
    frame_set: str
    seal: str = ""
    threshold: float
    classes: list[str]
    sessions: list[str] = []
    slices: list[Slice] = []
    mistakes: dict[str, int] = {}
    flicker: tuple[int, int] = (0, 0)
    wrong_frames: dict[str, int] = {}
    notes: list[str] = []

    @property
    def overall(self) -> Slice | None:
        return self.slices[0] if self.slices else None

    def headline(self) -> dict[str, float]:
        return {name: score.value for name, score in self.slices[0].scores.items()} if self.slices else {}

    def value_of(self, name: str, setting: str) -> float:
        if name not in (values := self.headline()):
            raise BotsightError(f"{setting} names {name}, which this task lacks. Choose from: {', '.join(values)}.")
        return values[name]

    def write(self, path: Path) -> None:
        """A line a slice, which keeps both the file and its diffs small."""

        def compact(value: Any) -> str:
            return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

        content = self.model_dump(mode="json")
        slices = ",".join(f"\n  {compact(each)}" for each in content.pop("slices"))
        fields = "".join(f" {compact(key)}: {compact(value)},\n" for key, value in content.items())
        write_atomic(path, f'{{\n{fields} "slices": [{slices}\n ]\n}}\n')


def parse(data: bytes, name: str) -> Scorecard:
    try:
        content = json.loads(data)
        refuse_newer(name, content["format"], FORMAT)
        return Scorecard.model_validate(content)
    except (ValueError, KeyError, TypeError):
        raise BotsightError(f"{name} is damaged. Restore it from git, or run `dvc repro`.") from None


def read(path: Path) -> Scorecard:
    return parse(path.read_bytes(), str(path))
