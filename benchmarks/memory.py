"""Peak memory of `unmurk restore --task both`, for each way that a photo can be stored.

python benchmarks/memory.py FOLDER [NAME...] [--size 12|120] [--copies 6]

The inputs are made once and kept in FOLDER. At 120 MP they take gigabytes, of disk and of memory to make.
"""

import argparse
import multiprocessing
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from commands import UNMURK, run

SIZES = {12: (4000, 3000), 120: (12648, 9488)}
ROTATED = 6  # EXIF's quarter turn


def _pixels(size: tuple[int, int], depth: str):
    from inputs import photo  # here, so that the measuring process stays small

    return photo("lowlight", size, depth)


def _vips(path: Path, size: tuple[int, int], depth: str = "uint8", orientation: int = 1, **options: object) -> None:
    import pyvips

    interpretation = {"uint8": "srgb", "uint16": "rgb16", "float32": "scrgb"}[depth]
    image = pyvips.Image.new_from_array(_pixels(size, depth), interpretation=interpretation)
    if depth == "float32":
        image = (image[0] > 0.137).ifthenelse(image + 1, image)  # highlights beyond white
    image = image.copy()
    image.set_type(pyvips.GValue.gint_type, "orientation", orientation)
    image.write_to_file(str(path), **options)


def _one_strip_tiff(path: Path, size: tuple[int, int]) -> None:
    import tifffile

    tifffile.imwrite(path, _pixels(size, "uint16"), compression="zlib", rowsperstrip=size[1])


def _grid_avif(path: Path, size: tuple[int, int]) -> None:
    from unmurk.media import formats
    from unmurk.media.photo import Photo, write_photo

    pixels = _pixels(size, "uint8")
    write_photo(Photo(pixels, pixels, formats.AVIF, 8), path, quality=80)


def _heic(path: Path, size: tuple[int, int], depth: str = "uint8") -> None:
    import pillow_heif

    heif = pillow_heif.from_bytes("RGB" if depth == "uint8" else "RGB;16", size, _pixels(size, depth).tobytes())
    heif.save(path, quality=50, tile_size=512, enc_params={"preset": "ultrafast"})


def _bmp(path: Path, size: tuple[int, int]) -> None:
    from PIL import Image

    Image.fromarray(_pixels(size, "uint8")).save(path)


def _dng(path: Path, size: tuple[int, int]) -> None:
    import tifffile

    tags = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50706, "B", 4, (1, 4, 0, 0))]
    tifffile.imwrite(path, _pixels(size, "uint16")[..., 1] // 8, photometric="cfa", extratags=tags)


MAKERS: dict[str, Callable[[Path, tuple[int, int]], None]] = {
    "plain.jpg": partial(_vips, Q=92, subsample_mode="on"),
    "progressive-rotated.jpg": partial(_vips, Q=92, interlace=True, orientation=ROTATED),
    "8-bit.png": partial(_vips, compression=1),
    "16-bit.png": partial(_vips, depth="uint16", compression=1),
    "16-bit-interlaced.png": partial(_vips, depth="uint16", compression=1, interlace=True),
    "16-bit-rotated.tif": partial(_vips, depth="uint16", orientation=ROTATED),
    "16-bit-one-strip.tif": _one_strip_tiff,
    "float.tif": partial(_vips, depth="float32"),
    "lossy.webp": partial(_vips, Q=90, effort=0),
    "lossless.webp": partial(_vips, lossless=True, effort=1, Q=20),
    "grid.avif": _grid_avif,
    "8-bit.avif": partial(_vips, Q=80, effort=0, bitdepth=8),
    "10-bit.avif": partial(_vips, depth="uint16", Q=80, effort=0, bitdepth=10),
    "8-bit.heic": _heic,
    "10-bit.heic": partial(_heic, depth="uint16"),
    "plain.bmp": _bmp,
    "bayer.dng": _dng,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", choices=list(MAKERS))
    parser.add_argument("--size", type=int, choices=SIZES, default=12, help="in megapixels")
    parser.add_argument("--copies", type=int, default=1, help="restore a folder of this many")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.names or MAKERS:
        source = args.folder / f"{args.size}-{name}"
        if not source.exists():
            with multiprocessing.Pool(1) as maker:
                maker.apply(MAKERS[name], (source, SIZES[args.size]))
        with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
            (inputs := Path(scratch, "inputs")).mkdir()
            for copy in range(args.copies):
                (inputs / f"{copy}-{name}").hardlink_to(source)
            usage = run([*UNMURK, "restore", inputs, "--task", "both"])
        print(f"{name:26}{usage.megabytes:6.0f} MB{usage.seconds:7.1f} s", flush=True)


if __name__ == "__main__":
    main()
