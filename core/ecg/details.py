"""What is measured of each beat, and the names of the front end's evidence about it."""

import numpy as np

from .classes import STATES, S

FEATURES = 24  # numbers in the rhythm reader's description of a beat
COSINES = 12  # coefficients in the outline of one lead
WAVES_S = [f"{wave}_{edge}_s" for wave in ("p", "qrs", "t") for edge in ("onset", "end")]
S_IN_AF = 1e-3  # what is left of the likelihood of S during atrial fibrillation

DETAILS = np.dtype(
    [
        # The beat's window: its middle after the R peak, its scale, its trend and its lead.
        ("middle_s", "f4"),
        ("scale_mv", "f4"),
        ("level_mv", "f4"),
        ("slope_mv", "f4"),
        ("lead", "i4"),
        ("af_probability", "f4"),
        ("timing", "f4", (3,)),  # the context's `prematurity`, `pause` and `against_long`
        ("features", "f4", (FEATURES,)),
        ("outline", "f4", (2 * COSINES,)),  # the QRS in mV, in each of the first two leads
        ("family", "f4", (2,)),  # the serial numbers of the two shapes that fit it best
        ("family_probability", "f4", (2,)),  # the rest is that of other shapes, or of a new one
        ("p_probability", "f4"),  # that a P wave leads it
        # The bounds of its waves, in seconds after the R peak; NaN where a wave is not seen.
        *((name, "f4") for name in WAVES_S),
    ]
)

# The terms that the reader, the patient's shapes and the rhythm chain add to the log likelihood.
EVIDENCE = np.dtype([(name, "f8", (len(STATES),)) for name in ("network", "family", "rhythm")])


def rhythm_term(af_probability: np.ndarray) -> np.ndarray:
    """(T, K) log likelihoods. That of S is multiplied by about 1 - P(AF).

    A beat cannot be premature where there is no regular rhythm for it to be early in.
    """
    term = np.zeros((len(af_probability), len(STATES)))
    term[:, S] = np.log1p(-(1 - S_IN_AF) * af_probability.astype(np.float64).clip(0, 1))
    return term
