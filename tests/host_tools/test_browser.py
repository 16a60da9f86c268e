"""A study from start to report, in real Chromium, on the virtual cell."""

import csv
import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from edge.formats.profile import Profile, write_profile
from edge.formats.study import read_study
from host_tools.bench.crash import lost_by_a_kill
from host_tools.commands.replay import trust_lines
from tests.support import COTRUST, eventually, json_lines, running

OPERATOR = '=1+1 <img src=x onerror="document.title=1"> ../Zoë'
STUDY = """
[study]
blocks = 3
rest_s = 1
post_s = 1
[study.tasks]
only = "Stack <b>three</b>."
[study.trust_items]
overall = "Trust?"
safe = "Safe?"
"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def site(tmp_path):
    with running(*COTRUST, "sim", "cell", "--out", tmp_path / "cell", "--poll"):
        eventually((path := tmp_path / "cell/site.toml").exists)
        path.write_text(path.read_text() + STUDY)
        yield path


def visit(browser, link, width, height, faults):
    page = browser.new_page(viewport={"width": width, "height": height})
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda request: (
            request.url.startswith(link[:22]) or link.startswith("file") or faults.append(request.url)
        ),
    )
    page.goto(link)
    return page


def both_pages(browser, site, width, height, faults):
    eventually((site.parent / "state/dashboard.json").exists)
    (links,) = json_lines("dashboard", "--config", site, "--json")
    return [visit(browser, links[role], width, height, faults) for role in ("experimenter", "participant")]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def rate(page, title, value):
    expect(page.get_by_role("heading", name=title)).to_be_visible()
    expect(page.get_by_role("button", name="Done")).to_be_disabled()
    for question in page.locator("fieldset").all():
        press(question, str(value))
    # The next sheet may follow at once, under the same heading.
    done = page.get_by_role("button", name="Done").element_handle()
    press(page, "Done")
    done.wait_for_element_state("hidden")


def inked(page, canvas):
    count = "c => c.getContext('2d').getImageData(60, 0, c.width - 60, c.height).data"
    count += ".filter((value, at) => at % 4 == 3 && value).length"
    return page.locator(canvas).evaluate(count)


def test_a_whole_session_through_a_reload_and_a_crash_to_its_report(browser, site, tmp_path, trust):
    faults, trusting = [], "How do you feel about the robot now?"
    with running(*COTRUST, "run", "--config", site) as service:
        eventually((site.parent / "state/dashboard.json").exists)
        (links,) = json_lines("dashboard", "--config", site, "--json")
        desk = visit(browser, links["experimenter"], 1280, 760, faults)
        tablet = visit(browser, links["participant"], 768, 1024, faults)
        desk.get_by_label("Operator code").fill(OPERATOR)
        press(desk, "Start a study")
        press(tablet, "I agree")
        expect(desk.locator("#recording")).to_have_text("● Recording")
        expect(desk.locator("#stage")).to_contain_text(OPERATOR)
        press(desk, "Start the rest baseline")

        # With one tablet, the experimenter hands it over.
        press(desk, "Hand this screen over")
        rate(desk.frame_locator("#sheet"), "Before the task", 5)
        press(desk, "Back to the dashboard")
        # Here no robot is building, so it is the answer that is undone, however late.
        expect(desk.get_by_role("button", name="Start the task")).to_be_visible()
        press(desk, "Undo")
        tablet.reload()
        rate(tablet, "Before the task", 2)
        expect(tablet.locator("main")).to_contain_text("Stack <b>three</b>.")
        press(desk, "Start the task")
        rate(tablet, trusting, 6)  # the camera sees each block, and the robot waits
        expect(tablet.get_by_role("heading", name=trusting)).to_be_visible()

        for name in ("ecg", "gsr", "emg", "camera"):
            expect(desk.locator(f"#{name}-health")).to_have_text("good")
        assert all(inked(desk, f"#{name}-plot") > 2000 for name in ("ecg", "emg", "trust", "tower"))
        for width, height in ((1280, 760), (1024, 768), (768, 1024)):
            desk.set_viewport_size({"width": width, "height": height})
            assert desk.evaluate("document.documentElement.scrollWidth") <= width
        press(tablet, "Pause")
        expect(desk.locator("#level")).to_have_text("unknown")
        eventually(lambda: json.loads((site.parent / "state/session.json").read_bytes())["paused"])
        service.kill()
        expect(desk.locator("#offline")).to_be_visible()

    with running(*COTRUST, "run", "--config", site):
        expect(desk.locator("#offline")).to_be_hidden()
        expect(desk.locator("#recording")).to_have_text("Paused")
        press(tablet, "Resume")
        rate(tablet, trusting, 5)
        rate(tablet, trusting, 3)
        rate(tablet, "After the task", 4)
        press(desk, "Close the session")
        expect(desk.locator("#recording")).to_have_text("Not recording")

    recordings = site.parent / "state/recordings"
    (session,), _ = read_study(recordings)
    assert list(trust_lines(session, trust)) == [line for _, line in session.estimates()]
    (report,) = json_lines("report", recordings, "--out", tmp_path / "report", "--json")
    with open(report["table"], encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [(row["step"], row["trust_safe"], row["layer"]) for row in rows] == [
        ("1", "6", "1"),
        ("2", "5", "2"),
        ("3", "3", "3"),
    ]
    assert {(row["operator"], row["workload_before"], row["workload_after_effort"]) for row in rows} == {
        (f"'{OPERATOR}", "2.0", "4")
    }
    page = visit(browser, f"file://{report['page']}", 1000, 800, faults)
    expect(page.locator("#quality")).to_contain_text(OPERATOR)
    assert (desk.title(), page.locator("img").count(), faults) == ("cotrust", 0, [])

    (erased,) = json_lines("erase", OPERATOR.upper(), tmp_path, "--config", site, "--json", "--yes")
    assert len(erased["erased"]) == 4
    left = [path for path in tmp_path.rglob("*") if path.is_file() and path.stem != "camera"]  # the cell's
    assert not [path for path in left if b"onerror" in path.read_bytes()]


def test_after_a_power_cut_the_recording_opens_and_the_session_goes_on(site):
    """How much is lost is a matter of time, which cotrust bench --only crash measures."""
    for after in (2.0, 2.3):
        lost_by_a_kill(site, after)
    (session,), _ = read_study(site.parent / "state/recordings")
    assert [len(list(part.estimates())) > 0 for part in session.parts] == [True, True]


def test_a_shift_loads_the_operators_profile_takes_a_rating_and_signs_off(browser, site, trust):
    write_profile(
        site.parent / "state/profiles", Profile("Ana", trust.digest, [1.0] + [0.0] * 33, False, {}, [])
    )
    faults = []
    with running(*COTRUST, "run", "--config", site):
        desk, tablet = both_pages(browser, site, 1024, 768, faults)
        expect(desk.locator("#known option")).to_have_attribute("value", "Ana")
        desk.get_by_label("Operator code").fill("ana")
        press(desk, "Start a shift")
        press(tablet, "I agree")
        press(desk, "Start the rest baseline")
        expect(desk.locator("#stage")).to_contain_text("Profile loaded")
        press(tablet, "Rate the robot now")
        rate(tablet, "How do you feel about the robot now?", 5)
        expect(desk.locator("#stage")).to_contain_text("Ratings in this shift: 1")
        press(desk, "Sign off")
        expect(desk.locator("#recording")).to_have_text("Not recording")
    assert faults == []


def test_the_participant_sees_the_task_as_it_demands_and_the_experimenter_corrects_the_tower(
    browser, site, tmp_path
):
    text = site.read_text().replace("blocks = 3", "blocks = 3\ncrops = true\nstep_s = 1000")
    site.write_text(
        text
        + '[study.views]\nONLY = "Inverted"\n[study.targets]\nonly = "2, 1"\n[hand_camera]\nsource = "hand"\n'
    )
    (site.parent / "hand").mkdir()
    shutil.copy(site.parent / "camera.jpg", site.parent / "hand")
    faults = []
    with running(*COTRUST, "run", "--config", site):
        desk, tablet = both_pages(browser, site, 1180, 820, faults)
        desk.get_by_label("Operator code").fill("P1")
        press(desk, "Start a study")
        expect(tablet.locator(".consent")).to_contain_text("A close picture of the blocks is kept")
        press(tablet, "I agree")
        expect(desk.locator("#feeds img")).to_have_count(2)
        expect(tablet.locator("img")).to_have_count(0)
        press(desk, "Start the rest baseline")
        rate(tablet, "Before the task", 2)
        expect(tablet.locator("#feeds img")).to_have_count(2)
        expect(tablet.locator("#feeds img").first).to_have_css("rotate", "180deg")
        press(desk, "Start the task")
        expect(tablet.locator("#clock")).to_contain_text("16:")
        expect(tablet.locator(".target i")).to_have_count(3)
        expect(tablet.locator("#feeds img").first).to_be_visible()
        tablet.screenshot(path=tmp_path / "tablet.png")
        expect(tablet.locator("h2")).to_have_text("How do you feel about the robot now?")
        press(desk, "Correct")
        expect(desk.get_by_label("Block 1: layer")).to_have_value("1")
        desk.get_by_label("Next: offset").fill("-4.5")
        press(desk, "Add")
        expect(desk.locator("#risk")).to_have_text("2 placed · F 9.0 mm")
        desk.screenshot(path=tmp_path / "desk.png")
        (recording,) = (site.parent / "state/recordings").iterdir()
        # Rows before those are of what the cell had built by the time of the consent.
        eventually(
            lambda: [row["offset_mm"] for row in json_lines("correct", recording, "--json")][-2:] == [0, -4.5]
        )
    assert 1 in [len(line["blocks"]) for line in json_lines("tower", recording, "--json")]
    assert faults == []
