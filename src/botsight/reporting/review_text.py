"""A review as Markdown for a pull request: the verdict first, the detail folded away."""

from botsight.evaluation.scorecard import TITLES
from botsight.reporting.markdown import code, document, figure, folded, plain, table, with_interval
from botsight.review.changes import Change
from botsight.review.compare import Difference, Review
from botsight.review.failures import Batch

MARKS = {"better": " **better**", "worse": " **worse**"}


def _change(each: Difference) -> str:
    bounds = " to ".join(figure(each.score, bound, "+") for bound in each.interval or ())
    return (
        figure(each.score, each.new - each.old, "+") + (f" ({bounds})" if bounds else "") + MARKS.get(each.verdict, "")
    )


def _step(each: Difference) -> str:
    return f"{figure(each.score, each.old)} → {figure(each.score, each.new)}"


def _verdict(review: Review) -> str:
    base = code(review.base)
    if review.verdict == "no robot test":
        return "There is no robot test yet, so nothing shows how this model does on the robot."
    if review.verdict == "first model":
        return f"{base} has no model yet, so there is nothing to compare with."
    if review.verdict == "not comparable":
        return (
            f"The test set is not the one that {base} was scored on, so no difference is shown. "
            f"To score the old model on the new test set, run {code(f'botsight rescore {review.base}')}."
        )
    primary = next(each for each in review.test if each.group == "all" and each.score == review.primary)
    change = _change(primary.model_copy(update={"verdict": "not distinguishable"}))
    how = f"with a 95% interval paired over {review.sessions} test sessions"
    if not primary.interval:
        how = "on one test session, which cannot tell a change from noise"
    same = " The weights are the same." if review.same_model else ""
    return f"{TITLES[review.primary]} against {base}: {_step(primary)}, a change of {change}, {how}.{same}"


def _headline(review: Review) -> str:
    sides = {"test": review.test, "valid": review.valid}
    head, columns = ["Score"], []
    for side, scores in review.scores.items():
        if own := {each.score: each for each in sides[side] if each.group == "all"}:
            head += [side.capitalize(), "Change (95%)"]
            columns += [{name: show(each) for name, each in own.items()} for show in (_step, _change)]
        else:
            head.append(f"{side.capitalize()}, now")
            columns.append({name: with_interval(name, score) for name, score in scores.items()})
    return table(
        head,
        (
            [title, *(column.get(name, "") for column in columns)]
            for name, title in TITLES.items()
            if any(name in column for column in columns)
        ),
    )


def _changes(title: str, changes: list[Change]) -> str:
    return table(
        [title, "Old", "New"],
        ([code(c.name), *(code(v) if v is not None else "" for v in (c.old, c.new))] for c in changes),
    )


def _counts(title: str, changes: list[Change]) -> str:
    return f"{title}: {', '.join(f'{code(c.name)} {c.old} → {c.new}' for c in changes[:30])}." if changes else ""


def _slices(differences: list[Difference], *groups: str) -> str:
    wanted = [
        e
        for e in differences
        if e.group in groups and (e.score in ("recall", "accuracy", "mean_error") or e.group in ("class", "content"))
    ]
    rows = ([f"{e.group} {code(e.name)}", TITLES[e.score], _step(e), _change(e)] for e in wanted if e.score != "f1")
    return table(["Slice", "Score", "Test", "Change (95%)"], rows, most=100)


def failure_batches(batches: list[Batch], earlier: str) -> str:
    if not batches:
        return ""
    rows = ([code(each.name), f"{each.right} of {each.frames}", len(each.regressed)] for each in batches)
    return document(
        "### Failure frames",
        "The model **trained on these frames**, so this shows that a fix holds, and not how it does on new ones. "
        f"A frame has regressed if {earlier} got it right and this one does not.",
        table(["Batch", "Right", "Regressed"], rows),
        folded("Regressed frames", table(["Frame"], ([code(path)] for each in batches for path in each.regressed))),
    ).rstrip()


def render(review: Review) -> str:
    sessions = table(
        ["Session", "Added", "Removed", "Relabelled"],
        ([code(each.session), each.added, each.removed, each.relabelled] for each in review.data.sessions),
        most=15,
    )
    changed = [
        sessions,
        _counts("Frames", review.data.frames),
        _counts("Labels in train", review.data.boxes),
        _changes("Setting", review.settings),
        _changes("Code or package", review.code),
    ]
    frames = {"Fixed": review.fixed, "Newly broken": review.broken}
    caveats = [
        *map(plain, review.notes),
        "Valid has other frames than before, so its scores are not compared."
        if review.test and not review.valid
        else "",
        f"Uses of seal {code(review.seal)} so far: {review.seal_uses}." if review.seal else "",
        "One training run a side does not measure seed noise: another seed alone can move these scores.",
    ]
    return document(
        f"## Verdict: {review.verdict}",
        _verdict(review),
        "\n".join(["**The gate fails.**", "", *(f"- {plain(why)}" for why in review.failures)])
        if review.failures
        else "",
        "### What changed",
        *(changed if any(changed) else ["No data, settings or code."]),
        "### Scores",
        _headline(review),
        folded("By class", _slices(review.test, "class")),
        folded("By condition", _slices(review.test, "size", "edge", "brightness", "blur", "content")),
        folded("By session", _slices(review.test, "session")),
        f"Test frames fixed: {len(review.fixed)}. Newly broken: {len(review.broken)}." if review.test else "",
        *(folded(f"{title} frames", table(["Frame"], ([code(f)] for f in own))) for title, own in frames.items()),
        failure_batches(review.failure_batches, f"the model at {code(review.base)}"),
        " ".join(filter(None, caveats)),
    )
