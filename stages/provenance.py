"""Record in git which frames, settings and code made the model."""

from botsight import paths, provenance, stage, tables
from botsight.camera import Camera
from botsight.evaluation import scorecard


def main() -> None:
    frames, boxes = tables.read(paths.SPLIT, "frames"), tables.read(paths.ADAPTED, "boxes")
    provenance.record(frames, boxes, Camera.read(paths.ADAPTED), scorecard.read(paths.VALID_SCORES))


if __name__ == "__main__":
    stage.run("provenance", main)
