"""Something about the data that a person should know, with the files it concerns and what to do."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path

from botsight.files import read_json, write_json

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finding:
    code: str
    title: str
    remedy: str
    items: list[str]
    stops: bool = False

    def text(self, most: int | None = None) -> str:
        lines = [f"{self.title}{f' ({len(self.items)})' if self.items else ''}. {self.remedy}"]
        lines += [f"    {item}" for item in self.items[:most]]
        if most is not None and len(self.items) > most:
            lines.append(f"    and {len(self.items) - most} more")
        return "\n".join(lines)


def announce(findings: list[Finding]) -> None:
    for finding in findings:
        if not finding.stops:
            log.info("Note: %s", finding.text(most=3))


def write(path: Path, findings: list[Finding]) -> None:
    write_json(path, [asdict(finding) for finding in findings])


def read(path: Path) -> list[Finding]:
    return [Finding(**entry) for entry in read_json(path)]
