import csv
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.oneway import anova_oneway

from edge import bundle
from edge.formats.profile import Profile, write_profile
from edge.formats.study import read_study
from edge.models import SHIPPED
from host_tools.report import anova
from tests.rig import begin
from tests.support import cotrust, json_lines, refusal, write_session

TABLE = np.random.default_rng(0).normal(0, [1, 1, 3], (9, 3)) + [3, 4, 5]
SESSION = {
    "phases": "t,phase,task,difficulty\n0,task,1,Low\n4,questionnaire,,\n"
    "5,task,1,low\n8,post,,\n9,task,2,HIGH\n",
    "blocks": "t,layer,offset_mm,by,collapsed\n3,1,0,person,0\n4.2,2,3,robot,0\n"
    "7,3,-2,person,0\n10,1,0,,0\n11,2,,,1\n",
    "ratings": "t,score,faith,remark\n4,6,6,fine\n8,4.5,4,\n10,3,3,\n11.5,1,1,\n",
    "workload": "t,score\n0,10\n8.5,30\n8.8,20\n12,80\n",
}


def test_both_anovas_agree_with_statsmodels():
    long = pd.DataFrame([(p, d, TABLE[p, d]) for p in range(9) for d in range(3)], columns=["p", "d", "y"])
    theirs = AnovaRM(long, "y", "p", ["d"]).fit().anova_table.iloc[0].tolist()
    ours = anova.repeated(TABLE.tolist())
    assert [ours[key] for key in ("F", "df1", "df2", "p")] == pytest.approx(theirs)
    theirs, ours = anova_oneway(TABLE.T, use_var="equal"), anova.one_way(TABLE.T.tolist())
    assert (ours["F"], ours["p"], ours["df2"]) == pytest.approx((theirs.statistic, theirs.pvalue, 24))


def test_epsilon_is_that_of_the_contrasts_eigenvalues():
    contrasts = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])
    values = np.linalg.eigvalsh(np.cov(contrasts @ TABLE.T))
    assert anova.repeated(TABLE.tolist())["epsilon"] == pytest.approx(
        values.sum() ** 2 / (2 * (values**2).sum())
    )


@pytest.mark.parametrize(
    "scores",
    [{}, {"a": {"x": 1, "y": 2}}, {"a": {"x": 1}, "b": {"x": 2}}, {p: {"x": 1, "y": 2} for p in "ab"}],
)
def test_too_little_data_gives_no_test(scores):
    result = anova.summary(scores, ["x", "y"])
    assert (result["one_way"], result["repeated"]) == (None, None)


def test_the_table_has_a_row_for_each_step_with_its_items_and_f(tmp_path):
    (tmp_path / "study").mkdir()
    write_session(tmp_path / "study/a", 12, **SESSION)
    (write_session(tmp_path / "study/b", 12, **SESSION) / "meta.json").write_text('{"pilot": true}')
    (report,) = json_lines("report", tmp_path / "study", "--out", tmp_path / "r.html", "--json")
    with (tmp_path / "r.csv").open() as file:
        names = (
            "difficulty",
            "step",
            "trust",
            "level3",
            "trust_faith",
            "F",
            "F3",
            "workload_before",
            "workload_after",
        )
        rows = [[row[name] for name in names] for row in csv.DictReader(file)]
    assert rows == [
        ["low", "1", "6.0", "3", "6", "6.0", "-1.0", "10.0", "30.0"],
        ["low", "2", "4.5", "3", "4", "10.8", "10.8", "10.0", "30.0"],
        ["high", "1", "3.0", "1", "3", "0.0", "-1.0", "20.0", "80.0"],
        ["high", "2", "1.0", "1", "1", "-2.0", "-2.0", "20.0", "80.0"],
    ]
    assert (report["people"], report["pilots"]) == (1, 1)
    assert {level: own["mean"] for level, own in report["trust"]["by_difficulty"].items()} == {
        "low": 5.25,
        "high": 2,
    }
    assert (report["sessions"][0]["emg"], report["sessions"][0]["ecg"]) == (
        None,
        pytest.approx(8 / 11, abs=0.01),
    )
    assert "nothing is overwritten" in refusal("report", tmp_path / "study", "--out", tmp_path / "r.html")


