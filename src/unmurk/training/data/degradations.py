"""Every degradation that a recipe can name. Each is drawn once for a scene, then applied to its patches."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from unmurk.training.data.camera import Grain, Saving, log_uniform, normal, tint
from unmurk.training.data.darkness import Darkness, RawDarkness, RealNight
from unmurk.training.data.graphics import cut_out, document, snow
from unmurk.training.data.haze import Haze, IndoorHaze
from unmurk.training.data.patches import Patch

Degrade = Callable[[Patch], tuple[np.ndarray, np.ndarray]]


def unchanged(rng: Generator, copy: Patch) -> Degrade:
    return lambda patch: (patch.input, patch.target)


def varied(rng: Generator, copy: Patch) -> Degrade:
    """A real pair as another exposure or another file format would have given it."""
    gain = log_uniform(rng, 0.75, 1.3) if copy.input.mean() < 0.25 else rng.uniform(0.92, 1.05)
    colour = tint(rng, 0.03)
    saving = Saving(rng, jpeg_share=0.5, worst_quality=70)
    return lambda patch: (saving(patch.input * (gain * colour), patch), np.minimum(patch.target * colour, 1))


def whitened_smoke(rng: Generator, copy: Patch) -> Degrade:
    """A real hazy pair without its smoke's own colour. That is mostly blue, which teaches to turn grey fog brown."""
    cast = (copy.input.mean((1, 2), keepdims=True) + 0.01) / (copy.target.mean((1, 2), keepdims=True) + 0.01)
    balance, vary = (cast.mean() / cast) ** rng.uniform(0.6, 1.3), varied(rng, copy)
    return lambda patch: vary(replace(patch, input=patch.input * balance))


def regraded(rng: Generator, copy: Patch) -> Degrade:
    """The same photo with slightly other colours and contrast. It needs what it needed before."""
    colour, gamma = tint(rng, 0.05) * rng.uniform(0.92, 1.1), rng.uniform(0.9, 1.1)
    noise, grain = log_uniform(rng, 0.001, 0.02), Grain(rng)

    def degrade(patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        target = np.minimum((patch.target + 1e-6) ** gamma * colour, 1)
        return (target + noise * grain(patch)).clip(0, 1), target

    return degrade


def flat(rng: Generator, copy: Patch, *, dark: bool = False) -> Degrade:
    """A wall or a sky: nearly one colour, to be left as it is but for its noise. A dark one is lifted only a little."""
    level = log_uniform(rng, 0.001, 0.15) if dark else rng.uniform(0.4, 1.1)
    colours = (level * tint(rng, 0.15) * np.exp(normal(rng, 2, 2) * rng.uniform(0, 0.15))).clip(0, 1)
    noise, grain, saving = log_uniform(rng, 0.0005, 0.008), Grain(rng), Saving(rng, jpeg_share=0.5)

    def degrade(patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        target = patch.field(colours)
        return saving(target + noise * grain(patch), patch), target * (3 if dark else 1)

    return degrade


def dark_and_hazy(rng: Generator, copy: Patch) -> Degrade:
    haze, darkness = Haze(rng, copy, least=0.6), Darkness(rng, copy, most_exposure=0.3)
    return lambda patch: (darkness(replace(patch, input=haze(patch)[0]))[0], patch.target)


def behind_subject(behind: Callable[[Generator, Patch], Degrade], rng: Generator, copy: Patch) -> Degrade:
    """Something near the camera stands clear of the fog, or is reached by the flash."""
    degrade_rest, cells = behind(rng, copy), int(rng.integers(5, 14))
    nearness = normal(rng, cells, cells) + normal(rng, cells) + np.linspace(0, 3, cells, dtype=np.float32)[:, None]
    edge, shade = float(np.quantile(copy.field(nearness), rng.uniform(0.55, 0.9))), rng.uniform(0.4, 1)

    def degrade(patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        subject, near = patch.target * shade, ((patch.field(nearness) - edge) * 8).clip(0, 1)
        degraded, target = (rest + near * (subject - rest) for rest in degrade_rest(patch))
        return degraded, target

    return degrade


def lamp_lit(rng: Generator, copy: Patch) -> Degrade:
    """Dim tungsten or sodium light: red may be well exposed while the picture is dark."""
    darkness, warmth = Darkness(rng, copy, most_exposure=0.6), rng.uniform(0.3, 1)
    colour = np.array([1 + 0.7 * warmth, 1 - 0.35 * warmth, 1 - 0.95 * warmth], np.float32).reshape(3, 1, 1)

    def degrade(patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        dark, target = (np.minimum(each * colour, 1) for each in darkness(patch))
        return dark, target

    return degrade


DEGRADATIONS: dict[str, Callable[[Generator, Patch], Degrade]] = {
    "none": unchanged,
    "vary": varied,
    "white-smoke": whitened_smoke,
    "regrade": regraded,
    "flat": flat,
    "dark-flat": partial(flat, dark=True),
    "document": document,
    "cut-out": cut_out,
    "snow": snow,
    "dark": Darkness,
    "deep-dark": partial(Darkness, most_exposure=0.42),
    "raw-dark": RawDarkness,
    "real-night": RealNight,
    "lamp-lit": lamp_lit,
    "flash": partial(behind_subject, partial(Darkness, most_exposure=0.25)),
    "backlight": partial(Darkness, backlit=True),
    "haze": Haze,
    "even-haze": partial(Haze, plain_share=1),
    "thick-haze": partial(Haze, least=0.15),
    "dense-haze": partial(Haze, least=1.3),
    "far-haze": partial(behind_subject, partial(Haze, least=0.7)),
    "indoor-haze": IndoorHaze,
    "both": dark_and_hazy,
}
