"""Write reports/report.html and reports/report.md."""

from botsight import settings, stage
from botsight.reporting.report import report
from botsight.tasks import choice


def main() -> None:
    report(choice.current(), settings.load(settings.Report))


if __name__ == "__main__":
    stage.run("report", main)
