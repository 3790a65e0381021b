"""Stages pass folders of Parquet tables. `docs/architecture.md` lists their columns."""

from pathlib import Path

import pandas as pd

from botsight.files import write_atomic

XYXY = ["x1", "y1", "x2", "y2"]


def read(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(folder / f"{name}.parquet")


def encode(table: pd.DataFrame) -> bytes:
    return bytes(table.to_parquet(index=False))


def write(folder: Path, **tables: pd.DataFrame) -> None:
    for name, table in tables.items():
        write_atomic(folder / f"{name}.parquet", encode(table))


def build(rows: object, columns: dict[str, str]) -> pd.DataFrame:
    """A table whose column types do not depend on whether it has rows."""
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)
