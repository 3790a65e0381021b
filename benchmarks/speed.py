"""botsight beside the usual way, in one run. Prints the rows of the table in docs/speed.md.

    pip install globox imagededup
    python benchmarks/speed.py DATA [PART ...]     # DATA holds cards/, soccer/, fish/ and formats/heic/

Without a part, all run. On two cores that takes about a day, nearly all of it in the last three.
"""

import os
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import real_data
import speed_data
import speed_scoring
import speed_training
from harness import run


def start_up(_data):
    print(f"| `botsight --help` | {min(run('botsight', '--help') for _ in range(5)):.2f} s | | | |")


PARTS = {
    "help": start_up,
    "photos": speed_data.photos,
    "frames": speed_data.frames,
    "scale": speed_data.scale,
    "scoring": speed_scoring.scoring,
    "training": speed_training.throughput,
    "cards": partial(speed_training.race, real_data.cards, ()),
    "soccer-small": partial(speed_training.race, real_data.soccer, ("--camera", "146x192")),
    "soccer": partial(speed_training.race, real_data.soccer, ()),
}

if __name__ == "__main__":
    print("| Work | botsight | The usual way | Ratio | Notes |\n|---|---|---|---|---|")
    for part in sys.argv[2:] or PARTS:
        with TemporaryDirectory() as state:
            # DVC remembers the hashes of files here, across workspaces.
            os.environ |= {"DVC_SITE_CACHE_DIR": state, "DVC_NO_ANALYTICS": "1"}
            PARTS[part](Path(sys.argv[1]).absolute())
