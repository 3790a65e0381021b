"""Check the seal, and score the test set."""

from botsight import paths, settings, stage
from botsight.evaluation import scorecard
from botsight.evaluation.evaluate import evaluate
from botsight.evaluation.truth import Truth
from botsight.tasks import choice


def main() -> None:
    threshold = scorecard.read(paths.VALID_SCORES).threshold
    evaluate(choice.current(), Truth.read(paths.TEST_TRUTH), threshold, settings.load(settings.Calibrate).nms_iou)


if __name__ == "__main__":
    stage.run("evaluate", main)
