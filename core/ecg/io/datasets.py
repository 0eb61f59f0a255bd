"""The public databases: which records may train, and which may only test."""

import re
from collections.abc import Sequence
from pathlib import Path

from beliefscope.core.ecg.classes import AF, FLUTTER
from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.paths import data_folder

# de Chazal's DS1 and DS2. Record 201 is in neither here: it is the same person as 202.
DS1 = "101 106 108 109 112 114 115 116 118 119 122 124 203 205 207 208 209 215 220 223 230".split()
DS2 = (
    "100 103 105 111 113 117 121 123 200 202 210 212 213 214 219 221 222 228 231 232 233 234"
).split()
PACED_TRAINING = ["102", "107"]
PACED_TEST = ["104", "217"]
# Every other record of svdb.
SVDB = [str(n) for n in (*range(800, 813, 2), *range(821, 830, 2), *range(841, 894, 2))]
# svdb has no rhythm labels, yet some of it fibrillates. These spans, in seconds, are model-labelled
# from plots of the intervals. What might be fibrillation or flutter is put down as flutter, from
# which no rhythm is learnt.
SVDB_RHYTHMS = {
    "804": {AF: [(0, 1800)]},
    "841": {FLUTTER: [(500, 690), (1010, 1130)]},
    "845": {AF: [(410, 815)]},
    "849": {AF: [(428, 522), (1065, 1093)]},
    "865": {FLUTTER: [(690, 1500)]},
    "867": {FLUTTER: [(480, 1320)]},
}
# In vfdb's other records, much of what is called tachycardia looks like fibrillation or flutter.
# This list is model-labelled, from plots.
VFDB_PLAIN_VT = "421 609 610 611 615".split()

TRAINING_SETS = (
    *("mitdb", "svdb", "nsrdb", "edb", "qtdb", "vfdb", "cudb", "ludb", "chapman"),
    *("challenge-2015", "challenge-2017"),
)
FROM_OTHER_SETS = re.compile(r"sel[128]\d\d")  # qtdb's excerpts of mitdb and svdb
NOISE_RECORDS = ["bw", "em", "ma"]

DATASETS = {
    "mitdb": sorted([*DS1, *DS2, *PACED_TRAINING, *PACED_TEST, "201"]),
    "svdb": SVDB,
    "nstdb": NOISE_RECORDS,
}
# For the GBF paper's 38 / 10, which it does not list: ten at even steps through the records that
# the shipped model never saw, leaving out 202 because its patient is also 201's.
PAPER_TEST = "100 104 113 121 210 213 219 222 232 234".split()
PAPER_TRAINING = [record for record in DATASETS["mitdb"] if record not in PAPER_TEST]


def record_paths(dataset: str, records: Sequence[str]) -> list[Path]:
    """The headers of these records in the data folder. Nothing is downloaded."""
    paths = [data_folder() / dataset / f"{record}.hea" for record in records]
    if missing := [path for path in paths if not path.is_file()]:
        raise BeliefscopeError(f"{missing[0]} is missing. Run: beliefscope fetch {dataset}")
    return paths


def folder_of(dataset: str) -> Path:
    return data_folder() / dataset


def training_paths(dataset: str) -> list[Path]:
    """All of its records in the data folder that may be trained on."""
    if dataset == "mitdb":
        return record_paths(dataset, DS1 + PACED_TRAINING)
    paths = sorted(folder_of(dataset).rglob("*.hea"))
    if not paths:
        raise BeliefscopeError(
            f"{folder_of(dataset)} holds no records. Put PhysioNet's files of {dataset} there."
        )
    return [path for path in paths if not FROM_OTHER_SETS.fullmatch(path.stem)]
