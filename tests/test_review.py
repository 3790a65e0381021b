"""Compare, the gate and audit, against a real history of three models, from a fresh clone."""

import hashlib
import json
import shutil

import pytest
import scenes
from conftest import Workspace, shared

from botsight.reporting import markdown


@shared
def history(trained, tmp_path_factory):
    """`first` is good. `weak` is barely trained. `main` has new data, and a seal with one more session."""
    folder = tmp_path_factory.mktemp("history")
    ws = trained.copy(folder / "origin")
    ws.run("git", "tag", "start", "HEAD~")
    ws.run("dvc", "remote", "add", "-d", "store", str(folder / "store"))
    ws.run("dvc", "push")
    ws.commit("Add a remote")
    ws.run("git", "tag", "first")
    shutil.copy(ws / "models/best.pt", folder / "from the robot.pt")

    ws.set(train={"lr0": 0.00001})
    scenes.session("failures/monday", 4, 70, ws.root)
    scenes.put("phone/desk/empty.txt", "0 0.5 0.5 0.2 0.2", ws.root)
    (ws / "data/raw/robot/run0/f3 again.png").unlink()
    ws.quickly()
    ws.commit("A weak model")
    ws.run("git", "tag", "weak")

    ws.set(train={"lr0": 0.01})
    scenes.session("test/trial6", 6, 71, ws.root)
    ws.run("botsight", "seal", "--reason", "one more session")
    ws.quickly()
    ws.commit("A third model")
    return ws


@pytest.fixture
def clone(history, tmp_path):
    history.run("git", "clone", "-q", ".", str(tmp_path / "clone"))
    return Workspace(tmp_path / "clone")


def test_a_regression_is_found_and_explained(clone):
    clone.run("git", "checkout", "-q", "weak")
    review = clone.json("compare", "first")
    assert review["verdict"] == "worse"
    assert [failure.split(".")[0] for failure in review["failures"]] == ["Regression"]
    assert review["data"]["sessions"] == [
        {"session": "failures/monday", "added": 4, "removed": 0, "relabelled": 0},
        {"session": "phone/desk", "added": 0, "removed": 0, "relabelled": 1},
        {"session": "robot/run0", "added": 0, "removed": 1, "relabelled": 0},
    ]
    assert {each["name"]: each["new"] - each["old"] for each in review["data"]["boxes"]} == {"disc": 5, "square": 4}
    assert review["settings"] == [{"name": "train.lr0", "old": "0.01", "new": "1e-05"}]
    assert (review["fixed"], review["seal_uses"]) == ([], 2)
    assert len(review["broken"]) > 20
    text = clone.run("botsight", "compare", "first", "--gate", ok=False)
    assert text.startswith("## Verdict: worse")
    assert "does not measure seed noise" in text
    assert clone.run("git", "status", "--porcelain", "--ignored") == ""

    clone.run("git", "checkout", "-q", "first")
    assert clone.json("compare", "weak", "--gate")["verdict"] == "better"


def test_the_gate_passes_a_first_or_equal_model_but_no_unreadable_base(clone):
    assert clone.json("compare", "start", "--gate")["verdict"] == "first model"
    assert clone.json("compare", "HEAD", "--gate")["verdict"] == "not distinguishable"
    assert "no revision 'nowhere'" in clone.run("botsight", "compare", "nowhere", "--gate", ok=False)


@pytest.mark.parametrize(
    ("file", "old", "new", "failure"),
    [
        ("params.yaml", "floors: {}", "floors: {map50_95: 0.999}", "Floor missed. mAP50-95"),
        ("params.yaml", "epochs: 6", "epochs: 7", "train: train in params.yaml changed"),
        ("stages/fingerprints.yaml", "dedupe: v", "dedupe: w", "dedupe: dedupe in stages/fingerprints.yaml changed"),
        ("stages/split.py", "Deal", "deal", "split: stages/split.py changed"),
        ("data/raw/robot.dvc", "md5: ", "md5: 0", "ingest: data/raw/robot changed"),
        ("reports/scores/test.json", '"notes": [', '"notes": ["x"', "evaluate: reports/scores/test.json changed"),
        ("data/test.seal", "trial6/f0", "trial6/f9", "Broken seal"),
    ],
)
def test_the_gate_refuses(clone, file, old, new, failure):
    assert old in (clone / file).read_text()
    (clone / file).write_text((clone / file).read_text().replace(old, new, 1))
    assert failure in clone.run("botsight", "compare", "HEAD", "--gate", ok=False)


