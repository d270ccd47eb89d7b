import mmap
import tempfile
import threading

import numpy as np
import pytest
import tifffile
from photo_samples import save, scene

import unmurk
from unmurk.media import spill
from unmurk.media.photo import read_photo


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "temporary").mkdir()
    return tmp_path / "temporary"


@pytest.mark.parametrize(
    "name, channels, dtype, output",
    [
        ("a.tif", 3, "f4", "tif"),
        ("a.tif", 1, "f4", "tif"),
        ("a.tif", 4, "f4", "png"),
        ("a.png", 2, "u2", "png"),
        ("a.jpg", 3, "u1", "jpg"),
    ],
)
def test_a_photo_held_in_a_file_gives_the_same_bytes(tmp_path, monkeypatch, name, channels, dtype, output):
    source = save(tmp_path / name, scene(150, 90, channels=channels, dtype=dtype))
    unmurk.restore_file(source, tmp_path / f"memory.{output}", task="both")
    monkeypatch.setattr(spill, "LARGEST_IN_MEMORY", 0)
    monkeypatch.setattr(spill, "_SECONDS_BETWEEN_RELEASES", 0.001)
    unmurk.restore_file(source, tmp_path / f"file.{output}", task="both")
    assert (tmp_path / f"file.{output}").read_bytes() == (tmp_path / f"memory.{output}").read_bytes()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_held_in_a_file_is_turned_upright(tmp_path, monkeypatch, orientation):
    tifffile.imwrite(tmp_path / "a.tif", scene(700, 9, dtype="u2"), extratags=[(274, "H", 1, orientation)])
    in_memory = read_photo(tmp_path / "a.tif").pixels
    monkeypatch.setattr(spill, "LARGEST_IN_MEMORY", 0)
    assert np.array_equal(read_photo(tmp_path / "a.tif").pixels, in_memory)


def test_a_large_picture_leaves_no_file_and_no_thread(temporary, monkeypatch):
    monkeypatch.setattr(spill, "LARGEST_IN_MEMORY", 1000)
    assert spill.empty_picture((10, 25), np.float32).base is None
    before = set(threading.enumerate())
    picture = spill.empty_picture((10, 26), np.float32)
    assert isinstance(picture.base, mmap.mmap) and not list(temporary.iterdir())
    started = set(threading.enumerate()) - before
    del picture
    for thread in started:
        thread.join(30)
        assert not thread.is_alive()


def test_memory_serves_when_the_temporary_folder_cannot(temporary, monkeypatch):
    monkeypatch.setattr(spill, "LARGEST_IN_MEMORY", 0)
    temporary.rmdir()
    picture = spill.empty_picture((4, 5, 3), np.uint16)
    assert picture.shape == (4, 5, 3) and picture.base is None
