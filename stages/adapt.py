"""Fit frames and boxes to the robot's camera."""

from botsight import paths, settings, stage, tables
from botsight.data.adapt import adapt


def main() -> None:
    frames, boxes = tables.read(paths.CONVERTED, "frames"), tables.read(paths.CONVERTED, "boxes")
    adapt(paths.RAW, frames, boxes, settings.load(settings.Adapt), paths.ADAPTED)


if __name__ == "__main__":
    stage.run("adapt", main)
