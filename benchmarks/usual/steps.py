"""The stages of the usual way. Each imports only what it needs."""

import json
import random
import shutil
import sys
from pathlib import Path

RAW, LABELS, RESIZED, DATASET = (Path("data", name) for name in ("raw", "labels", "resized", "dataset"))
TWINS = Path("data/twins.json")


def convert():
    from globox import AnnotationSet

    for session in RAW.iterdir():
        (LABELS / session.name).mkdir(parents=True)
        AnnotationSet.from_pascal_voc(session).save_yolo_v5(LABELS / session.name, label_to_id={"disc": 0, "square": 1})


def resize():
    import cv2

    RESIZED.mkdir()
    for path in RAW.glob("*/*.jpg"):
        pixels = cv2.imread(path)
        scale = min(320 / pixels.shape[1], 240 / pixels.shape[0])
        small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        cv2.imwrite(RESIZED / f"{path.parent.name}+{path.name}", cv2.cvtColor(small, cv2.COLOR_BGR2GRAY))


def dedupe():
    from imagededup.methods import PHash

    # At its default of 10 bits it would drop most of a recording, and leave the split little to do.
    twins = PHash(verbose=False).find_duplicates_to_remove(image_dir=RESIZED, max_distance_threshold=0)
    TWINS.write_text(json.dumps(sorted(twins)))


def split():
    twins, rng = set(json.loads(TWINS.read_text())), random.Random(0)
    for side in ("train", "valid"):
        for kind in ("images", "labels"):
            (DATASET / side / kind).mkdir(parents=True)
    for image in sorted(RESIZED.iterdir()):
        if image.name not in twins:
            side, (session, stem) = DATASET / rng.choices(["train", "valid"], [8, 2])[0], image.stem.split("+")
            shutil.copyfile(image, side / "images" / image.name)
            shutil.copyfile(LABELS / session / f"{stem}.txt", side / "labels" / f"{image.stem}.txt")


if __name__ == "__main__":
    {"convert": convert, "resize": resize, "dedupe": dedupe, "split": split}[sys.argv[1]]()
