"""Frames to placements, through the real detector."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from edge import bundle
from edge.events import Detections, Settings, Tick
from edge.tower import glance
from edge.tower.eye import Eye
from edge.tower.measure import measure
from edge.windows import Windower
from host_tools.bench import tower as bench
from host_tools.cell.camera import VIEW
from host_tools.sim.construction import Block
from tests import pictures
from tests.pictures import noisy, picture

BLOCKS = [Block(0, 1), Block(4, 2), Block(1, 3)]


@pytest.fixture(autouse=True)
def same_noise(monkeypatch):
    """Whichever tests have run before."""
    monkeypatch.setattr(pictures, "NOISE", np.random.default_rng(0))


class Watch:
    def __init__(self, **options):
        self.eye, self.windower = (
            Eye(bundle.load("detector").model, 40, **options),
            Windower(Settings(inputs=("camera",))),
        )
        self.t, self.looks = 0.0, []
        for count in range(4):
            self.show(picture(BLOCKS[:count]))

    def show(self, image, seconds=0.8, spoil=noisy):
        """Returns F as the model gets it."""
        for _ in range(round(10 * seconds)):
            self.t += 0.1
            if event := self.eye.watch(spoil(image), self.t):
                self.windower.feed(event)
                self.looks += [event] * isinstance(event, Detections)
            self.risk = next(
                (window.risk for window in self.windower.feed(Tick(self.t))[::-1]),
                getattr(self, "risk", None),
            )
        return self.risk and self.risk[:4]


def stands():
    return pytest.approx([0, 8, 15.4, -1], abs=2)


def test_a_still_scene_is_looked_at_once_a_second():
    watch = Watch()
    watch.looks = []
    assert watch.show(picture(BLOCKS), 5) == stands()
    assert len(watch.looks) <= 5


def test_a_block_in_the_gripper_and_an_arm_in_the_way_change_nothing():
    watch = Watch()
    assert watch.show(picture([*BLOCKS, Block(3, 4)], held=True), 2) == stands()
    assert watch.show(picture(BLOCKS, hand=np.array([300.0, 370.0])), 3) == stands()
    assert watch.show(picture([*BLOCKS, Block(3, 4)]))[3] == pytest.approx(20.3, abs=3)


def test_an_arm_that_comes_back_is_not_taken_for_the_wall_behind_a_block():
    watch, four = Watch(), picture([*BLOCKS, Block(3, 4)])
    foot = max(block.box[1] for block in watch.looks[-1].blocks)
    arm = picture(BLOCKS)
    arm.paste((150, 110, 90), (100, 60, arm.width, round(foot)))
    for image in (arm, four, arm):
        watch.show(image, 1.5)
    assert not any(look.vacated for look in watch.looks)


@pytest.mark.parametrize(
    ("said", "spoil"),
    [
        ("black", lambda image: noisy(image.point(lambda level: level // 20))),
        ("blurred", lambda image: noisy(image.filter(ImageFilter.GaussianBlur(5)))),
        ("blank", lambda image: noisy(Image.new("RGB", image.size, (120, 60, 50)))),
        ("frozen", lambda image: image),
    ],
)
def test_a_bad_picture_masks_f_and_is_no_collapse(said, spoil):
    watch = Watch()
    assert watch.show(picture(BLOCKS), 0.9, spoil) is None
    assert said in watch.eye.trouble
    assert watch.show(picture(BLOCKS), 1.5) == stands()


def test_a_bumped_camera_is_noticed_and_loses_nothing():
    watch = Watch()
    assert not any(look.bumped for look in watch.looks)
    moved = Image.fromarray(np.roll(np.asarray(picture(BLOCKS)), (-14, 45), (0, 1)))
    assert watch.show(moved, 1.5) == stands()
    assert sum(look.bumped for look in watch.looks) == 1


def test_blocks_that_the_detector_overlooks_stay_while_they_look_the_same(monkeypatch):
    watch = Watch()
    watch.show(picture(BLOCKS), 1)  # for a second look at the top one
    monkeypatch.setattr("edge.tower.eye.measure", lambda *_: [])
    assert watch.show(picture(BLOCKS), 7) == stands()
    assert watch.show(picture([]), 3) == [-1] * 4


def test_a_block_that_the_detector_made_up_once_is_not_kept(monkeypatch):
    def once(*given):
        monkeypatch.setattr("edge.tower.eye.measure", measure)
        top = min(found := measure(*given), key=lambda each: each.face[1])
        left, upper, right, lower = top.face
        above = left, 2 * upper - lower, right, upper
        return [*found, replace(top, box=above, face=above)]

    watch = Watch()
    monkeypatch.setattr("edge.tower.eye.measure", once)
    watch.looks = []
    assert watch.show(picture(BLOCKS), 8) is None
    assert [len(look.blocks) for look in watch.looks[:3]] == [4, 3, 3]


def test_a_white_block_that_stood_from_the_start_leaves_a_grey_wall_and_no_shadow():
    wall = np.full((3, 120, 160), (130,), np.int16)
    (stood := wall.copy())[:, 60:80, 60:80] = 225
    assert glance.vacated((60, 60, 80, 80), 1, wall, stood, [])


def test_a_shadow_on_a_block_is_not_its_going():
    wall = np.full((3, 120, 160), (200,), np.int16)
    lit, shaded, box = wall.copy(), wall.copy(), (60, 60, 80, 80)
    lit[:, 60:80, 60:80] = np.reshape((180, 120, 60), (3, 1, 1))
    shaded[:, 60:80, 60:80] = np.reshape((108, 72, 36), (3, 1, 1))
    assert not glance.vacated(box, 1, shaded, lit, [wall])
    assert glance.vacated(box, 1, wall, lit, [])


def test_a_change_too_faint_to_count_does_not_keep_a_block_moving():
    watch = Watch()
    watch.looks, brighter = [], np.array(picture(BLOCKS).point(lambda level: level + 13))
    brighter[:40, :40] = 0  # what does count, far away
    watch.show(Image.fromarray(brighter), 3)
    assert min(block.still_s for block in watch.looks[-1].blocks) > 2


def test_blocks_outside_the_zone_are_never_counted():
    assert Watch(zone=(0.6, 1.0)).show(picture(BLOCKS)) == [-1] * 4


def test_a_camera_that_is_rolled_and_looks_down_measures_the_same():
    view = replace(VIEW, roll=0.04, pitch=0.3, centre_x=480.0, block_px=55.0)
    watch = Watch()
    watch.windower = Windower(Settings(watch.t, inputs=("camera",)))
    assert [watch.show(picture(BLOCKS[:count], view), 1.2) for count in range(4)][-1] == pytest.approx(
        [0, 8, 15.4, -1], abs=3
    )


def test_on_a_renderer_that_training_never_saw():
    figures = {name: value for name, value, _ in bench.tower(25, seed=2)}
    assert figures["blocks found with IoU above 0.85"] >= 96
    assert figures["offset error, median"] <= 0.5
    figures = {name: value for name, value, _ in bench.tasks(2, seed=2)}
    assert (figures["both"], figures["false collapses"]) == (100, 0)
