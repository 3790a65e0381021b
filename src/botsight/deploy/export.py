"""Write `models/best.onnx`, prove on valid that it is the trained model, and time it."""

import logging
import statistics
import time
from dataclasses import asdict
from itertools import cycle, islice

import numpy as np
import pandas as pd

from botsight import paths
from botsight.camera import read_frame
from botsight.deploy import graph, other_formats
from botsight.deploy.description import Description, preprocessing
from botsight.deploy.record import Exported
from botsight.detector import Detector
from botsight.errors import BotsightError
from botsight.evaluation import matching, scores
from botsight.evaluation.calibrate import deciding_frames
from botsight.evaluation.scorecard import TITLES, Scorecard
from botsight.evaluation.truth import Truth, detection_table
from botsight.files import write_atomic, write_json
from botsight.geometry import Array
from botsight.parallel import threaded_map
from botsight.review.records import model_id
from botsight.settings import Export

MOST_CHECKED = 500
TOLERANCE = 0.005
# Two runtimes round differently, so a detection this near the threshold may fall on either side of it.
ROUNDING = 0.002
TIMED = 40

log = logging.getLogger(__name__)


def score_gaps(truth: Truth, trained: pd.DataFrame, exported: pd.DataFrame, threshold: float) -> dict[str, float]:
    """How far each score of the export lies from the trained model's."""
    both = matching.match(truth.boxes, trained), matching.match(truth.boxes, exported)
    by_threshold = []
    for near in (threshold, threshold - ROUNDING, threshold + ROUNDING):
        old, new = (scores.overall(truth, matches, near) for matches in both)
        by_threshold.append({name: abs(new[name] - old[name]) for name in old})
    return min(by_threshold, key=lambda gaps: max(gaps.values()))


def _latency_ms(detector: Detector, frames: list[Array]) -> float:
    times = []
    for frame in islice(cycle(frames), TIMED):
        began = time.perf_counter()
        detector.detect(frame)
        times.append(time.perf_counter() - began)
    return round(1000 * statistics.median(times), 2)


def _check(detector: Detector, truth: Truth) -> Exported:
    truth = deciding_frames(truth)
    rows = np.unique(np.linspace(0, len(truth.frames) - 1, MOST_CHECKED).astype(int))
    trained = pd.read_parquet(paths.VALID_DETECTIONS, filters=[("frame", "in", rows.tolist())])
    trained = trained.assign(frame=np.searchsorted(rows, trained.frame))
    truth = truth.only(truth.frames.index.isin(rows).tolist())

    def read(image: str) -> Array:
        return read_frame((paths.DATASET / image).read_bytes())

    exported = detection_table(threaded_map(lambda image: detector.look(read(image)).candidates, truth.frames.image))
    gaps = score_gaps(truth, trained, exported, detector.description.threshold)
    if differing := [f"{TITLES[name]} by {gap:.4f}" for name, gap in gaps.items() if gap > TOLERANCE]:
        raise BotsightError(
            f"The export does not score as {paths.MODEL} does: on {len(rows)} valid frames they differ in "
            f"{', '.join(differing)}. It was not kept. Try the package versions in botsight's constraints.txt."
        )
    latency = _latency_ms(detector, [read(image) for image in truth.frames.image[:TIMED]])
    return Exported(len(rows), round(max(gaps.values()), 6), latency)


def export(truth: Truth, valid: Scorecard, nms_iou: float, settings: Export) -> None:
    described = Description(
        provenance=model_id(valid.model, valid.threshold),
        weights=valid.model,
        names=truth.classes,
        camera=truth.camera,
        threshold=valid.threshold,
        nms_iou=nms_iou,
        preprocessing=preprocessing(truth.camera),
    )
    data = graph.build(paths.MODEL, described)
    exported = _check(Detector(data), truth)
    other_formats.write(paths.MODEL, described, settings.formats, paths.OTHER_EXPORTS)
    write_atomic(paths.ONNX, data)
    write_json(paths.EXPORT_RECORD, asdict(exported) | {"megabytes": round(len(data) / 1e6, 2)})
    log.info("%s", Exported.read(paths.EXPORT_RECORD).sentence())
