"""Fit frames and boxes to the robot's camera."""

from botsight import paths, settings, stage, tables
from botsight.data.adapt import adapt, choose_camera


def main() -> None:
    frames, boxes = tables.read(paths.CONVERTED, "frames"), tables.read(paths.CONVERTED, "boxes")
    camera = choose_camera(paths.RAW, frames, settings.load(settings.Adapt))
    adapt(paths.RAW, frames, boxes, camera, paths.ADAPTED)


if __name__ == "__main__":
    stage.run("adapt", main)
