"""The melt-pool front end: frames in, one observation for each window of frames out.

An observation's value is the aligned crop's mean over the window and its standard deviation.
Its context holds the spectra of the head's and the tail's flicker, the pool's size and brightness,
and the main components of a thumbnail of the whole frame. Nothing adapts, so drift stays visible.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool1d, adaptive_avg_pool2d

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.device import BatchRunner
from beliefscope.core.inference.gpu import OnDevice
from beliefscope.core.inference.records import as_matrix, as_records, no_terms
from beliefscope.core.inference.tables import MISSING, Conditions, Flag, Observations
from beliefscope.core.io.source import SourceInfo
from beliefscope.core.meltpool.camera import CROP_COLUMNS, CROP_ROWS, DETAILS, HEAD_AT, Camera
from beliefscope.core.session.domains import FrontEnd

from .finder import COARSE, crop, find_pools, shrink

PIXELS_AT_ONCE = {"cpu": 2**23, "cuda": 2**24}
BANDS = 12  # at most, in each spectrum
SCENE = 24  # cells along each side of the whole frame's thumbnail
SCENE_COMPONENTS = 8
FAINTEST = 0.11  # of a typical pool's brightness: anything fainter is no pool
SPREAD_FLOOR = 0.005  # of that brightness
IDLE_SHARE = 0.75  # a window is idle unless more than this share of its frames show a pool
DEVIATION_PER_STEP = 0.89  # of Gaussian noise, over the mean step between neighbours
SIZES = ("peak", "area", "length", "width", "crop_peak", "crop_mean")  # each is taken as a log
MEASURES = (*SIZES, "background", "brightness", "noise")


def context_dtype(bands: int, scene: int) -> np.dtype:
    """`scene` counts the thumbnail's cells, or its main components once it has been scaled."""
    spectra = [(name, "f4", (bands,)) for name in ("head_spectrum", "tail_spectrum")]
    return np.dtype([*((name, "f4") for name in MEASURES), *spectra, ("scene", "f4", (scene,))])


class Usual(NamedTuple):
    """What the training windows were like."""

    anchor: np.ndarray  # the values' mean
    spread: np.ndarray  # and standard deviation
    context_mean: np.ndarray
    context_map: np.ndarray  # standardises the measures, and takes the scene's main components

    @classmethod
    def of(cls, raw: Observations) -> "Usual":
        context = as_matrix(raw.context)
        mean = context.mean(0)
        scale = 1 / (context.std(0) + 0.01)
        scene = as_records((context - mean) * scale, raw.context.dtype)["scene"]
        variances, axes = np.linalg.eigh(scene.T @ scene / len(scene))
        components = (axes / np.sqrt(variances.clip(1)))[:, -SCENE_COMPONENTS:]
        mapping = scale[:, None] * block_diag(np.eye(len(mean) - SCENE**2), components)
        return cls(raw.value.mean(0), raw.value.std(0), mean, mapping.astype(np.float32))

    def apply(self, raw: Observations, camera: Camera) -> Observations:
        sensor_noise = raw.noise[:, None] / np.float32(
            4 * camera.level
        )  # as it is in a crop's cell
        # In torch, since NumPy's own threads would compete with its.
        centred = torch.from_numpy(as_matrix(raw.context) - self.context_mean)
        context = (centred @ torch.from_numpy(self.context_map)).clamp(-6, 6).numpy()
        bands = raw.context["head_spectrum"].shape[1]
        return replace(
            raw,
            anchor=np.tile(self.anchor, (len(raw), 1)),
            spread=np.sqrt(self.spread**2 + sensor_noise**2 + np.float32(SPREAD_FLOOR**2)),
            context=as_records(context, context_dtype(bands, SCENE_COMPONENTS)),
        )


