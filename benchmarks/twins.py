"""Planted twins and planted objects: botsight beside imagededup and CleanVision at their defaults.

pip install imagededup cleanvision
python benchmarks/twins.py DATA     # DATA holds fish/fish.mp4 and drone/*/*.pgm
"""

import contextlib
import io
import logging
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from harness import run, workspace

ORIGINALS = 150
TWINS = ("jpeg", "rescaled", "noise")
OBJECTS = ("labelled", "unlabelled")
CONTRAST = 40


def fish(data):
    video = cv2.VideoCapture(str(data / "fish/fish.mp4"))
    frames = []
    while (frame := video.read()[1]) is not None:
        frames.append(cv2.resize(frame, (640, 360), interpolation=cv2.INTER_AREA))
    return frames


def drone(data):
    return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(data.glob("drone/*/*.pgm"))]


def sample(_):
    with workspace("ball"):
        run("botsight", "sample", "--failures")
        return [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(Path("data/raw").glob("*/*/images/*"))]


def altered(pixels, how, rng):
    if how == "jpeg":
        encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 96))])[1]
        return cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)
    if how == "rescaled":
        scale = 2 ** rng.uniform(-1, 1)
        return cv2.resize(
            pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        )
    return (pixels + rng.normal(0, rng.uniform(2, 8), pixels.shape)).clip(0, 255).astype(np.uint8)


def with_object(pixels, rng):
    """A flat square, half the time of 8 px and else up to 24, at 40 gray levels from the mean around it."""
    side = 8 if rng.random() < 0.5 else int(rng.integers(9, 25))
    height, width = pixels.shape[:2]
    x, y = rng.integers([width - side, height - side])
    around = pixels[max(y - 2, 0) : y + side + 2, max(x - 2, 0) : x + side + 2].mean((0, 1))
    marked = pixels.copy()
    marked[y : y + side, x : x + side] = np.clip(around + (CONTRAST if around.mean() < 128 else -CONTRAST), 0, 255)
    row = f"0 {(x + side / 2) / width} {(y + side / 2) / height} {side / width} {side / height}"
    return altered(marked, rng.choice(["jpeg", "noise"]), rng), row


def plant(frames, rng):
    """Each kind in a session of its own and in shuffled order, so that only the index can bring a pair together."""
    chosen = [frames[index] for index in np.linspace(0, len(frames) - 1, ORIGINALS).astype(int)]
    for kind in ("original", *TWINS, *OBJECTS):
        folder = Path("data/raw/robot", kind if kind != "original" else "_original")
        folder.mkdir()
        for place, number in enumerate(rng.permutation(ORIGINALS)):
            pixels, row = with_object(chosen[number], rng) if kind in OBJECTS else (chosen[number], "")
            cv2.imwrite(
                str(folder / f"{place}-{kind}-{number}.png"), altered(pixels, kind, rng) if kind in TWINS else pixels
            )
            (folder / f"{place}-{kind}-{number}.txt").write_text(row if kind == "labelled" else "")


def by_botsight():
    run("dvc", "repro", "dedupe")
    frames = pd.read_parquet("data/interim/dedupe/frames.parquet")
    dropped = frames[frames.twin_of != ""]
    return {(Path(path).name, Path(twin).name) for path, twin in zip(dropped.path, dropped.twin_of, strict=True)}


def by_imagededup():
    from imagededup.methods import PHash

    found = PHash(verbose=False).find_duplicates("data/raw/robot", recursive=True)
    return {(Path(name).name, Path(other).name) for name, others in found.items() for other in others}


def by_cleanvision():
    from cleanvision import Imagelab

    lab = Imagelab("data/raw/robot")
    lab.find_issues({"near_duplicates": {}, "exact_duplicates": {}}, verbose=False)
    sets = [*lab.info["near_duplicates"]["sets"], *lab.info["exact_duplicates"]["sets"]]
    return {(Path(a).name, Path(b).name) for members in sets for a in members for b in members if a != b}


def shares(pairs):
    """By kind, the share of planted frames that were called a duplicate. For a twin, only of a plain frame counts."""
    kind = lambda name: name.split("-")[1]  # noqa: E731
    flagged = {a for a, b in pairs if kind(b) not in OBJECTS or kind(a) in OBJECTS}
    return {name: 100 * sum(kind(each) == name for each in flagged) / ORIGINALS for name in (*TWINS, *OBJECTS)}


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    rows = {}
    for source in (fish, drone, sample):
        frames = source(Path(sys.argv[1]).absolute())
        with workspace("thing", "--camera", "{1}x{0}".format(*frames[0].shape)):
            plant(frames, np.random.default_rng(0))
            for tool in (by_botsight, by_imagededup, by_cleanvision):
                with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
                    rows[source.__name__, tool.__name__[3:]] = shares(tool())
    print("Per cent called a duplicate. Twins should be; frames with an object should not.")
    print(pd.DataFrame(rows).T.round(1).to_string())
