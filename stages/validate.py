"""Check labels, class IDs and the data set as a whole. Stops the run with every fault listed."""

from botsight import paths, settings, stage, tables
from botsight.camera import Camera
from botsight.data import findings
from botsight.data.validate import stop_on_faults, validate
from botsight.tasks import choice


def main() -> None:
    inputs = {
        "frames": tables.read(paths.DEDUPED, "frames"),
        "links": tables.read(paths.DEDUPED, "links"),
        "boxes": tables.read(paths.ADAPTED, "boxes"),
        "strays": tables.read(paths.CONVERTED, "strays"),
    }
    classes = settings.load(settings.Convert).classes
    task = choice.current()
    found = validate(
        paths.RAW, inputs, Camera.read(paths.ADAPTED), classes, settings.load(settings.Validate), task.SKIPPED_RULES
    )
    stop_on_faults(found)
    findings.announce(found)
    findings.write(paths.DATA_FINDINGS, found)


if __name__ == "__main__":
    stage.run("validate", main)
