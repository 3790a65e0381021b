"""95% intervals with the session as the unit: frames of one recording succeed and fail together."""

from collections.abc import Sequence
from math import exp, log, sqrt

from scipy.special import stdtrit

Z = 1.959964


def _margin(without: Sequence[float]) -> float:
    """Student's t times the jackknife standard error, from a score recomputed without each session in turn."""
    count = len(without)
    mean = sum(without) / count
    return float(stdtrit(count - 1, 0.975)) * sqrt((count - 1) / count * sum((each - mean) ** 2 for each in without))


def _wilson(share: float, trials: int) -> tuple[float, float]:
    centre, scale = share + Z**2 / (2 * trials), 1 + Z**2 / trials
    spread = Z * sqrt(share * (1 - share) / trials + Z**2 / (4 * trials**2))
    return max(0, (centre - spread) / scale), min(1, (centre + spread) / scale)


def of_share(value: float, without: Sequence[float], trials: int) -> tuple[float, float] | None:
    """A t interval on the logit. Where sessions agree by chance, it is still as wide as for independent trials."""
    if len(without) < 2 or not trials:
        return None
    low, high = _wilson(value, trials)
    if 0 < value < 1:
        logit, margin = log(value / (1 - value)), min(30, _margin(without) / (value * (1 - value)))
        low, high = min(low, 1 / (1 + exp(margin - logit))), max(high, 1 / (1 + exp(-margin - logit)))
    return low, high


def of_rate(value: float, without: Sequence[float], frames: int) -> tuple[float, float] | None:
    """The same for a count per 100 frames: on the log, and as wide as for independent events."""
    if len(without) < 2:
        return None
    events = value * frames / 100
    low, high = ((events + Z**2 / 2 + side * Z * sqrt(events + Z**2 / 4)) * 100 / frames for side in (-1, 1))
    if value > 0:
        margin = min(10, _margin(without) / value)
        low, high = min(low, value * exp(-margin)), max(high, value * exp(margin))
    return max(0, low), high


def of_difference(difference: float, old: Sequence[float], new: Sequence[float]) -> tuple[float, float] | None:
    """Paired by session. It excludes zero exactly when a paired t test rejects at 5%."""
    if len(old) != len(new) or len(old) < 2:
        return None
    margin = _margin([after - before for before, after in zip(old, new, strict=True)])
    return difference - margin, difference + margin
