"""`botsight rescore`: score an earlier model on today's test set, so that `compare` can hold the two together."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from botsight import paths, settings, tables
from botsight.cache import cached_map
from botsight.camera import Camera
from botsight.data.adapt import adapt_frame
from botsight.data.source import Source
from botsight.errors import BotsightError
from botsight.evaluation import scores, uses
from botsight.evaluation.evaluate import verified_seal
from botsight.evaluation.exposure import refuse_exposed
from botsight.evaluation.truth import Truth
from botsight.review import lineage
from botsight.review.compare import rescored_path
from botsight.review.history import Commit, Snapshot
from botsight.review.records import Provenance
from botsight.settings import class_key
from botsight.tasks import choice

log = logging.getLogger(__name__)


def _detect_as_it_was(weights: Path, made: Provenance, truth: Truth) -> pd.DataFrame:
    """The old model sees the raw frames through its own camera; its boxes are then moved to today's."""
    camera = Camera(**made.camera)
    raw = tables.read(paths.SPLIT, "frames").set_index("path").loc[truth.frames.path].reset_index()
    sources = [Source.of(paths.RAW, frame) for frame in raw.itertuples()]
    adapted = dict(cached_map(adapt_frame, {s.key(camera): (s, camera) for s in sources}, "decoding frames"))
    encoded = [result[0] for source in sources if not isinstance(result := adapted[source.key(camera)], str)]
    found = choice.named(made.task).predictions(weights, encoded, len(sources), made.nms_iou)
    then, now = (np.array([each.window(s.upright_wh) for s in sources])[found.frame] for each in (camera, truth.camera))
    scale = np.tile(now[:, 2:] / then[:, 2:], 2)
    found[tables.XYXY] = (found[tables.XYXY].to_numpy() - np.tile(then[:, :2], 2)) * scale + np.tile(now[:, :2], 2)
    today = {class_key(name): index for index, name in enumerate(truth.classes)}
    found["class_id"] = np.array([today.get(class_key(name), -1) for name in made.classes])[found.class_id]
    found[tables.XYXY] = found[tables.XYXY].clip(0, [truth.camera.width, truth.camera.height] * 2, axis=1)
    return found[found.class_id >= 0]


def rescore(revision: str) -> None:
    snapshot = Snapshot.at(revision)
    if not (made := snapshot.provenance()):
        raise BotsightError(f"{revision} has no model.")
    if not paths.TEST_TRUTH.is_dir():
        raise BotsightError("The test frames are not here. Run `dvc pull` or `dvc repro` first.")
    truth = Truth.read(paths.TEST_TRUTH)
    if not (seal := verified_seal(truth)):
        raise BotsightError("There is no test set to score on.")
    own = lineage.Version(Commit(snapshot.commit or "", "", ""), made)
    models = [own, *lineage.chain(made.training["start"]["hash"], lineage.committed())]
    refuse_exposed(models, tables.read(paths.SPLIT, "frames"), ("test",), "Its score on them would flatter it.")
    if made.task != (today := settings.load(settings.Convert).task):
        raise BotsightError(f"The model at {revision} has the task {made.task}, and this workspace {today}.")
    scorer = choice.current().scorer()
    detections = _detect_as_it_was(lineage.fetch_weights(own), made, truth)
    card = scores.score(truth, scorer.match(truth, detections), made.threshold, made.model, seal, scorer)
    uses.note_use(seal, made.model, made.threshold)
    card.write(path := rescored_path(made.model, made.threshold, truth.id))
    log.info("Wrote %s. Commit it; `botsight compare %s` now uses it.", path, revision)
