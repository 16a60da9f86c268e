"""cotrust tower, correct and calibrate camera."""

import json
import select
import time
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

from edge import events as ev
from edge.errors import UserError
from edge.formats import labels, mcap_reader, video
from edge.formats.mcap_writer import RecordingWriter
from edge.formats.recording import About
from edge.site import CameraSite, Site
from edge.sources.camera import Camera
from edge.tower.lens import read_lens
from host_tools import chessboard
from host_tools.cell.camera import VIEW
from host_tools.sim.construction import Block, rubble
from host_tools.sim.picture.view import View
from tests.pictures import picture
from tests.support import cotrust, eventually, json_lines, refusal

BLOCKS = [Block(-24, 1), Block(24, 1), Block(5, 2), Block(-3, 3), Block(3, 4)]
STEPS = [BLOCKS[:count] for count in range(6)] + [rubble(BLOCKS, np.random.default_rng(3))]
F = [0, 0, 10, 32, 49.6]


def test_successive_steps_and_a_collapse_and_their_drawings(tmp_path):
    for number, step in enumerate(STEPS):
        picture(step).save(tmp_path / f"{number}.png")
    picture(BLOCKS).filter(ImageFilter.GaussianBlur(6)).save(tmp_path / "5b.png")
    lines = json_lines("tower", tmp_path, "--json", "--draw", tmp_path / "drawn")
    assert (lines[0]["blocks"], lines[0]["risk"]) == ([], [-1] * 10)
    assert [block["layer"] for block in lines[5]["blocks"]] == [1, 1, 2, 3, 4]
    assert [block["skew"] for block in lines[5]["blocks"]] == pytest.approx([0, 0, 10, 24, 24], abs=2)
    assert lines[5]["risk"] == lines[6]["risk"] == pytest.approx(F + [-1] * 5, abs=3)
    assert "blurred" in lines[6]["trouble"]
    assert lines[7]["risk"] == lines[5]["risk"][:5] + [-2] * 5
    drawn = np.asarray(Image.open(tmp_path / "drawn/0005-5.jpg")).astype(int)
    assert np.count_nonzero(abs(drawn - (255, 230, 0)).sum(2) < 120) > 100  # the supports' lines


def test_a_phone_photo_reads_as_the_plain_picture_does(tmp_path):
    image, exif = (
        picture(BLOCKS, replace(VIEW, size=(1280, 960), block_px=80.0, centre_x=600.0, table_y=850.0)),
        Image.Exif(),
    )
    exif[0x0112] = 6
    image.resize((4032, 3024), Image.Resampling.BICUBIC).rotate(90, expand=True).save(
        tmp_path / "turned.JPG", exif=exif
    )
    image.convert("L").save(tmp_path / "grey.png")
    image.convert("RGBA").save(tmp_path / "alpha.webp", lossless=True)
    for line in json_lines("tower", tmp_path, "--json"):
        assert [block["skew"] for block in line["blocks"]] == pytest.approx([0, 0, 10, 24, 24], abs=2)


def test_small_blocks_in_a_large_picture_and_none_in_an_empty_one(tmp_path):
    picture([Block(0, 1), Block(4, 2), Block(0, 3)], View((1920, 1080), 44.0, 1300.0, 900.0, 2000.0)).save(
        tmp_path / "a.jpg"
    )
    Image.new("RGB", (3, 2), "white").save(tmp_path / "b.png")
    Image.effect_noise((640, 480), 60).save(tmp_path / "c.png")
    small, *empty = json_lines("tower", tmp_path, "--json")
    assert [block["skew"] for block in small["blocks"]] == pytest.approx([0, 8, 12], abs=2)
    assert [line["blocks"] for line in empty] == [[], []]


def write_video(path, steps, seconds):
    film = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, VIEW.size)
    for step in steps:
        frame = np.asarray(picture(step))[..., ::-1].copy()
        for _ in range(round(25 * seconds)):
            film.write(frame)
    film.release()
    return path


def test_a_video_gives_a_line_for_each_placement(tmp_path):
    lines = json_lines("tower", write_video(tmp_path / "task.MP4", STEPS, 3), "--json")
    assert [int(line["t"] / 3) for line in lines] == list(range(7))
    assert lines[-1]["risk"] == pytest.approx(F + [-2] * 5, abs=3)
    (tmp_path / "bad.mp4").write_text("no")
    assert "cannot be read as a video" in refusal("tower", tmp_path / "bad.mp4")


def test_the_service_plays_a_video_and_sends_a_feed_and_a_crop_only_when_asked(tmp_path):
    def next_of(kind):
        def poll():
            return [
                each
                for each in camera.poll(select.select(camera.descriptors(), [], [], 0.1)[0])
                if isinstance(each, kind)
            ]

        return eventually(poll)[0]

    settings = CameraSite(write_video(tmp_path / "task.mp4", STEPS[5:6], 1))
    with closing(
        Camera(Site(None, hand_camera=settings, state=tmp_path), settings, time.monotonic)
    ) as camera:
        look = next_of(ev.Detections)
        assert (len(look.blocks), look.vacated, camera.picture) == (5, None, "")
        camera.feed(True)
        camera.crop([each.box for each in look.blocks])
        assert next_of(ev.Crop).jpeg[:4] == camera.picture[:4] == "/9j/"


def test_a_usb_camera_that_gives_nothing_is_named():
    with pytest.raises(UserError, match="/dev/null gives no picture"):
        next(video.read_usb("/dev/null", (640, 480), 10))


