"""The columns of an ECG's `details`."""

# Where the window was cut: its middle after the R peak, its scale and its trend, and in which lead.
MIDDLE_S, SCALE_MV, LEVEL_MV, SLOPE_MV, LEAD = range(5)
FIBRILLATION = 5  # the probability that the rhythm is atrial fibrillation
TIMING = slice(6, 9)  # how early the beat is, the pause after it, and how short its interval is
TRAITS = slice(9, 33)  # the rhythm reader's account of it
OUTLINE = slice(33, 57)  # its QRS in mV, as 12 cosine coefficients in each of the first two leads
COLUMNS = 57
