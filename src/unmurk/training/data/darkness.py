"""Make a well-lit photo look as if it had been taken in the dark."""

import cv2
import numpy as np
from numpy.random import Generator

from unmurk.training.data.camera import Grain, Saving, log_uniform, normal, tint
from unmurk.training.data.patches import Patch

GAMMA = 2.2
TINY = 1e-6
SRGB_GAMMA, TOE = 2.4, 0.055
LINEAR_BLACK = (TOE / (1 + TOE)) ** SRGB_GAMMA
EVEN_NORMAL_DRAWS = np.array([-1.5, -0.68, -0.21, 0.21, 0.68, 1.5], np.float32)  # the mean of each sixth
WELL_LIT = 0.44  # the mean level that a target is brought towards


def _smoothstep(values: np.ndarray, low: float, high: float) -> np.ndarray:
    ramp = ((values - low) / (high - low)).clip(0, 1)
    return ramp * ramp * (3 - 2 * ramp)


def _lift(planes: np.ndarray, gain: np.ndarray | float) -> np.ndarray:
    """Scale the shadows by `gain`, while white stays white and hues hardly move."""
    return planes * gain / (1 + (gain - 1) * (0.5 * planes.max(0) + 0.5 * planes))


class Lamps:
    """Bright spots with a glow. They shine in the dark picture and in the target alike."""

    def __init__(self, rng: Generator) -> None:
        count = rng.integers(1, 9) if rng.random() < 0.35 else 0
        self.lamps = [
            (*rng.random(2).tolist(), log_uniform(rng, 0.003, 0.03), rng.uniform(0.5, 4) * tint(rng, 0.35))
            for _ in range(count)
        ]

    def light(self, patch: Patch) -> np.ndarray | float:
        light: np.ndarray | float = 0.0
        for row, column, radius, colour in self.lamps:
            spread = ((patch.rows - row) / radius)[:, None] ** 2 + ((patch.columns - column) / radius) ** 2 + 1
            light = light + colour / (spread * spread)
        return light


