"""Write the model for the robot, as ONNX with its preprocessing, and check it on valid."""

from botsight import paths, settings, stage
from botsight.deploy.export import export
from botsight.evaluation import scorecard
from botsight.evaluation.truth import Truth
from botsight.tasks import choice


def main() -> None:
    nms_iou = settings.load(settings.Calibrate).nms_iou
    export(
        choice.current(),
        Truth.read(paths.VALID_TRUTH),
        scorecard.read(paths.VALID_SCORES),
        nms_iou,
        settings.load(settings.Export),
    )


if __name__ == "__main__":
    stage.run("export", main)
