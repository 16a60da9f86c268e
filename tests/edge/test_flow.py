from copy import deepcopy
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import UserError
from edge.site import StudySite
from edge.study import session as sessions
from edge.study.flow import Flow
from edge.study.session import Session

PLAN = StudySite(blocks=2, tasks=(("low", "a"), ("high", "b")))


def walk(flow, steps, value=4, **more):
    """Each step takes a second. Returns the phases passed through."""
    phases = []
    for _ in range(steps):
        flow.advance(flow.here.t + 1, dict.fromkeys(dict(flow.questions), value), **more)
        phases.append(flow.phase(0).phase)
    return phases


def scores(flow):
    return {key: (rating.t, rating.score) for key, rating in flow.ratings().items()}


def test_the_papers_protocol_in_order():
    flow = Flow(PLAN)
    task = [
        "questionnaire",
        "prep",
        "task",
        "questionnaire",
        "task",
        "questionnaire",
        "post",
        "questionnaire",
    ]
    assert walk(flow, 18) == ["rest", *task, *task, "prep"]
    assert flow.here.stage == "done"
    assert list(flow.ratings()) == [
        (kind, task, step)
        for task in "12"
        for kind, step in (("workload", 1), ("trust", 1), ("trust", 2), ("workload", 2))
    ]


def test_a_rating_is_the_mean_of_its_items_dated_to_the_end_of_its_step():
    flow = Flow(PLAN)
    walk(flow, 5)
    flow.advance(60, {"predictability": 2, "dependability": 3, "faith": 4, "overall": 7, "other": 9})
    rating = flow.ratings()["trust", "1", 1]
    assert (rating.t, rating.score, list(rating.items.values())) == (5, 4, [2, 3, 4, 7])


@pytest.mark.parametrize("overall", [None, 0, 8, 4.5, "4", True])
def test_a_wrong_answer_changes_nothing(overall):
    flow = Flow(PLAN)
    walk(flow, 5)
    before = deepcopy(flow)
    with pytest.raises(UserError, match="from 1 to 7"):
        flow.advance(9, {"predictability": 2, "dependability": 3, "faith": 4, "overall": overall})
    assert flow == before


def test_a_collapse_is_rated_and_ends_the_task():
    flow = Flow(PLAN)
    walk(flow, 4)
    assert walk(flow, 2, collapsed=True) == ["questionnaire", "post"]


def test_undo_takes_a_rating_back_and_its_replacement_keeps_its_time():
    flow = Flow(PLAN)
    walk(flow, 6)
    given = scores(flow)
    flow.undo()
    assert ("trust", "1", 1) not in scores(flow)
    flow.redo()
    assert scores(flow) == given
    flow.undo()
    flow.advance(99, dict.fromkeys(dict(flow.questions), 7))
    assert scores(flow)["trust", "1", 1] == (5, 7)
    with pytest.raises(UserError, match="nothing to redo"):
        flow.redo()


def test_repeating_a_task_voids_only_that_attempt():
    flow = Flow(PLAN)
    walk(flow, 14)
    flow.repeat_task(20)
    assert {task for _, task, _ in flow.ratings()} == {"1"}
    walk(flow, 8)
    assert {task for _, task, _ in flow.ratings()} == {"1", "2 try 2"}
    assert flow.here.stage == "done"


def test_tasks_come_in_every_order_unless_the_site_fixes_it():
    assert len({Session.open("a", False, StudySite()).flow.plan.tasks for _ in range(300)}) == 6
    assert Session.open("a", False, replace(PLAN, shuffle=False)).flow.plan.tasks == PLAN.tasks


@given(st.lists(st.sampled_from(["on", "on", "on", "undo", "redo", "end_task", "repeat_task"]), max_size=40))
def test_any_session_is_the_same_after_a_restart(tmp_path_factory, actions):
    session = Session.open("Zoë", True, PLAN)
    for action in actions:
        try:
            walk(session.flow, 1) if action == "on" else getattr(session.flow, action)(*[9] * ("_" in action))
        except UserError as error:
            assert "; " in str(error)
    path = tmp_path_factory.getbasetemp() / "session.json"
    path.write_bytes(sessions.dump(True, session))
    assert sessions.load(path) == (True, session)
