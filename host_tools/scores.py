"""Scores and manifests, put into words."""

from typing import Any

from export import LEAST_PEOPLE

NAMES = {
    "cp_alone": "CP alone",
    "schedule_alone": "difficulty and step",
    "cp_and_schedule": "CP, difficulty, step",
    "boosted_trees": "boosted trees",
}
COLUMNS = (
    "three levels",
    "balanced",
    "F1",
    "seven levels",
    "calib. error",
    "changes seen",
    "delay, s",
    "false stops/h",
    "AUC",
)
_KEYS = (
    "accuracy3",
    "balanced3",
    "f1",
    "accuracy7",
    "calibration_error",
    "transitions_followed",
    "transition_delay_s",
    "false_interventions_per_hour",
    "auc",
)


def cells(scores: dict[str, Any]) -> list[tuple[str, str]]:
    """For each of COLUMNS, the figure and its 95% interval."""
    forms = [".1f" if key.endswith(("_s", "hour")) else ".3f" for key in _KEYS]
    return [
        (f"{scores[key]:{form}}", "–".join(f"{end:{form}}" for end in scores["intervals"].get(key, ())))
        if key in scores
        else ("-", "")
        for key, form in zip(_KEYS, forms, strict=True)
    ]


def table(result: dict[str, Any]) -> list[str]:
    lines = [f"{result['people']} unseen people and {result['ratings']} ratings, with 95% intervals."]
    lines.append(" " * 21 + "".join(f"{column:>14}" for column in COLUMNS))
    for name, scores in result["models"].items():
        for label, texts in zip((NAMES.get(name, name), ""), zip(*cells(scores), strict=True), strict=True):
            lines.append(f"{label:21}" + "".join(f"{text:>14}" for text in texts))
    return [*lines, *verdict(result)]


def verdict(result: dict[str, Any]) -> list[str]:
    if "gain_over" not in result:
        return []
    gains = "; ".join(
        f"{NAMES.get(name, name)} {low:+.3f} to {high:+.3f}"
        for name, (low, high) in result["gain_over"].items()
    )
    if result["beats_baselines"]:
        found = "It beats every baseline that knows nothing of the body."
    else:
        found = "It is not shown to beat those that know nothing of the body; record more people"
        found += f" ({LEAST_PEOPLE} at least)." if result["people"] < LEAST_PEOPLE else "."
    return [f"Gain in balanced accuracy over: {gains}.", found]


def fusion_table(result: dict[str, Any]) -> list[str]:
    lines = [
        f"{result['people']} unseen people in {result['folds']} folds (origin: {result['origin']}).",
        "Labels are the robot's condition.",
    ]
    for phase, models in result["phases"].items():
        lines.append(f"{phase:28}{'accuracy':>10}{'95% interval':>15}{'AUC':>8}{'F1':>8}")
        for name, row in models.items():
            low, high = row["interval"]
            lines.append(
                f"  {name:26}{row['accuracy']:10.3f}{low:9.3f}–{high:.3f}{row['auc']:8.3f}{row['f1']:8.3f}"
            )
    return lines


def describe(manifest: dict[str, Any]) -> str:
    trained, scores = manifest["trained_on"], manifest["scores"]
    if manifest["kind"] == "trust":
        state = "calibrated" if manifest["calibrated"] else "provisional"
        lines = [
            f"The {manifest['model']['name']} trust model, from {len(trained['operators'])} people "
            f"(origin: {trained['origin']}): {state}.",
            *table(scores),
        ]
    elif manifest["kind"] == "fusion":
        lines = [
            f"The published face-and-motion model for {manifest['phase']!r} (origin: {trained['origin']}).",
            f"On {len(trained['held_out'])} unseen people: "
            f"accuracy {scores['accuracy']:.3f}, AUC {scores['auc']:.3f}.",
        ]
    elif manifest["kind"] == "detector":
        lines = [
            f"A block detector, trained on {trained['images']} images (origin: {trained['origin']}).",
            f"On {scores['images']} others, {scores['found']:.1%} of blocks are found with IoU above 0.85.",
            f"mAP50 on those: {scores['map50']:.3f}"
            + (f", and {scores['before']['map50']:.3f} before." if scores.get("before") else "."),
        ]
    else:
        lines = [f"A heartbeat detector, trained on {len(trained['records'])} records."]
    agreement = ", ".join(f"{share:.1%} under {name}" for name, share in scores["agreement"].items())
    return "\n".join([*lines, f"int8 agrees with float: {agreement}."])


TABLES = {
    "I": "Table I: each signal alone, and all together",
    "II": "Table II: combinations, with and without CP",
    "III": "Table III: other networks",
    "IV": "Table IV: three levels and seven",
    "leaky": "A split by window LEAKS: the same people are on both sides. Never quote it",
}
TABLE_COLUMNS = ("three levels", "F1", "seven levels", "F1 of seven")


def table_rows(rows: dict[str, Any]) -> list[tuple[str, list[str]]]:
    """In percent: the mean over people, and their standard deviation."""
    return [
        (
            name.upper().replace(" ", " + ") if set(name.split()) <= {"ecg", "gsr", "emg", "cp"} else name,
            [f"{100 * mean:.1f} ± {100 * sd:.1f}" for mean, sd in row.values()],
        )
        for name, row in rows.items()
    ]


def paper_tables(result: dict[str, Any]) -> list[str]:
    lines = []
    for number, rows in result.get("tables", {}).items():
        lines += ["", TABLES[number]]
        for name, texts in [("", list(TABLE_COLUMNS)), *table_rows(rows)]:
            lines.append(f"{name:34}" + "".join(f"{text:>14}" for text in texts))
    return lines
