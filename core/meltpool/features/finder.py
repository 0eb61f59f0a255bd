"""Finding the pool in each frame, and cutting it out with its head to the right.

Lengths are in shares of the frame's longer side, so the same code serves any sensor.
Shapes: B windows, N frames in each.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from beliefscope.core.meltpool.camera import CROP_COLUMNS, CROP_ROWS, HEAD_AT

COARSE = 32  # cells along the longer side of the image in which the pool is looked for
BLUR = 0.035  # wide enough that spatter, being small, fades beside the pool
CORE = 0.08  # how far from the brightest point the head is sought
REACH = 0.22  # and the tail


class Pools(NamedTuple):
    """Each (B, N), unless marked."""

    x: Tensor  # of the head
    y: Tensor
    heading: Tensor  # (B,) radians from the x axis towards the y axis; the tail is opposite
    peak: Tensor  # of the blurred image, above the background
    background: Tensor  # (B, 1)
    area: Tensor  # above half of the pool's own brightest
    length: Tensor
    width: Tensor


def shrink(frames: Tensor, factor: int, scale: float = 1.0) -> Tensor:
    """`scale` times the means of `factor` x `factor` pixels. Strided sums beat pooling on a CPU."""
    rows, columns = (side // factor * factor for side in frames.shape[-2:])
    wide = torch.int16 if frames.dtype == torch.uint8 and factor <= 128 else torch.float32
    across = frames[..., 0:rows:factor, :].to(wide, copy=True)
    row = torch.empty_like(across)
    for offset in range(1, factor):
        across += row.copy_(frames[..., offset:rows:factor, :])
    pooling = torch.arange(columns, device=frames.device)[:, None] // factor
    pooling = pooling == torch.arange(columns // factor, device=frames.device)
    return across[..., :columns].float() @ (pooling * (scale / factor**2))


def find_pools(image: Tensor, cell: float) -> Pools:
    """`image` is (B, N, rows, columns), in cells that are each `cell` wide."""
    y, x = ((torch.arange(side, device=image.device) + 0.5) * cell for side in image.shape[-2:])
    background = image[..., 1::4, 1::4].flatten(2).median(dim=-1).values
    # Averaged over the window, or its own noise would pass for flicker in every crop.
    background = background.mean(dim=1, keepdim=True)
    excess = (image - background[..., None, None]).clamp_(min=0)
    blurred = _blur(y) @ excess @ _blur(x)
    peak, brightest = blurred.flatten(2).max(dim=-1)
    from_x = x - x[brightest % len(x)][..., None]
    from_y = y - y[brightest // len(x)][..., None]

    def near(reach: float) -> Tensor:
        down, across = ((-0.5 * (offset / reach) ** 2).exp() for offset in (from_y, from_x))
        return down[..., :, None] * across[..., None, :]

    level = peak[..., None, None] + 1e-6
    blurred = blurred / level
    nearby = excess * near(CORE)
    head_x, head_y, *_ = _moments((blurred - 0.7).clamp_(min=0) * nearby, from_x, from_y)
    body = (blurred - 0.08).clamp_(0, 0.25) * near(REACH)
    mean_x, mean_y, xx, yy, xy = _moments(body, from_x, from_y)
    half = nearby.flatten(2).amax(dim=-1)[..., None, None] / 2 + 1e-6
    above_half = (excess / half - 0.75).mul_(2).clamp_(0, 1)  # with a soft edge
    area = above_half.masked_fill_(body <= 0.1, 0).sum((-2, -1)) * cell**2

    # The pool lies along its long axis, and points away from the centre of its dim parts.
    axis = torch.atan2(2 * xy.sum(1), (xx - yy).sum(1)) / 2
    ahead = (head_x - mean_x).sum(1) * axis.cos() + (head_y - mean_y).sum(1) * axis.sin()
    stretch = torch.hypot((xx - yy) / 2, xy)
    return Pools(
        x=x[0] - from_x[..., 0] + head_x,
        y=y[0] - from_y[..., 0] + head_y,
        heading=torch.where(ahead < 0, axis + math.pi, axis),
        peak=peak,
        background=background,
        area=area,
        length=4 * ((xx + yy) / 2 + stretch).clamp(min=0).sqrt(),
        width=4 * ((xx + yy) / 2 - stretch).clamp(min=0).sqrt(),
    )


def crop(image: Tensor, cell: float, pools: Pools, length: float) -> Tensor:
    """(B, N, CROP_ROWS, CROP_COLUMNS) above the background, `length` long. Outside is dark."""
    pitch = length / CROP_COLUMNS
    device = image.device
    along = (torch.arange(CROP_COLUMNS, device=device) + 0.5 - HEAD_AT * CROP_COLUMNS) * pitch
    across = (torch.arange(CROP_ROWS, device=device)[:, None] + 0.5 - CROP_ROWS / 2) * pitch
    cos = pools.heading.cos()[:, None, None, None]
    sin = pools.heading.sin()[:, None, None, None]
    rows, columns = image.shape[-2:]
    x = (pools.x[..., None, None] + along * cos - across * sin) * (2 / cell / columns) - 1
    y = (pools.y[..., None, None] + along * sin + across * cos) * (2 / cell / rows) - 1
    excess = (image - pools.background[..., None, None]).flatten(0, 1)[:, None]
    cut = grid_sample(excess, torch.stack([x, y], dim=-1).flatten(0, 1), align_corners=False)
    return cut.view(*image.shape[:2], CROP_ROWS, CROP_COLUMNS)


def _blur(centres: Tensor) -> Tensor:
    kernel = (-0.5 * ((centres[:, None] - centres) / BLUR) ** 2).clamp(min=-30).exp()
    return kernel / kernel.sum(dim=1).amax()


def _moments(weight: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    """The weighted means of x and y, and their covariances xx, yy and xy."""
    by_x = weight.sum(-2)
    by_y = weight.sum(-1)
    total = by_x.sum(-1) + 1e-12
    mean_x = (by_x * x).sum(-1) / total
    mean_y = (by_y * y).sum(-1) / total
    xx = (by_x * x * x).sum(-1) / total - mean_x**2
    yy = (by_y * y * y).sum(-1) / total - mean_y**2
    xy = ((weight * x[..., None, :]).sum(-1) * y).sum(-1) / total - mean_x * mean_y
    return mean_x, mean_y, xx, yy, xy