@pytest.mark.parametrize(
    "text", ["3 0.5 0.5 0.2 0.4\r\n\r\n", "\ufeff0\t0.5\t0.5\t0.2\t0.4 0.93", "0 .4 .3 .6 .3 .6 .7 .4 .7"]
)
def test_labels_as_tools_write_them(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert labels.read_labels(tmp_path / "a.txt") == pytest.approx(np.array([[0.4, 0.3, 0.6, 0.7]]))
    for wrong in ("0 320 240 10 10", "0,5 0,5 0,2 0,4", "0 0.5 0.5"):
        (tmp_path / "a.txt").write_text(wrong)
        with pytest.raises(UserError, match="line 1, is not a YOLO box"):
            labels.read_labels(tmp_path / "a.txt")


def through_a_lens(image, k1):
    """The division model, as the picture's maker would apply it."""
    half = np.array(image.size) / 2
    points = (np.stack(np.meshgrid(*(np.arange(side) + 0.5 for side in image.size)), -1) - half) / half[0]
    source = points / (1 + k1 * (points**2).sum(-1, keepdims=True)) * half[0] + half - 0.5
    return Image.fromarray(
        cv2.remap(
            np.asarray(image),
            source.astype(np.float32),
            None,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
    )


def test_a_board_that_fills_the_picture_is_found_every_time():
    near = Image.fromarray(cv2.blur(np.asarray(chessboard.page().reduce(2)), (3, 3)))
    for _ in range(5):
        assert chessboard.corners_in(near, "near")[0, 0] == pytest.approx([225, 215], abs=0.1)


def test_a_calibration_finds_scale_tilt_and_distortion_and_is_used(tmp_path):
    view = View((1280, 960), 100.0, 760.0, 880.0, 600.0, pitch=0.25, roll=0.03)
    page = np.asarray(chessboard.page().reduce(2).convert("RGB"))
    to_page = view.onto_plane(np.array([-150.0, 0, 279]), np.array([0.2, 0, 0]), np.array([0, 0, -0.2]))
    stood = cv2.warpPerspective(
        cv2.blur(page, (2, 2)),
        to_page,
        view.size,
        flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR,
        borderValue=(99,) * 3,
    )
    through_a_lens(Image.fromarray(stood), -0.08).save(tmp_path / "board.png")
    (fit,) = json_lines(
        "calibrate", "camera", tmp_path / "board.png", "--out", tmp_path / "camera.json", "--json"
    )
    assert (fit["k1"], abs(fit["roll"])) == (pytest.approx(-0.08, abs=0.01), pytest.approx(1.7, abs=0.5))
    assert (fit["taper"] > 0.05, fit["error_mm"] < 0.1, Image.open(fit["picture"]).size) == (
        True,
        True,
        (1200, 900),
    )
    assert read_lens(tmp_path / "camera.json").fits((640, 480))

    through_a_lens(picture(BLOCKS, view), -0.08).save(tmp_path / "tower.png")
    (line,) = json_lines(
        "tower", tmp_path / "tower.png", "--calibration", tmp_path / "camera.json", "--block-mm", 99, "--json"
    )
    assert [block["offset_mm"] for block in line["blocks"]] == pytest.approx([0, 0, 5, -8, 6], abs=0.7)
    assert "the board is not found" in refusal(
        "calibrate", "camera", tmp_path / "tower.png", "--out", tmp_path / "x.json"
    )
    assert cotrust("calibrate", "camera", "--board", tmp_path / "board.pdf").returncode == 0
    assert b"/MediaBox [ 0 0 595." in (tmp_path / "board.pdf").read_bytes()  # A4's width, in points


def test_a_correction_afterwards_reaches_training_and_keeps_the_original(tmp_path):
    faces = [
        (280 + 2 * x, 900 - 80 * layer, 360 + 2 * x, 980 - 80 * layer) for layer, x in enumerate((0, 3, 1), 1)
    ]
    with (path := tmp_path / "a.mcap").open("wb") as file:
        writer = RecordingWriter(file, About("Ana"), ev.Settings(100.0, ("camera",)))
        for tenth in range(45):
            t = 100 + tenth / 10
            writer.write(
                [
                    ev.Detections(t, t, [ev.Sighting(face, face) for face in faces[: tenth // 10]], []),
                    ev.Tick(t),
                ]
            )
        writer.finish()
    original = path.read_bytes()

    def rows(*options):
        return [
            (row["layer"], row["offset_mm"], row["collapsed"])
            for row in json_lines("correct", path, *options, "--json")
        ]

    def risk_at(t):
        return next(window.risk[:4] for at, window in mcap_reader.read(path).windows() if at > 100 + t)

    assert rows() == [(1, 0, False), (2, 3, False), (3, -2, False)]
    assert "only 3 rows" in refusal("correct", path, "--remove", 4)
    rows("--change", 2, "--offset", "-5")
    rows("--remove", 3)
    assert rows("--add", 3.5, "--collapsed") == [(1, 0, False), (2, -5, False), (1, 0, True)]
    assert (risk_at(2.2), risk_at(3.7)) == ([0, 10, -1, -1], [0, 10, -2, -2])
    assert path.read_bytes() == original
    (would,) = json_lines("erase", "ana", tmp_path, "--dry-run", "--json")
    assert len(would["would_erase"]) == 2
    assert cotrust("convert", path, "--out", copy := tmp_path / "copy.mcap").returncode == 0
    assert json_lines("correct", copy, "--json") == json_lines("correct", path, "--json")
    assert json.dumps(rows("--reset")[1]) == "[2, 3.0, false]"
    assert risk_at(2.2) == [0, 6, -1, -1]