class Darkness:
    """Less light, unevenly, through a noisy sensor and a tone curve. Backlight keeps the brightest parts lit."""

    def __init__(self, rng: Generator, copy: Patch, *, backlit: bool = False, most_exposure: float = 0.75) -> None:
        level = float(copy.target.mean())
        # A dim target would teach that a dark picture may stay dark, and a pale one would teach glare.
        self.lift = float(np.clip(WELL_LIT / (1 - WELL_LIT) * (1 - level) / max(level, 0.05), 0.65, 2.5))
        self.exposure = log_uniform(rng, 0.12, 0.45) if backlit else log_uniform(rng, 0.07, most_exposure)
        self.contrast = 0.85 + rng.uniform(0, 0.7) * rng.random() ** 0.5
        self.shoulder = rng.uniform(0, 0.7) * self.exposure**0.3  # underexposure undoes the camera's roll-off
        self.keeps_white = rng.random() < 0.3  # as at night, when lit walls and signs are as bright as by day
        self.street_light = tint(rng, 0.25) ** 0.5 if self.keeps_white else 1.0
        cells = int(rng.integers(2, 6))
        # The most uneven light is a flash or a street lamp, whose pool needs no lifting.
        self.shading = normal(rng, cells, cells) * (rng.random() * rng.choice([0, 0.55, 1.4], p=[0.65, 0.28, 0.07]))
        self.white_balance = tint(rng, rng.choice([0.01, 0.05]))
        self.lit_from = rng.uniform(0.7, 0.95) if rng.random() < 0.3 else None
        if backlit:
            self.lit_from = max(0.45, float(np.quantile(copy.target[:, ::4, ::4].mean(0), rng.uniform(0.55, 0.9))))
        self.lit_level = rng.uniform(0.6, 1)
        brightness = cv2.resize(copy.target.mean(0), (16, 16), interpolation=cv2.INTER_AREA)
        self.lit_regions = _smoothstep(brightness, (self.lit_from or 1) - 0.35, (self.lit_from or 1) - 0.1)
        self.lamps = Lamps(rng)
        self.shot_noise = log_uniform(rng, 0.002, 0.05)
        self.read_noise = self.shot_noise * log_uniform(rng, 0.08, 0.4)
        self.black = normal(rng, 3, 1, 1) * 0.0007 + rng.uniform(-0.002, 0.002)
        self.black += (rng.random() < 0.15) * rng.uniform(0, 0.02 + 0.15 * self.exposure)  # flare, or a matte look
        self.grain, self.saving = Grain(rng), Saving(rng, jpeg_share=0.6)

    def __call__(self, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        target = patch.target * self.lift / (1 + (self.lift - 1) * patch.target)
        target = np.minimum(target * self.street_light, 1)
        source = target if patch.input is patch.target else patch.input
        relaxed = source * (1 - self.shoulder) / (1 - self.shoulder * source)
        # Contrast turns about mid-grey, so that it does not change the exposure much.
        dark = (2 * relaxed + TINY) ** self.contrast * (0.5 * self.exposure * np.exp(patch.field(self.shading)))
        dark = np.minimum(dark * self.white_balance, source)
        if self.keeps_white:
            dark = _lift(source, (0.6 * dark / (source + TINY)).clip(0.03, 1))
        if self.lit_from is not None:
            lit = _smoothstep(patch.target.mean(0), self.lit_from - 0.2, self.lit_from + 0.1)
            dark += (source - dark) * (lit * patch.field(self.lit_regions) * self.lit_level)
        if self.lamps.lamps:
            light = self.lamps.light(patch)
            dark, target = (np.minimum(((x + TINY) ** GAMMA + light) ** (1 / GAMMA), 1) for x in (dark, target))
        return self.capture(dark, patch), target

    def capture(self, dark: np.ndarray, patch: Patch) -> np.ndarray:
        # Under the gamma curve, shot noise grows only in the deepest shadows and then levels off.
        noise = np.sqrt(self.read_noise**2 + self.shot_noise**2 * np.minimum(dark, 0.2)) * (1 - dark * dark)
        return self.saving(dark + self.black * (1 - dark) + noise * self.grain(patch), patch)


class RawDarkness(Darkness):
    """As a RAW file at high ISO is developed. Noise cut off at black, then white-balanced, leaves a purple veil."""

    def __init__(self, rng: Generator, copy: Patch) -> None:
        super().__init__(rng, copy, most_exposure=0.45)
        self.rng, self.blur = rng, rng.uniform(0.4, 1)  # demosaicing's
        white_balance = np.array([2.2, 1, 2.2], np.float32)[:, None, None] * tint(rng, 0.3)
        self.sensor_noise = white_balance * (log_uniform(rng, 0.002, 0.04) * self.exposure**1.5)

    def capture(self, dark: np.ndarray, patch: Patch) -> np.ndarray:
        if patch.is_copy:  # shrinking leaves the veil without the grain
            draws = EVEN_NORMAL_DRAWS[:, None, None, None]
        else:
            planes = (cv2.GaussianBlur(plane, (0, 0), self.blur) for plane in normal(self.rng, *dark.shape))
            draws = np.stack([plane / (plane.std() + TINY) for plane in planes])[None]
        linear = (((dark + TOE) / (1 + TOE)) ** SRGB_GAMMA + self.sensor_noise * draws).clip(LINEAR_BLACK, 1)
        return (linear ** (1 / SRGB_GAMMA) * (1 + TOE) - TOE).mean(0).clip(0, 1)


class RealNight:
    """A real night photo, with a made-up target: shadows lifted, and hues and highlights kept."""

    def __init__(self, rng: Generator, copy: Patch) -> None:
        self.black = float(np.quantile(copy.target[:, ::4, ::4], 0.005))  # a faded black would be lifted into a veil
        sparse = self._unfaded(copy)[:, ::4, ::4]
        gain = next((gain for gain in (1.5, 2, 2.5, 3, 3.5) if _lift(sparse, gain).mean() > 0.33), 4)
        lit = _smoothstep(cv2.resize(copy.target.max(0), (8, 8), interpolation=cv2.INTER_AREA), 0.12, 0.55)
        self.gain = gain ** (1 - 0.75 * lit)  # the whole gain would wash out a lit face
        self.exposure, self.noise = rng.uniform(0.6, 1), log_uniform(rng, 0.002, 0.015)
        self.grain, self.saving = Grain(rng), Saving(rng, jpeg_share=0.8)

    def _unfaded(self, patch: Patch) -> np.ndarray:
        return (patch.target - self.black).clip(0) / (1 - self.black + TINY)

    def __call__(self, patch: Patch) -> tuple[np.ndarray, np.ndarray]:
        dark = _lift(patch.target, self.exposure) + self.noise * self.grain(patch)
        return self.saving(dark, patch), _lift(self._unfaded(patch), patch.field(self.gain))
