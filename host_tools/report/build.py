"""Puts a study's report together."""

import json
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from edge.errors import UserError
from edge.formats.csv_writer import write_rows
from edge.formats.study import read_study
from edge.names import person_key
from edge.protocol import TASKS
from export.cores import on_all_cores
from host_tools import scores as words
from host_tools.report import anova, charts
from host_tools.report.tasks import Task, quality, step_rows, tasks_of

_PAGES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)


def write_scores(title: str, result: dict[str, Any], page: Path) -> None:
    page.write_text(
        _PAGES.get_template("scores.html").render(title=title, result=result, words=words), encoding="utf-8"
    )


def write_report(folder: Path, page: Path, table: Path) -> dict[str, Any]:
    """Returns the figures that are on the page."""
    recordings, pilots = read_study(folder)
    tasks = [tasks_of(recording) for recording in recordings]
    rows = [row for pair in zip(recordings, tasks, strict=True) for row in step_rows(*pair)]
    if not rows:
        raise UserError(
            f"{folder} holds no trust ratings; record a study, or add ratings.csv to each session"
        )
    qualities = on_all_cores(quality, recordings, "reading", "sessions")
    sessions = [
        {
            "operator": recording.about.operator,
            "ratings": sum(len(task.ratings) for task in own),
            **usable,
            "notes": ["aborted"] * recording.about.aborted + recording.notes,
        }
        for recording, own, usable in zip(recordings, tasks, qualities, strict=True)
    ]

    by_person: dict[str, list[Task]] = {}
    for recording, own in zip(recordings, tasks, strict=True):
        by_person.setdefault(person_key(recording.about.operator), []).extend(own)
    seen = {task.difficulty for own in tasks for task in own} - {""}
    levels = [level for level in (*dict(TASKS), *sorted(seen - dict(TASKS).keys())) if level in seen]
    scores = {
        "trust": _scores(by_person, lambda task: [rating.score for rating in task.ratings]),
        "workload": _scores(
            by_person, lambda task: [task.workload["after"].score] if "after" in task.workload else []
        ),
    }
    results = {name: anova.summary(own, levels) for name, own in scores.items()}
    figures = {
        "people": len(by_person),
        "steps": len(rows),
        "pilots": len(pilots),
        "origins": sorted({recording.about.origin for recording in recordings}),
        "sessions": sessions,
    }

    most_risk = max([10.0, *(max(vector) for own in tasks for task in own for _, vector in task.placements)])
    text = _PAGES.get_template("page.html").render(
        **figures,
        title=folder.resolve().name,
        table=table.name,
        contents=json.dumps({"operators": sorted(by_person), "table": table.name}),  # for cotrust erase
        results=results,
        charts={
            name: charts.by_difficulty(own, results[name]["by_difficulty"])
            for name, own in scores.items()
            if own
        },
        timelines=[[charts.timeline(task, most_risk) for task in own] for own in tasks],
        most_risk=most_risk,
    )
    page.write_text(text, encoding="utf-8")
    write_rows(table, rows)
    return figures | results


def _scores(by_person: dict[str, list[Task]], scores_of: Callable[[Task], list[float]]) -> anova.Scores:
    """One for each person and difficulty, so that nobody counts more for having more steps."""
    found: dict[str, dict[str, list[float]]] = {}
    for person, tasks in by_person.items():
        for task in tasks:
            if task.difficulty and (scores := scores_of(task)):
                found.setdefault(person, {}).setdefault(task.difficulty, []).extend(scores)
    return {person: {level: fmean(scores) for level, scores in own.items()} for person, own in found.items()}
