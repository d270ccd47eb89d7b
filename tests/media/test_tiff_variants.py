from itertools import product

import numpy as np
import pytest
import tifffile

from unmurk.errors import MediaError
from unmurk.media.photo import read_photo

WHITE = {"u1": 255, "u2": 65535, "f2": 1, "f4": 1}


@pytest.mark.parametrize("dtype", WHITE)
@pytest.mark.parametrize("photometric", ["rgb", "minisblack", "miniswhite"])
def test_a_tiff_is_read_right_or_refused_by_its_kind(tmp_path, dtype, photometric):
    alphas = [None, "assocalpha", "unassalpha", "unspecified"]
    for alpha, planar, tile in product(alphas, [False, True], [None, (16, 16)]):
        shown = np.random.default_rng(0).uniform(0.5, 1, (20, 30, (3 if photometric == "rgb" else 1) + bool(alpha)))
        stored = shown.copy()
        if photometric == "miniswhite":
            stored[..., 0] = 1 - stored[..., 0]
        if alpha == "assocalpha":
            stored[..., :-1] *= stored[..., -1:]
        tifffile.imwrite(
            tmp_path / "a.tif",
            ((stored.transpose(2, 0, 1) if planar else stored) * WHITE[dtype]).astype(dtype).squeeze(),
            photometric=photometric,
            planarconfig=None if shown.shape[2] == 1 else "separate" if planar else "contig",
            extrasamples=[alpha] if alpha else None,
            tile=tile,
        )
        try:
            pixels = read_photo(tmp_path / "a.tif").pixels
        except MediaError as error:
            assert "is a TIFF with" in str(error)
            assert planar or photometric == "miniswhite" or alpha == "assocalpha"
        else:
            assert np.abs(pixels / WHITE[dtype] - shown).max() < 0.02, (alpha, planar, tile)


@pytest.mark.parametrize(
    "tag, value, cause",
    [
        ("Compression", 6, "old-style JPEG"),
        ("BitsPerSample", (12,) * 3, "12-bit"),
        ("BitsPerSample", (4,) * 3, "4-bit"),
    ],
)
def test_an_unsupported_tiff_is_not_called_damaged(tmp_path, tag, value, cause):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8, 3), np.uint16))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages[0].tags[tag].overwrite(value)
    with pytest.raises(MediaError, match=cause):
        read_photo(tmp_path / "a.tif")