class MeltPoolFrontEnd(FrontEnd):
    """Windows are fixed to the recording: the first starts at frame 0, whatever `start` is.

    Without `usual`, observations are left unscaled, which is how training first sees them.
    """

    def __init__(
        self,
        camera: Camera,
        usual: Usual | None,
        info: SourceInfo,
        start: int,
        device: torch.device,
    ) -> None:
        self._camera = camera
        self._usual = usual
        self._info = info
        self._device = device
        self._next = start  # the index of the first frame that is held
        self._held: np.ndarray | None = None
        self._run: OnDevice[BatchRunner] | None = None
        self._latest_s = start / info.rate_hz
        self._conditions = Conditions.empty()
        self._broken = False  # by a gap, since the last window
        images = 2 if camera.window > 1 else 1  # the mean, and the flicker
        # A row of what `_measure` returns.
        self._row = np.dtype(
            [
                ("value", "f4", (images * CROP_ROWS * CROP_COLUMNS,)),
                ("details", DETAILS),
                ("noise", "f4"),
                ("share_with_pool", "f4"),
                ("context", context_dtype(min(camera.window // 2, BANDS), SCENE**2)),
            ]
        )

    @property
    def latest_s(self) -> float:
        return self._latest_s

    @property
    def conditions(self) -> Conditions:
        return self._conditions

    def feed(self, samples: np.ndarray) -> Observations:
        """`samples` is (frames, rows, columns)."""
        frames = np.asarray(samples)
        window = self._camera.window
        if frames.ndim != 3:
            raise BeliefscopeError(f"Feed frames as (count, rows, columns), not {frames.shape}.")
        if frames.dtype not in (np.uint8, np.uint16):
            frames = frames.astype(np.float32, copy=False)
        parts = []
        if len(frames):
            self._set_condition(0)
        if self._held is not None and len(self._held):  # complete that window without a big copy
            needed = window - len(self._held)
            joined = np.concatenate([self._held, frames[:needed]])
            frames = frames[needed:]
            if len(joined) < window:
                frames = joined
            else:
                parts.append(self._observe(joined))
        skipped = min(-self._next % window, len(frames))
        self._next += skipped
        whole = skipped + (len(frames) - skipped) // window * window
        parts.append(self._observe(frames[skipped:whole]))
        self._held = frames[whole:].copy()
        return Observations.join(parts)

    def finish(self) -> Observations:
        """A last window that is short of frames is padded, and flagged."""
        if self._held is None or not (count := len(self._held)):
            return self._observe(np.empty((0, 0, 0)))
        time_s = np.array([self._next + (count - 1) / 2]) / self._info.rate_hz
        last = self._observe(self._held.take(range(self._camera.window), axis=0, mode="wrap"))
        self._held = None
        flag = np.where(last.flag, last.flag, np.uint8(Flag.ARTEFACT))
        return replace(last, time_s=time_s, flag=flag)

    def skip(self, count: int) -> Observations:
        self._set_condition(MISSING)
        resumed = self._fed + count
        last = self.finish()
        self._next = resumed
        self._broken = True
        return last

    @property
    def _fed(self) -> int:
        return self._next + (0 if self._held is None else len(self._held))

    def _set_condition(self, code: int) -> None:
        if code != self._conditions.code[-1:].sum():
            change = Conditions(
                np.array([self._fed / self._info.rate_hz]), np.array([code], np.int8)
            )
            self._conditions = Conditions.join([self._conditions, change])

    def _observe(self, frames: np.ndarray) -> Observations:
        window = self._camera.window
        count = len(frames) // window
        result = as_matrix(np.empty(0, self._row))
        if count:
            result = self._runner(frames).run(lambda run: run(frames.reshape(count, -1)))
        time_s = (self._next + window * np.arange(count) + (window - 1) / 2) / self._info.rate_hz
        self._next += len(frames)
        self._latest_s = self._next / self._info.rate_hz

        rows = as_records(np.nan_to_num(result), self._row)
        idle = rows["share_with_pool"] <= IDLE_SHARE
        flag = np.select(
            [
                np.full(count, bool(count and self._mismatch)),
                ~np.isfinite(result).all(axis=1),
                idle,
            ],
            [Flag.UNFAMILIAR, Flag.ARTEFACT, Flag.IDLE],
        ).astype(np.uint8)
        details = rows["details"].copy()
        details[idle] = np.nan
        restart = (np.arange(count) == 0) & self._broken
        self._broken &= not count
        raw = Observations(
            time_s=time_s,
            value=rows["value"],
            anchor=rows["value"],
            spread=rows["value"],
            context=rows["context"],
            noise=rows["noise"].copy(),
            flag=flag,
            restart=restart,
            details=details,
            evidence=no_terms(count),
        )
        return self._usual.apply(raw, self._camera) if self._usual else raw

    def _runner(self, frames: np.ndarray) -> OnDevice[BatchRunner]:
        """Made when the first frames come, since a stream may not state their size or type."""
        if not self._run:
            self._shape = frames.shape[1:]
            self._dtype = frames.dtype
            trained = self._camera.bit_depth
            stored = 8 * frames.dtype.itemsize
            bits = self._info.bit_depth or (trained if stored // 2 < trained <= stored else stored)
            seen = replace(self._info, frame_shape=self._shape, bit_depth=bits)
            self._mismatch = self._camera.mismatch(seen)
            self._level = self._camera.level_at(bits)
            pixels = frames[0].size * self._camera.window
            dtype = torch.from_numpy(np.empty(0, frames.dtype)).dtype

            def build(device: torch.device) -> BatchRunner:
                batch = max(PIXELS_AT_ONCE[device.type] // pixels, 1)
                return BatchRunner(self._measure, device, batch, dtype)

            self._run = OnDevice(build, self._device)
        if (frames.shape[1:], frames.dtype) != (self._shape, self._dtype):
            raise BeliefscopeError("The frames have changed in size or type midway.")
        return self._run

    def _measure(self, rows: Tensor) -> Tensor:
        """(B, N x pixels) -> (B, value, details, noise, share of frames with a pool, context)."""
        camera = self._camera
        side = max(self._shape)
        frames = rows.view(len(rows), camera.window, *self._shape)
        fine = min(max(round(0.8 * camera.crop * side / CROP_COLUMNS), 1), min(self._shape) // 8)
        further = min(math.ceil(side / fine / (COARSE * 1.4)), min(self._shape) // fine // 2)
        image = shrink(frames, fine, 1 / self._level)
        pools = find_pools(shrink(image, further) if further > 1 else image, fine * further / side)
        crops = crop(image, fine / side, pools, camera.crop)

        # Most pixels are background, so the median step between neighbours is the sensor's noise.
        lines = frames[:, 0, :: max(self._shape[0] // 4, 1)].float()
        steps = lines.diff(dim=-1).abs().flatten(1)
        limit = 3 * steps.median(dim=1, keepdim=True).values + 1
        noise = torch.minimum(steps, limit).mean(1) * DEVIATION_PER_STEP

        mean = crops.mean(dim=1)
        flicker = [(crops - mean[:, None]).square().mean(1).sqrt()] if camera.window > 1 else []
        scene = adaptive_avg_pool2d(image.mean(dim=1), (SCENE, SCENE)).flatten(1)
        sizes = {
            "peak": pools.peak,
            "area": pools.area,
            "length": pools.length,
            "width": pools.width,
            "crop_peak": crops.flatten(2).amax(-1),
            "crop_mean": crops.mean((2, 3)),
        }
        measures = {name: (size.mean(1).clamp(min=0) + 1e-3).log() for name, size in sizes.items()}
        measures["background"] = pools.background.mean(1)
        measures["brightness"] = image.mean((1, 2, 3))
        measures["noise"] = (noise / self._level + 2e-3).log()
        details = {
            "head_x": side * pools.x[:, -1],
            "head_y": side * pools.y[:, -1],
            "heading": pools.heading,
            "crop_length": torch.full_like(noise, camera.crop * side),
            "area": side**2 * pools.area.mean(1),
            "length": side * pools.length.mean(1),
            "intensity": self._level * pools.peak.mean(1),
        }
        share_with_pool = (pools.peak > FAINTEST).float().mean(1)
        numbers = torch.stack(
            [
                *(details[name] for name in DETAILS.names or ()),
                noise,
                share_with_pool,
                *(measures[name] for name in MEASURES),
            ],
            dim=1,
        )
        value = torch.cat([mean, *flicker], dim=1).flatten(1)
        return torch.cat([value, numbers, self._spectra(crops), scene], dim=1)

    def _spectra(self, crops: Tensor) -> Tensor:
        """(B, 2 x bands) log amplitudes of the relative flicker of the head and of the tail."""
        window = self._camera.window
        head = int((HEAD_AT - 0.2) * CROP_COLUMNS)
        series = torch.stack(
            [crops[..., head:].mean((2, 3)), crops[..., :head].mean((2, 3))], dim=1
        )
        mean = series.mean(-1, keepdim=True)
        flicker = (series - mean) / (mean.abs() + 0.02)
        frame = torch.arange(window, device=crops.device)
        taper = torch.sin(math.pi * (frame + 0.5) / window)[:, None]
        phase = 2 * math.pi / window * frame[:, None] * frame[1 : window // 2 + 1]
        real = flicker @ (taper * phase.cos())
        imaginary = flicker @ (taper * phase.sin())
        power = real.square() + imaginary.square()
        if window // 2 > BANDS:
            power = adaptive_avg_pool1d(power, BANDS)
        return (power / window + 1e-7).log().flatten(1) / 2
