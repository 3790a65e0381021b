"""Fine-tune a detector on `train/`, choosing the epoch on `valid/`."""

import copy
import io
import logging
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

from botsight import yolo

# isort: split
import pandas as pd
import torch
from ultralytics.utils import YAML

from botsight import fingerprint, paths, tables
from botsight.data import layout
from botsight.errors import BotsightError
from botsight.evaluation.exposure import TRAIN_AFRESH, refuse_exposed
from botsight.files import digest, hash_file, write_atomic, write_json
from botsight.review import lineage
from botsight.settings import Train, read_yaml
from botsight.training import augment, loader, parent, weights
from botsight.training.trainer import Trainer

FORMAT = 1
PACKAGES = ("botsight", "ultralytics", "torch", "torchvision", "numpy", "opencv-python", "pillow")

log = logging.getLogger(__name__)


def _images(dataset: Path, split: str) -> list[Path]:
    found = sorted(path for path in (dataset / split / "images").glob("*") if path.suffix in (".png", ".jpg"))
    if not found:
        raise BotsightError(
            f"There are too few frames to fill {split}: neighbouring frames may not face each other across splits. "
            "Add another session, or run `botsight resplit` if frames were removed. `botsight check` shows the split."
        )
    return found


def _checkpoint(trainer: Trainer, args: dict[str, Any]) -> bytes:
    """What plain Ultralytics loads, without the date, paths and git remote that its own checkpoints carry."""
    model = copy.deepcopy(trainer.ema.ema).cpu().half().to(memory_format=torch.contiguous_format)
    model.args, model.criterion, model.pt_path = args, None, None
    head = model.model[-1]
    head.shape, head.anchors, head.strides = None, torch.empty(0), torch.empty(0)
    content = {
        "model": model,
        "train_args": args,
        "version": version("ultralytics"),
        "license": "AGPL-3.0 (https://ultralytics.com/license)",
    }
    buffer = io.BytesIO()
    torch.save(content, buffer)
    return buffer.getvalue()


def _keep_plots(trainer: Trainer, args: dict[str, Any]) -> None:
    paths.TRAINING_PLOTS.mkdir(parents=True, exist_ok=True)
    for picture in trainer.save_dir.glob("*.png"):
        shutil.copy(picture, paths.TRAINING_PLOTS)
    YAML.save(paths.TRAINING_PLOTS / "args.yaml", args)
    results = pd.read_csv(trainer.csv).drop(columns="time")
    write_atomic(paths.TRAINING_PLOTS / "results.csv", results.to_csv(index=False, lineterminator="\n"))
    curves = {
        "epoch": results.epoch,
        "train_loss": results.filter(like="train/").sum(axis=1),
        "valid_loss": results.filter(like="val/").sum(axis=1),
        "valid_map50": results["metrics/mAP50(B)"],
        "valid_map50_95": results["metrics/mAP50-95(B)"],
    }
    write_atomic(paths.CURVES, pd.DataFrame(curves).round(4).to_csv(index=False, lineterminator="\n"))


def train(dataset: Path, settings: Train) -> None:
    """Write the model, its training record and its plots."""
    described = read_yaml(dataset / "data.yaml")
    names = {int(index): name for index, name in described["names"].items()}
    channels = int(described["channels"])
    mirrored = augment.mirrored_classes(list(names.values()), settings.flip_pairs)
    training, valid = _images(dataset, "train"), _images(dataset, "valid")
    valid = [image for image, decides in zip(valid, layout.deciding([p.name for p in valid]), strict=True) if decides]

    device = yolo.choose_device(settings.device)
    torch.manual_seed(settings.seed)
    parents = lineage.whole_chain(settings.parent, pinned=bool(settings.parent))
    start = weights.starting_point(
        str(lineage.fetch_weights(parents[0])) if parents else settings.model, names, channels
    )
    if parents:
        settings = settings.model_copy(update={"epochs": settings.parent_epochs, "patience": 0})
    stride = max(32, int(start.model.stride.max()))
    sets = loader.Frames(training, stride, settings, mirrored), loader.Frames(valid, stride, None, mirrored)
    # A file that train.model names may be an earlier model too.
    if parents := parents or lineage.whole_chain(start.hash, pinned=False):
        frames = tables.read(paths.SPLIT, "frames")
        refuse_exposed(parents, frames, ("valid", "test"), TRAIN_AFRESH)
        if settings.parent:
            sets[0].emphasis = parent.emphasis(new := parent.new_frames(training, frames, parents[0]))
            log.info("A short retrain: %d training frames are new to the parent", new.sum())
    data_id = layout.training_data_id(dataset)
    packages = {name: version(name) for name in PACKAGES}
    run_id = digest(data_id, settings.model_dump(), start.hash, packages, fingerprint.of_definition(__name__, "train"))
    folder = paths.SCRATCH / "training" / run_id[:16]

    description = {"train": "train", "val": "valid", "names": names, "nc": len(names), "channels": channels}
    trainer = Trainer(start, *sets, description, settings, device, folder)
    precision = "bfloat16" if trainer.bf16 else "float32"
    log.info(
        "Training %s on %s in %s: %d frames at %dx%dx%d, %d to choose the epoch",
        *(start.name, device.type.upper(), precision, len(training), *sets[0].size_wh, channels, len(valid)),
    )
    trainer.train()

    args = vars(trainer.args) | {"close_mosaic": settings.close_mosaic, "save_dir": None, "name": None, "workers": 0}
    write_atomic(paths.MODEL, _checkpoint(trainer, args))
    _keep_plots(trainer, args)
    record = {
        "format": FORMAT,
        "model": hash_file(paths.MODEL),
        "data": data_id,
        "start": {"name": start.name, "hash": start.hash, "parent": bool(settings.parent)},
        "epochs": trainer.epoch + 1,
        "best_epoch": trainer.best_epoch,
        "resumed_at": trainer.resumed_at,
        "device": device.type,
        "precision": precision,
        "packages": packages,
    }
    write_json(paths.TRAINING_RECORD, record)
    shutil.rmtree(folder)
    log.info("Kept epoch %d as %s", trainer.best_epoch, paths.MODEL)
