"""One beat's window: where its middle and its R peak are, and its samples."""

import numpy as np

from beliefscope.core.jit import jit

LEFT, LENGTH = 36, 80  # samples before the middle (0.28 s), and in all (0.63 s)
DRIFT = 6  # the most that the middle moves from the detection, and the peak from the middle
SLIDE = 3  # the most that a window is moved to line up with its family
QRS_FROM, QRS_TO = LEFT - 14, LEFT + 14
REACH = LENGTH - LEFT + SLIDE + 4  # how far past its middle a beat's window can read


@jit
def locate(signal: np.ndarray, origin: int, detections: np.ndarray) -> np.ndarray:
    """(beats, [sample, confidence]) -> (beats, [middle, R peak, confidence]), in samples.

    The middle is the centre of the QRS's squared slope, found by mean shift. Unlike the peak it
    does not jump between the R and S waves, so windows and intervals are measured from it.
    """
    found = np.empty((len(detections), 3))
    for beat in range(len(detections)):
        at = int(detections[beat, 0]) - origin
        shift = 0.0
        for _ in range(3):
            total = moment = 1e-12
            for offset in range(-18, 19):
                slope = signal[at + offset + 1] - signal[at + offset - 1]
                nearness = 1 - ((offset - shift) / 13) ** 2
                if nearness > 0 and slope == slope:
                    total += (slope * nearness) ** 2
                    moment += (slope * nearness) ** 2 * offset
            shift = min(max(moment / total, -DRIFT), DRIFT)
        middle = at + round(shift)
        level = (signal[middle - 12] + signal[middle + 12]) / 2
        peak = middle
        for sample in range(middle - DRIFT + 1, middle + DRIFT):
            if abs(signal[sample] - level) > abs(signal[peak] - level):
                peak = sample
        found[beat, 0], found[beat, 2] = detections[beat, 0] + shift, detections[beat, 1]
        found[beat, 1] = origin + peak + vertex(signal[peak - 1], signal[peak], signal[peak + 1])
    return found


@jit
def vertex(before: float, here: float, after: float) -> float:
    """Where the parabola through three samples turns, within half a sample of the middle one."""
    offset = 0.5 * (before - after) / (before - 2 * here + after)
    return min(max(offset, -0.5), 0.5) if offset == offset else 0.0


@jit
def cut(signal: np.ndarray, origin: int, middle: float, window: np.ndarray) -> tuple[float, float]:
    """Fill `window` by cubic interpolation, less its straight-line trend: (level, slope)."""
    whole = int(np.floor(middle))
    t = middle - whole
    w0, w1 = -t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2
    w2, w3 = -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6
    near = signal[whole - origin - LEFT - 1 :]
    level = slope = 0.0
    for i in range(LENGTH):
        window[i] = w0 * near[i] + w1 * near[i + 1] + w2 * near[i + 2] + w3 * near[i + 3]
        level += window[i] / LENGTH
        slope += window[i] * (i - (LENGTH - 1) / 2) * 12 / (LENGTH**3 - LENGTH)
    for i in range(LENGTH):
        window[i] -= level + slope * (i - (LENGTH - 1) / 2)
    return level, slope


@jit
def difference(window: np.ndarray, other: np.ndarray, slide: int) -> float:
    """How unlike two QRS complexes are: 0 if equal, 1 if unrelated, 2 if opposite.

    It compares changes over 31 ms, which baseline wander hardly touches.
    """
    apart = size = 1e-12
    for i in range(QRS_FROM, QRS_TO):
        first = window[i + slide + 2] - window[i + slide - 2]
        second = other[i + 2] - other[i - 2]
        apart += (first - second) ** 2
        size += first**2 + second**2
    return apart / size


@jit
def width(window: np.ndarray) -> float:
    """The log of a measure of QRS duration: the size of its slow changes over that of its fast."""
    slow = fast = 1e-12
    for i in range(QRS_FROM, QRS_TO):
        slow += (window[i + 4] - window[i - 4]) ** 2
        fast += (window[i + 1] - window[i - 1]) ** 2
    return float(0.5 * np.log(slow / fast))


@jit
def height(window: np.ndarray) -> float:
    """The QRS from peak to peak, negative if its larger deflection points down."""
    level = (window[QRS_FROM] + window[QRS_TO]) / 2
    low = high = level
    for i in range(QRS_FROM, QRS_TO):
        low, high = min(low, window[i]), max(high, window[i])
    return float(high - low if high - level >= level - low else low - high)
