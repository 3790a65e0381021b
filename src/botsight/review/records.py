"""What git keeps about a model: `models/provenance.json` and the manifest `models/frames.csv`."""

import csv
import io
import json
from typing import Any, NamedTuple

from pydantic import BaseModel

from botsight.errors import BotsightError, refuse_newer
from botsight.files import digest

FORMAT = 1


def model_id(model: str, threshold: float) -> str:
    """The provenance ID: what the robot runs is the weights at a threshold."""
    return digest(model, threshold)[:12]


class Provenance(BaseModel):
    """`model` and `manifest` are SHA-256 hashes. `model_md5` is how `dvc.lock` knows the weights."""

    format: int = FORMAT
    id: str
    model: str
    model_md5: str
    manifest: str
    task: str = "detect"
    classes: list[str]
    camera: dict[str, Any]
    threshold: float
    nms_iou: float
    frames: dict[str, int]
    training: dict[str, Any]
    settings: dict[str, Any]
    code: dict[str, str]
    packages: dict[str, str]


class Entry(NamedTuple):
    """One raw frame. `stage` is the one that left it out. `boxes` is `ID:count` for each class that it shows."""

    path: str
    session: str
    split: str
    stage: str
    reason: str
    hash: str
    recording_hash: str
    label_file: str
    label_hash: str
    boxes_hash: str
    boxes: str


def parse_provenance(data: bytes, name: str) -> Provenance:
    try:
        content = json.loads(data)
        refuse_newer(name, content["format"], FORMAT)
        return Provenance.model_validate(content)
    except (ValueError, KeyError, TypeError):
        raise BotsightError(f"{name} is damaged. Restore it from git, or run `dvc repro`.") from None


def parse_manifest(data: bytes, name: str) -> list[Entry]:
    try:
        return [Entry(*row) for row in csv.reader(io.StringIO(data.decode(), newline=""))][1:]
    except (ValueError, TypeError, csv.Error):
        raise BotsightError(f"{name} is damaged. Restore it from git, or run `dvc repro`.") from None
