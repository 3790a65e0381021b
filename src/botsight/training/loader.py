"""Batches for Ultralytics' trainer. Its own loader pads to squares, writes into the data set and skips bad rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, Sampler

from botsight.camera import channels_first, input_size, pad, read_frame
from botsight.geometry import Array, from_centres, to_centres
from botsight.settings import Train
from botsight.training import augment
from botsight.training.job import epoch_order, label_rows
from botsight.training.ranks import RANK, RANKS

PAIRED = 0.85

# The epoch, the frame, and how often that frame has been shown in this epoch.
Turn = tuple[int, int, int]


class Frames(Dataset[dict[str, Any]]):
    """Augmentation is drawn from the turn and the seed, so workers change nothing."""

    def __init__(self, images: list[Path], stride: int, settings: Train | None, mirrored: Array) -> None:
        self.images, self.settings, self.mirrored = images, settings, mirrored
        height, width = read_frame(images[0].read_bytes()).shape[:2]
        self.frame_wh = width, height
        self.size_wh = input_size(self.frame_wh, stride)
        self.emphasis: Array | None = None
        self.rows = list(map(label_rows, images))
        # The trainer looks here for the most boxes in a frame.
        self.labels = [{"cls": rows[:, :1], "bboxes": rows[:, 1:]} for rows in self.rows]

    def __len__(self) -> int:
        return len(self.images)

    def _sample(self, index: int) -> augment.Sample:
        rows = self.rows[index]
        xyxy = from_centres(rows[:, 1:]) * np.tile(self.frame_wh, 2)
        return read_frame(self.images[index].read_bytes()), np.column_stack([rows[:, 0], xyxy])

    def _augmented(self, turn: Turn, settings: Train) -> augment.Sample:
        epoch, index, _ = turn
        rng = np.random.default_rng([settings.seed, *turn])
        sample = self._sample(index)
        if epoch < settings.epochs - settings.close_mosaic and rng.random() < settings.mosaic:
            others = [self._sample(other) for other in rng.integers(len(self), size=3)]
            sample = augment.mosaic([[sample, *others][place] for place in rng.permutation(4)])
        elif rng.random() < PAIRED and (own := augment.upright_photo(sample)):
            # A second photo in place of the bars nearly doubles what a step sees, at no cost.
            partners = (augment.upright_photo(self._sample(other)) for other in rng.integers(len(self), size=4))
            if partner := next(filter(None, partners), None):
                sample = augment.side_by_side(*((own, partner) if rng.random() < 0.5 else (partner, own)))
        if rng.random() < settings.fliplr:
            sample = augment.mirror(sample, self.mirrored)
        pixels, labels = augment.warp(sample, self.size_wh, settings, rng)
        return augment.relight(pixels, settings, rng), labels

    def __getitem__(self, turn: Turn) -> dict[str, Any]:
        index = turn[1]
        if self.settings:
            pixels, labels = self._augmented(turn, self.settings)
        else:
            pixels, labels = self._sample(index)
            pixels = pad(pixels, self.size_wh)
            labels[:, 1:] += np.tile(np.subtract(self.size_wh, self.frame_wh) // 2, 2)
        return {
            "img": channels_first(pixels),
            "cls": labels[:, :1],
            "bboxes": to_centres(labels[:, 1:]) / np.tile(self.size_wh, 2),
            "im_file": self.images[index].name,
        }


def collate(samples: list[dict[str, Any]]) -> dict[str, Any]:
    images = torch.from_numpy(np.stack([sample["img"] for sample in samples]))
    counts = [len(sample["cls"]) for sample in samples]
    return {
        "img": images,
        **{key: torch.from_numpy(np.vstack([sample[key] for sample in samples])).float() for key in ("cls", "bboxes")},
        "batch_idx": torch.from_numpy(np.repeat(np.arange(len(samples)), counts)).float(),
        "im_file": [sample["im_file"] for sample in samples],
        "ori_shape": [tuple(images.shape[2:])] * len(samples),
        "ratio_pad": [((1.0, 1.0), (0, 0))] * len(samples),
    }


class Epochs(Sampler[Turn]):
    """Every frame once an epoch, or as often as its `emphasis` says; shuffled where there is a seed."""

    def __init__(self, count: int, seed: int | None, emphasis: Array | None) -> None:
        self.count, self.seed, self.emphasis, self.epoch = count, seed, emphasis, 0

    def __len__(self) -> int:
        return len(range(RANK, self.count, RANKS)) if self.seed is None else self.count // RANKS

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[Turn]:
        rng = np.random.default_rng([self.seed or 0, self.epoch])
        order = epoch_order(self.count, self.emphasis, rng)
        showings = np.arange(self.count) - np.searchsorted(order, order)
        turns = [(self.epoch, index, showing) for index, showing in zip(order.tolist(), showings.tolist(), strict=True)]
        if self.seed is not None:
            turns = [turns[place] for place in rng.permutation(self.count)]
        # Each GPU takes its share. In training they all take as many steps.
        return iter(turns[RANK::RANKS][: len(self)])


def batches(frames: Frames, size: int, workers: int) -> DataLoader[dict[str, Any]]:
    return DataLoader(
        frames,
        batch_size=size,
        sampler=Epochs(len(frames), frames.settings.seed if frames.settings else None, frames.emphasis),
        collate_fn=collate,
        num_workers=workers,
        persistent_workers=workers > 0,
        # A last batch of one or two frames would jolt the batch norm statistics.
        drop_last=frames.settings is not None and len(frames) > size * RANKS,
    )
