"""The face and the body, on a real photograph, and who may look at them."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from edge.events import EXPRESSIONS, JOINTS
from edge.formats.study import read_study
from edge.person import face, networks
from edge.person.observer import NO_BODY, NO_FACE, TWO_FACES, Observer
from edge.runtime import Model
from edge.site import PersonSite, StudySite
from host_tools.bench.person import portrait
from tests.rig import act
from tests.support import cotrust, eventually, refusal


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    done = cotrust("fetch", "--out", folder)
    assert done.returncode == 0, done.stderr
    return folder


def look(models, image, with_face=True):
    observer = Observer(models, pose=True, fov=66, robot=(0, 0))
    observer.watch(image, 0, with_face, False)
    return (*observer.watch(image, 0.2, with_face, False), observer.advice)


def test_a_real_face_is_found_where_it_is_and_aligned(models):
    finder = networks.load(models, networks.FINDER)
    (upright,) = face.find_faces(finder, portrait())
    assert np.hypot(upright.x - 592, upright.y - 372) < 25  # her nose
    (turned,) = face.find_faces(finder, portrait().rotate(-20))
    assert np.degrees(turned.angle - upright.angle) == pytest.approx(20, abs=5)


def test_her_smile_is_measured_the_same_nearer_and_turned(models):
    seen = dict(zip(EXPRESSIONS, look(models, portrait())[0].values, strict=True))
    assert list(seen.values())[4] > 0.02  # the corners of her mouth are up
    for other in (portrait().rotate(15), ImageOps.scale(portrait().crop((200, 100, 1080, 760)), 1.4)):
        assert look(models, other)[0].values[:6] == pytest.approx(list(seen.values())[:6], abs=0.035)


def test_her_body_is_upright_and_further_when_it_looks_smaller(models):
    near = np.reshape(look(models, portrait())[1].joints, (len(JOINTS), 3))
    far = np.reshape(look(models, ImageOps.expand(portrait(), (320, 240), "grey"))[1].joints, near.shape)
    assert near[0, 2] > near[1, 2] > near[2, 2]
    assert far[1, 0] / near[1, 0] == pytest.approx(1.5, abs=0.2)


def test_the_pruned_pose_model_gives_what_the_whole_one_does(models):
    given = networks.pixels(portrait().resize((256, 256)))
    whole, ours = Model(models / networks.POSE)(given), networks.load(models, networks.POSE)(given)
    assert (len(whole), ours.keys()) == (5, {"Identity", "Identity_1", "Identity_4"})
    for name, values in ours.items():
        assert values == pytest.approx(whole[name], abs=1e-4)


@pytest.mark.parametrize("area", [(0, 0, 1280, 960), (470, 230, 760, 560)], ids=["whole", "overhanging"])
def test_a_pi_cameras_own_buffer_is_seen_the_same(models, area):
    picture = portrait().crop(area)
    seen = look(models, picture)
    assert seen[0].values
    for padding in (0, 255):
        buffer = np.pad(np.asarray(picture), [(0, 0), (0, 0), (0, 1)], constant_values=padding)
        assert look(models, Image.frombuffer("RGBX", picture.size, buffer, "raw", "RGBX", 0, 1)) == seen


def test_nobody_and_two_people_are_masked_with_advice(models):
    seen, pose, advice = look(models, Image.new("RGB", (640, 480), "tan"))
    assert (seen.values, pose.joints, advice) == ([], [], {"face": NO_FACE, "motion": NO_BODY})
    two = portrait()
    two.paste(portrait().crop((440, 200, 760, 560)), (940, 200))
    seen, pose, advice = look(models, two)
    assert (seen.values, pose.joints, advice) == ([], [], {"face": TWO_FACES, "motion": TWO_FACES})


def test_a_visitor_who_is_left_in_view_is_not_taken_for_the_operator(models):
    observer, both, visitor = Observer(models, False, 66, (0, 0)), portrait(), Image.new("RGB", (1280, 960))
    for picture in (both, visitor):
        picture.paste(portrait().crop((440, 200, 760, 560)), (940, 200))
    seen = [
        observer.watch(each, t, True, True)[0]
        for t, each in enumerate((portrait(), both, visitor, portrait()))
    ]
    assert [bool(each.values or each.jpeg) for each in seen] == [True, False, False, True]


def test_the_body_is_followed_with_the_face_off(models):
    seen, pose, _ = look(models, portrait(), with_face=False)
    assert seen is None and pose.joints


def test_a_wheel_without_the_models_is_refused(tmp_path):
    (tmp_path / "a.whl").write_text("not a zip")
    assert "mediapipe==0.10.21" in refusal("fetch", "--wheel", tmp_path / "a.whl", "--out", tmp_path / "out")


@pytest.mark.parametrize(
    ("site_face", "site_crops", "ticked", "kept"),
    [
        (False, True, ["face", "face_crops"], None),
        (True, True, [], None),
        (True, True, ["face_crops"], None),
        (True, False, ["face", "face_crops"], "numbers"),
        (True, True, ["face"], "numbers"),
        (True, True, ["face", "face_crops"], "pictures"),
    ],
)
def test_the_face_takes_the_sites_word_and_the_persons(
    rig, models, tmp_path, site_face, site_crops, ticked, kept
):
    (pictures := tmp_path / "pictures").mkdir()
    portrait().save(pictures / "1.jpg")
    camera = PersonSite(pictures, face=site_face, models=models)
    with rig.service(person_camera=camera, study=StudySite(face_crops=site_crops)) as service:
        act(service, "open", operator="P01")
        act(service, "consent", **dict.fromkeys(ticked, True))
        poll, poses = service.sensors.person.poll, []

        def counted(ready):
            events = poll(ready)
            poses.extend(event for event in events if hasattr(event, "joints"))
            return events

        service.sensors.person.poll = counted
        eventually(lambda: rig.run(service, 0.01) is None or len(poses) >= 4)
        act(service, "no_face")
        assert service.desk.face == (False, False)
        act(service, "close")
    (recording,) = read_study(rig.site.recordings)[0]
    faces = list(recording.streams.get("face", list)())
    assert list(recording.streams["motion"]())
    assert (bool(faces), any(each.jpeg for each in faces)) == (bool(kept), kept == "pictures")
