"""Score valid, and choose the confidence threshold there."""

from botsight import paths, settings, stage
from botsight.evaluation.calibrate import calibrate
from botsight.evaluation.truth import Truth
from botsight.tasks import choice


def main() -> None:
    calibrate(choice.current(), Truth.read(paths.VALID_TRUTH), settings.load(settings.Calibrate))


if __name__ == "__main__":
    stage.run("calibrate", main)
