import json
import os
import random

import pytest
from scenes import put, session

from botsight import sealing
from botsight.errors import BotsightError
from botsight.evaluation.evaluate import verified_seal
from botsight.evaluation.truth import Truth


def seal(reason=None, set_aside=False):
    sealing.seal_test_set(reason, set_aside=set_aside)


def flip_a_byte(path, rng):
    before, data = path.stat(), bytearray(path.read_bytes())
    data[rng.randrange(len(data))] ^= 1
    with path.open("r+b") as file:
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("seed", range(3))
def test_every_change_to_the_test_set_breaks_the_seal_and_no_other_does(ws, seed):
    rng, reasons = random.Random(seed), ["first seal"]
    session("test/t", 8, 1)
    seal()
    for step in range(25):
        victim = rng.choice(sorted((ws / "data/raw/test").glob("t/[!.]*")))
        change, name = rng.choice(["changed", "added", "removed", "none"]), f"test/t/{victim.name}"
        if change == "changed":
            flip_a_byte(victim, rng)
        elif change == "added":
            put(name := f"test/t/new{step}.png", victim.read_bytes())
        elif change == "removed":
            victim.unlink()
        else:
            session(f"failures/b{step}", 1, 1)
            put("test/t/.DS_Store", str(step))
            victim.touch()
        if change != "none":
            for refuse in (sealing.check_seal, seal):
                with pytest.raises(BotsightError, match=f"{change}: {name}"):
                    refuse()
            reasons.append(f"step {step}")
            seal(reasons[-1])
        sealing.check_seal()
    assert [each["reason"] for each in json.loads((ws / "data/test.seal").read_text())["history"]] == reasons


def test_an_unsealed_test_set_is_not_scored(ws):
    session("test/t", 2, 1)
    ws.stages()
    with pytest.raises(BotsightError, match="not sealed yet"):
        verified_seal(Truth.read(ws / "data/interim/test"))


def test_tables_made_from_other_bytes_are_not_scored(ws):
    session("test/t", 2, 1)
    seal()
    label = ws / "data/raw/test/t/f0.txt"
    sealed = label.read_bytes()
    label.write_text("")
    ws.stages()
    label.write_bytes(sealed)
    with pytest.raises(BotsightError, match=r"changed: test/t/f0\.txt"):
        verified_seal(Truth.read(ws / "data/interim/test"))


def test_a_seal_edited_by_hand_is_refused(ws):
    session("test/t", 2, 1)
    seal()
    content = json.loads((ws / "data/test.seal").read_text())
    del content["files"]["test/t/f0.png"]
    (ws / "data/test.seal").write_text(json.dumps(content))
    with pytest.raises(BotsightError, match="edited by hand"):
        sealing.check_seal()


@pytest.mark.parametrize(("sessions", "length"), [(10, 10), (1, 150)])
def test_robot_frames_are_set_aside_in_place(ws, sessions, length):
    for number in range(sessions):
        session(f"robot/s{number}", length, number)
    ws.set(split={"ratio": "60/20/20"})
    before = ws.stages()
    seal(set_aside=True)
    after = ws.stages()
    test = [path for path, row in after.items() if row["split"] == "test"]
    assert after.keys() == before.keys()
    assert len(test) == pytest.approx(0.2 * sessions * length, rel=0.35)
    assert all(before[path]["split"] != "valid" for path in test)
    line = "".join(row["split"][:2] for row in after.values())
    assert sessions > 1 or ("trte" not in line and "tetr" not in line)
    assert verified_seal(Truth.read(ws / "data/interim/test"))
    put(test[0].replace(".png", ".txt"), "")
    with pytest.raises(BotsightError, match="changed: robot/"):
        sealing.check_seal()
    seal("a label was wrong")
    assert [path for path, row in ws.stages().items() if row["split"] == "test"] == test