def test_the_page_stands_alone_and_says_that_it_is_simulated(cohort, tmp_path):
    (report,) = json_lines("report", cohort, "--out", tmp_path, "--json")
    page = (tmp_path / "report.html").read_text()
    assert not re.search(r"https?:|<script|src=|href=", page)
    assert "Origin of the data: simulated" in page
    assert page.count("<figure>") == 12
    assert f"F(2, 6) = {report['workload']['repeated']['F']:.2f}" in page
    assert report["workload"]["repeated"]["p"] < 0.05


def test_a_study_without_ratings_says_so(tmp_path):
    assert "holds no trust ratings" in refusal(
        "report", write_session(tmp_path / "a"), "--out", tmp_path / "r.html"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_erase_takes_all_of_one_person_and_nothing_else(rig, tmp_path):
    lab, site = tmp_path / "lab", tmp_path / "site.toml"
    site.write_text('state = "state"\n[board]\nport = "a"\n[cabinet]\nport = "b"\n')
    lab.mkdir()
    for name in ("p1", "p10", "other"):
        write_session(lab / name, 12, **SESSION)
    (lab / "other/meta.json").write_text('{"operator": "P1"}')
    (lab / "other/photo.jpg").touch()
    cotrust("convert", lab / "p1", "--out", lab / "copy.mcap")
    cotrust("report", lab, "--out", lab / "all.html")
    cotrust("report", lab / "p10", "--out", lab / "theirs.html")
    manifest = json.loads(
        (trained := shutil.copytree(SHIPPED / "trust", lab / "model") / bundle.MANIFEST).read_text()
    )
    manifest["trained_on"]["operators"] = ["p1"]
    shutil.copy(lab / "all.csv", lab / "renamed.csv")
    write_profile(rig.site.state / "profiles", Profile("p1", "", [], False, {}, []))
    trained.write_text(json.dumps(manifest))

    with rig.service() as service:
        begin(service, "p1")
    before = sorted(tmp_path.rglob("*"))
    assert cotrust("erase", "P1", lab, "--config", site, "--dry-run").stdout.count("would erase") == 20
    assert sorted(tmp_path.rglob("*")) == before

    (done,) = json_lines("erase", "P1", lab, "--config", site, "--json", "--yes")
    assert (done["bundles"], done["left"], done["session"]) == (
        [str(lab / "model")],
        [str(lab / "other/photo.jpg")],
        True,
    )
    assert sorted(path.name for path in lab.iterdir()) == [
        "model",
        "other",
        "p10",
        "theirs.csv",
        "theirs.html",
    ]
    assert list(rig.site.recordings.iterdir()) == []
    assert "p1" not in (rig.site.state / "session.json").read_text()


def test_erase_leaves_what_is_shared_and_names_other_tools_files(tmp_path):
    for name in ("p1", "p2"):
        (write_session(tmp_path / name) / "phases.csv").symlink_to(tmp_path / "shared.txt")
    (tmp_path / "p1/beats.csv").symlink_to(tmp_path / "own.txt")
    for name in ("shared.txt", "own.txt", "P1.edf"):
        (tmp_path / name).touch()
    (done,) = json_lines("erase", "p1", tmp_path, "--json", "--yes")
    assert done["left"] == [str(tmp_path / "P1.edf"), str(tmp_path / "shared.txt")]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["P1.edf", "p2", "shared.txt"]


def test_a_study_tells_people_apart_or_says_that_it_cannot(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        meta = write_session(tmp_path / name / "day1") / "meta.json"
        meta.write_text(json.dumps({"origin": "people", "session": 1, "operator": name}))
    assert [each.about.operator for each in read_study(tmp_path)[0]] == ["a", "b"]
    for meta in tmp_path.glob("*/*/meta.json"):
        meta.write_text('{"origin": "people"}')
    assert "may be of one person or of two" in refusal("report", tmp_path)