def test_across_seals_there_is_no_difference_until_the_old_model_is_rescored(history, tmp_path):
    ws = history.copy(tmp_path / "ws")
    review = ws.json("compare", "weak")
    assert (review["verdict"], review["test"]) == ("not comparable", [])
    assert "`botsight rescore weak`" in ws.run("botsight", "compare", "weak")
    ws.run("botsight", "rescore", "weak")
    review = ws.json("compare", "weak", "--gate")
    assert (review["verdict"], review["seal_uses"]) == ("better", 2)
    scenes.put("test/trial6/f0.txt", "", ws.root)
    assert "changed: test/trial6/f0.txt" in ws.run("botsight", "compare", "weak", "--gate", ok=False)


def test_audit_traces_a_weights_file(clone, history, trained):
    weights = history.root.parent / "from the robot.pt"
    audit = clone.json("audit", str(weights), "--remote")
    assert audit["commit"]["hash"] == trained.first_commit
    assert audit["settings"]["train"]["epochs"] == "6"
    assert audit["seal"] == json.loads((trained / "data/test.seal").read_text())["history"][0]["id"]
    assert audit["scores"]["test"]["recall"]["value"] > 0.8
    assert {frame["path"]: frame["split"] for frame in audit["frames"]} == {
        p: r["split"] for p, r in trained.frames().items()
    }
    for frame in audit["frames"]:
        for file, content in ((frame["path"], frame["hash"]), (frame["label_file"], frame["label_hash"])):
            assert not file or hashlib.sha256((trained / "data/raw" / file).read_bytes()).hexdigest() == content
    assert len(audit["models"]) == 3
    assert sorted(audit["models_scored_by_seal"].values()) == [1, 2]
    assert audit["missing_from_remote"] == []
    assert "models/best.pt" in clone.json("audit", "weak", "--remote")["missing_from_remote"]
    assert clone.json("audit", "first")["model"] == audit["model"]
    assert "A third model" in clone.run("botsight", "audit")

    clone.run("dvc", "remote", "add", "--local", "-d", "store", str(history.root.parent / "store"))
    for command in audit["restore"]:
        clone.run(*command.split())
    assert (clone / "models/best.pt").read_bytes() == weights.read_bytes()
    assert (clone / "data/raw/robot/run0/f3 again.png").exists()


def test_a_model_with_one_byte_changed_is_unknown(clone, history):
    data = bytearray((history / "models/best.pt").read_bytes())
    data[len(data) // 2] ^= 1
    (clone / "other.pt").write_bytes(data)
    assert "Unknown model" in clone.run("botsight", "audit", "other.pt", ok=False)


def test_audit_follows_a_picture_after_a_rename(clone, history, trained):
    shutil.copy(history / "data/raw/failures/monday/f1.png", clone / "renamed.png")
    models = [each["model"] for each in clone.json("audit")["models"]]
    assert clone.json("audit", "--frame", "renamed.png")["trained_on_by"] == models[1:]
    dropped = clone.run("botsight", "audit", "--frame", str(trained / "data/raw/robot/run0/f3 again.png"))
    assert "dropped by dedupe (twin of robot/run0/f3.png)" in dropped


def test_plain_dvc_shows_the_difference(history):
    metrics = history.run("dvc", "metrics", "diff", "first", "weak")
    assert "test.recall" in metrics
    assert len(metrics.splitlines()) < 20
    assert "train.lr0" in history.run("dvc", "params", "diff", "first", "weak")
    history.run("dvc", "plots", "diff", "first", "weak", "--json")
    assert {name.split("/")[-1] for name in json.loads(history.stdout)["data"]} == {
        *("curves.csv", "precision_recall.csv", "confusion.json")
    }


def test_users_names_stay_text_in_markdown():
    assert markdown.table(["a"], [[markdown.code("`x`|<b>\n@y")]]).splitlines()[2] == "| `` `x`\\|<b> @y `` |"
    assert markdown.plain("[x](y) <b> @z") == "\\[x\\](y) \\<b\\> @\u200bz"
