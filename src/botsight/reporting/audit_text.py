"""An audit for the terminal. `--json` has the same, with every frame."""

from collections import Counter
from typing import Any

from botsight import paths
from botsight.evaluation.scorecard import TITLES, Score
from botsight.reporting.markdown import with_interval
from botsight.review.changes import flatten


def _commit(commit: dict[str, str] | None) -> str:
    return f"{commit['hash'][:10]}  {commit['date']}  {commit['subject']}" if commit else "not committed yet"


def _section(title: str, lines: list[str]) -> list[str]:
    return ["", title, *(f"  {line}" for line in lines)] if lines else []


def of_model(audit: dict[str, Any]) -> str:
    training, camera = audit["training"], audit["camera"]
    resumed = "".join(f", resumed at epoch {epoch}" for epoch in training["resumed_at"])
    region = " from ({}, {}) of {}x{}".format(*camera["cut_from"]) if camera.get("cut_from") else ""
    facts = {
        "Task": audit["task"],
        "Model": f"SHA-256 {audit['model']}",
        "Commit": _commit(audit["commit"]),
        "Started from": f"{training['start']['name']}, {training['start']['hash'] or 'random weights'}",
        "Training": f"epoch {training['best_epoch']} of {training['epochs']}, on {training['device']}{resumed}",
        "Camera": f"{camera['width']}x{camera['height']} {'gray' if camera['gray'] else 'colour'}{region}",
        "Classes": ", ".join(audit["classes"]),
        "Threshold": audit["threshold"],
        "Seal": audit["seal"] or "no robot test",
        "Frames": ", ".join(f"{count} {split}" for split, count in audit["counts"].items()),
        "Packages": ", ".join(f"{name} {version}" for name, version in audit["packages"].items()),
    }
    lines = [f"{name:<13} {value}" for name, value in facts.items()]
    for side, scores in audit["scores"].items():
        shown = [f"{TITLES[name]:<28} {with_interval(name, Score(**score))}" for name, score in (scores or {}).items()]
        lines += _section(f"Scores on {side}", shown)
    by_session: dict[str, Counter[str]] = {}
    for frame in audit["frames"]:
        by_session.setdefault(frame["session"], Counter())[frame["split"]] += 1
    sessions = [f"{name}: {', '.join(f'{n} {split}' for split, n in own.items())}" for name, own in by_session.items()]
    where = f"git show {audit['data_commit'][:10]}:./{paths.MANIFEST}" if audit["data_commit"] else paths.MANIFEST
    lines += _section("Data", [*sessions, f"Every frame and label by content hash: --json, or {where}"])
    parents = [f"{m['model'][:12]}  {_commit(m['commit'])}  ({m['train_frames']} train)" for m in audit["parents"]]
    lost = [
        f"{model[:12]}  is in no commit here; fetch the whole history"
        for model in filter(None, [audit["missing_parent"]])
    ]
    lines += _section("Parents, nearest first. Their frames shaped it too", parents + lost)
    lines += _section("Settings", [f"{name}: {value}" for name, value in flatten(audit["settings"]).items()])
    lines += _section("To restore this data", audit["restore"])
    if (missing := audit.get("missing_from_remote")) is not None:
        said = [f"lacks {len(missing)}:", *missing[:20]] if missing else ["holds the weights and all the raw data"]
        lines += _section("The remote", said)
    lines += _section("Models in the history", [f"{m['model'][:12]}  {_commit(m['commit'])}" for m in audit["models"]])
    lines += _section(
        "Models scored, by seal", [f"{s}  {count}" for s, count in audit["models_scored_by_seal"].items()]
    )
    return "\n".join(lines)


def of_frame(audit: dict[str, Any]) -> str:
    lines = [f"Picture SHA-256 {audit['hash']}"]
    if not audit["fates"]:
        return f"{lines[0]}\nNo model's raw data held these bytes. A copy that was resized or saved again has others."
    lines.append(f"Models that trained on it: {len(audit['trained_on_by'])}")
    if heirs := audit["inherited_by"]:
        lines.append(f"Models that did not, but descend from one that did: {', '.join(model[:12] for model in heirs)}")
    for fate in audit["fates"]:
        became = f"{fate['split']} by {fate['stage']} ({fate['reason']})" if fate["stage"] else f"in {fate['split']}"
        lines += ["", f"{fate['model'][:12]}  {_commit(fate['commit'])}", f"  {fate['path']}: {became}"]
    return "\n".join(lines)
