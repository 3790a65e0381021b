"""Ultralytics' trainer, fed at the camera's shape, on every core, and with checkpoints that survive a kill."""

import copy
import logging
import time
from pathlib import Path
from typing import Any

from botsight import devices, yolo  # noqa: F401

# isort: split
import torch
from tqdm import tqdm
from ultralytics.models.yolo.detect import DetectionTrainer, DetectionValidator

from botsight.parallel import cores
from botsight.settings import Train
from botsight.training import loader
from botsight.training.job import Start, keep_state, kept_state
from botsight.training.ranks import RANK, RANKS

log = logging.getLogger(__name__)


class FullPrecisionLoss:
    """bfloat16 holds 8 bits, too few for box coordinates, so only the network runs in it."""

    def __init__(self, criterion: Any) -> None:
        self.criterion = criterion

    def __call__(self, predictions: Any, batch: dict[str, Any]) -> Any:
        with torch.autocast(batch["img"].device.type, enabled=False):
            return self.criterion(self._widen(predictions), batch)

    def _widen(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._widen(each) for key, each in value.items()}
        # Of the feature maps, the loss only reads the size and the type.
        return [features[:, :1].detach().float() for features in value] if isinstance(value, list) else value.float()

    def update(self) -> None:
        if hasattr(self.criterion, "update"):
            self.criterion.update()


class Validator(DetectionValidator):  # type: ignore[misc]
    """Its sample pictures are left out: drawing them fetches a font."""

    def preprocess(self, batch: dict[str, Any]) -> dict[str, Any]:
        batch = super().preprocess(batch)
        return {**batch, "img": devices.channels_last(batch["img"])}

    def plot_val_samples(self, *_: object) -> None:
        pass

    def plot_predictions(self, *_: object) -> None:
        pass


