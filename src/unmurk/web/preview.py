"""Before and after as sRGB JPEGs, which a browser can show whatever the photo's own format."""

import json
import secrets
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyvips
from starlette.responses import Response

from unmurk.engine.pipeline import Engine
from unmurk.jobs.job import Options
from unmurk.jobs.memory import MemoryBudget
from unmurk.media.photo import Photo, open_photo, write_photo
from unmurk.media.planes import rgb_of

PREVIEW_SIDE = 1600


def preview(source: Path, full_size: bool, engine: Engine, options: Options, budget: MemoryBudget) -> Response:
    with open_photo(source, options.max_pixels) as file:
        header = file.decoder
        with budget.reserve(int(header.width * header.height * header.pixel_bytes * file.format.working_copies)):
            photo = file.read()
            height, width, _ = photo.rgb.shape
            found = engine.diagnose(photo.rgb).task  # before shrinking, so that the download cannot decide otherwise
            asked = options.task or engine.default_task
            task = found if asked == "auto" else asked
            if not full_size:
                photo = _shrunk(photo)
            before = after = _jpeg(replace(photo, out_of_range=None), source.with_name("before.jpg"))
            if task != "none":
                photo.rgb = engine.restore(photo.rgb, task, options.strength, in_place=True).pixels
                after = _jpeg(photo, source.with_name("after.jpg"))
    facts = {"format": photo.format.name, "width": width, "height": height, "found": found, "task": task}
    return _form(facts, before=before, after=after)


def _shrunk(photo: Photo) -> Photo:
    height, width, channels = photo.pixels.shape
    scale = PREVIEW_SIDE / max(height, width)
    if scale >= 1:
        return photo
    small = pyvips.Image.new_from_array(photo.pixels).resize(scale, kernel="linear")
    pixels = np.asarray(small.numpy()).reshape(small.height, small.width, channels)
    return replace(photo, pixels=pixels, rgb=rgb_of(pixels), out_of_range=None)


def _jpeg(photo: Photo, path: Path) -> bytes:
    write_photo(photo, path, strip_metadata=True)
    return path.read_bytes()


def _form(facts: dict[str, object], **pictures: bytes) -> Response:
    """The one type of answer with several files that a browser can take apart by itself."""
    boundary = secrets.token_hex(16)
    start = f"--{boundary}\r\nContent-Disposition: form-data; name="
    pieces = [f'{start}"facts"\r\n\r\n{json.dumps(facts)}\r\n'.encode()]
    for name, jpeg in pictures.items():
        pieces += [
            f'{start}"{name}"; filename="{name}.jpg"\r\nContent-Type: image/jpeg\r\n\r\n'.encode(),
            jpeg,
            b"\r\n",
        ]
    pieces.append(f"--{boundary}--\r\n".encode())
    return Response(b"".join(pieces), media_type=f"multipart/form-data; boundary={boundary}")
