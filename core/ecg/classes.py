"""The five AAMI beat classes, and the WFDB annotation symbols that belong to each."""

from beliefscope.core.inference.tables import MISSING

STATES = ("N", "S", "V", "F", "Q")
TITLES = ("Normal", "Supraventricular", "Ventricular", "Fusion", "Paced or other")
N, S, V, F, Q = range(5)

STATE_OF_SYMBOL = {
    symbol: state
    for state, symbols in enumerate(("NLRBej", "AaJSn", "VEr", "F", "/fQ"))
    for symbol in symbols
}

MATCH_S = 0.15  # ANSI/AAMI EC57: a found beat and a labelled one this close are the same beat
# The hidden rhythms. Labelled episodes go by these names too.
RHYTHMS = (
    *("sinus", "af", "flutter", "svt", "vt", "ivr", "vf"),
    *("av-block", "paced", "noise", "asystole"),
)
SINUS, AF, FLUTTER, SVT, VT, IVR, VF, AV_BLOCK, PACED, NOISY, ASYSTOLE = RHYTHMS
RHYTHM_TITLES = (
    *("Sinus rhythm", "Atrial fibrillation", "Atrial flutter", "Supraventricular tachycardia"),
    *("Ventricular tachycardia", "Slow ventricular rhythm", "Ventricular fibrillation or flutter"),
    *("AV block", "Paced rhythm", "Unreadable signal", "No beats"),
)
SHORTEST_AF_S = 30.0
TACHYCARDIA_BPM = 100
RATE_BEATS = 8  # intervals in a heart rate

# The signal's condition, which needs no beat to be known. The last two follow from the rhythm.
CONDITIONS = ("", "No signal", "Flat line", "Unreadable signal", "Fibrillation or flutter")
CLEAR, GAP, FLAT, NOISE, FIBRILLATION = 0, MISSING, 2, 3, 4
UNREADABLE = (GAP, FLAT, NOISE, FIBRILLATION)