class Trainer(DetectionTrainer):  # type: ignore[misc]
    def __init__(
        self,
        start: Start,
        train: loader.Frames,
        valid: loader.Frames,
        description: dict[str, Any],
        settings: Train,
        device: torch.device,
        folder: Path,
    ) -> None:
        self.frames, self.description = {"train": train, "val": valid}, description
        self.folder, self.network = folder, start.model
        self.bf16 = devices.has_bf16(device)
        self.best_state: dict[str, torch.Tensor] = {}
        self.best_epoch = 0
        # Valid seldom shows what a short retrain is for, and would choose the epoch that has learnt it least.
        self.keeps_last = bool(settings.parent)
        self.resumed_at: list[int] = []
        own = {
            "model",
            "device",
            "lr0",
            "flip_pairs",
            "close_mosaic",
            "parent",
            "parent_epochs",
            "sources",
            "pooling",
            "activation",
            "linear_layers",
        }
        super().__init__(
            overrides={
                **settings.model_dump(exclude=own),
                "model": start.name,
                "data": "data/dataset/data.yaml",
                "device": settings.device
                if RANKS > 1
                else str(device.index or 0)
                if device.type == "cuda"
                else device.type,
                "imgsz": max(train.size_wh),
                "lr0": start.rate(settings),
                "freeze": list(start.frozen) or None,
                # A step for every batch. The default gives a 300-frame set five steps an epoch.
                "nbs": settings.batch,
                "momentum": 0.9,
                "warmup_bias_lr": 0.0,
                "cos_lr": True,
                # The loader closes the mosaic itself.
                "close_mosaic": 0,
                # Ultralytics' own mixed precision downloads a model to check itself.
                "amp": False,
                "plots": False,
                "workers": min(cores(), 8),
                "save_dir": str(folder),
            }
        )
        torch.set_num_threads(cores())
        self.model = start.model
        norms = (layer for layer in start.model.modules() if isinstance(layer, torch.nn.BatchNorm2d))
        self.new_norms = [layer for layer in norms if int(layer.num_batches_tracked or 0) < 10]
        if device.type == "cpu":
            self.model.to(memory_format=torch.channels_last)
        self.add_callback("on_train_epoch_start", Trainer._begin_epoch)
        self.add_callback("on_train_batch_end", lambda _: self.progress.update())

    def get_dataset(self) -> dict[str, Any]:
        return self.description

    def get_dataloader(self, dataset_path: str, batch_size: int, rank: int, mode: str) -> Any:
        return loader.batches(self.frames[mode], batch_size, self.args.workers)

    def get_validator(self) -> Validator:
        return Validator(self.test_loader, save_dir=self.save_dir, args=copy.copy(self.args))

    def build_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        optimizer = super().build_optimizer(*args, **kwargs)
        if self.device.type == "cpu":
            # One pass over the weights instead of eight.
            for group in optimizer.param_groups:
                group["fused"] = True
        return optimizer

    def preprocess_batch(self, batch: dict[str, Any]) -> dict[str, Any]:
        # At Ultralytics' own 0.03, a new layer's statistics lag so far that a run of 100 steps finds nothing.
        for layer in self.new_norms:
            layer.momentum = max(0.03, 10 / (self.ema.updates + 10))
        batch = {**super().preprocess_batch(batch)}
        batch["img"] = devices.channels_last(batch["img"])
        if self.bf16:
            # The caller's autocast block, which refuses bfloat16 on a CPU, undoes both when it ends.
            torch.set_autocast_dtype(self.device.type, torch.bfloat16)
            torch.set_autocast_enabled(self.device.type, True)
        return batch

    def validate(self) -> Any:
        """Between epochs the body runs in bfloat16 too. The head, which works out coordinates, does not."""

        def narrow(*_: object) -> None:
            torch.set_autocast_dtype(self.device.type, torch.bfloat16)
            torch.set_autocast_enabled(self.device.type, self.bf16)

        def widen(_: object, inputs: tuple[list[torch.Tensor]]) -> tuple[list[torch.Tensor]]:
            torch.set_autocast_enabled(self.device.type, False)
            return ([features.float() for features in inputs[0]],)

        with self.ema.ema.register_forward_pre_hook(narrow), self.ema.ema.model[-1].register_forward_pre_hook(widen):
            return super().validate()

    def _begin_epoch(self) -> None:
        self.train_loader.sampler.set_epoch(self.epoch)
        self.epoch_began = time.monotonic()
        self.progress = tqdm(
            desc=f"Epoch {self.epoch + 1}", total=len(self.train_loader), delay=20, mininterval=5, disable=bool(RANK)
        )

    def save_model(self) -> bool:
        self.progress.close()
        if self.keeps_last or self.fitness == self.best_fitness:
            self.best_state, self.best_epoch = copy.deepcopy(self.ema.ema.state_dict()), self.epoch + 1
        state = {
            "epoch": self.epoch,
            "model": self.network.state_dict(),
            "ema": self.ema.ema.state_dict(),
            "updates": self.ema.updates,
            "optimizer": self.optimizer.state_dict(),
            "best": (self.best_state, self.best_epoch, float(self.best_fitness)),
            "stopper": (float(self.stopper.best_fitness), self.stopper.best_epoch),
            "curves": self.csv.read_text(),
            "resumed_at": self.resumed_at,
        }
        if not self.stop:
            keep_state(self.folder, state)
        left = (time.monotonic() - self.epoch_began) * (self.epochs - self.epoch - 1)
        log.info(
            "Epoch %d/%d  loss %.3f  valid mAP50 %.3f  mAP50-95 %.3f  %d:%02d left",
            *(self.epoch + 1, self.epochs, sum(map(float, self.tloss.values()))),
            *(self.metrics["metrics/mAP50(B)"], self.metrics["metrics/mAP50-95(B)"], *divmod(round(left), 60)),
        )
        return True

    def resume_training(self, _: object) -> None:
        """Go on from the last whole epoch. The folder is named after the data and settings, so these match."""
        self.network.criterion = FullPrecisionLoss(self.network.init_criterion())
        if not (state := kept_state(self.folder, self.device)):
            return
        self.network.load_state_dict(state["model"])
        self.ema.ema.load_state_dict(state["ema"])
        self.ema.updates = state["updates"]
        self.optimizer.load_state_dict(state["optimizer"])
        self.best_state, self.best_epoch, self.best_fitness = state["best"]
        self.stopper.best_fitness, self.stopper.best_epoch = state["stopper"]
        self.csv.write_text(state["curves"])
        self.start_epoch = state["epoch"] + 1
        self.resumed_at = [*state["resumed_at"], self.start_epoch + 1]
        for _epoch in range(self.start_epoch):
            self.network.criterion.update()
        log.info("Resuming at epoch %d", self.start_epoch + 1)

    def final_eval(self) -> None:
        """Put the best epoch's weights back, and draw its curves and confusion matrix."""
        with torch.inference_mode():
            self.ema.ema.load_state_dict(self.best_state or self.ema.ema.state_dict())
            for tensor in self.ema.ema.state_dict().values() if RANKS > 1 else ():
                torch.distributed.broadcast(tensor, 0)
        self.validator.args.plots, self.stopper.possible_stop = True, True
        self.validator(self)
        if not RANK:
            self.plot_metrics()
