"""Scores with their two intervals, each named for the question that it answers."""

from collections.abc import Iterable

from botsight.evaluation.metrics import Metrics
from botsight.records.scorecard import Score

HERE = "95% on these recordings"
ANYWHERE = "95% in new places"


def ranges(scores: dict[str, Score], metrics: Metrics) -> dict[str, dict[str, str]]:
    """For each kind of interval that any of the scores has, its heading and its text by score."""
    found = {
        HERE: {name: metrics[name].span(score.block_interval) for name, score in scores.items()},
        ANYWHERE: {name: metrics[name].span(score.interval) for name, score in scores.items()},
    }
    return {heading: own for heading, own in found.items() if any(own.values())}


def lines(scores: dict[str, Score], metrics: Metrics) -> list[str]:
    """A table for the terminal."""
    width = max([8, *(len(metrics[name].text(score.value)) + 1 for name, score in scores.items())])

    def line(title: str, value: str, spans: Iterable[str]) -> str:
        return f"  {title:<28} {value:<{width}} {' '.join(f'{each:<25}' for each in spans)}".rstrip()

    columns = ranges(scores, metrics)
    rows = [
        line(metrics[name].title, metrics[name].text(score.value), (own[name] for own in columns.values()))
        for name, score in scores.items()
    ]
    return [line("", "", columns), *rows] if columns else rows
