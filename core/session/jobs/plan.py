"""Which recordings there are, and what the result of each is called."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.session.recordings import recordings_in

SUMMARY = "summary"


def plan(inputs: Sequence[str], out: Path) -> dict[str, str]:
    """From each result's name, which may have folders in it, to its recording's address.

    A recording that is found in a folder keeps its place below that folder. Those that would
    share a name get as many of the folders above as tell them apart, or else their suffixes.
    """
    choices = {}
    for address, folder in recordings_in(inputs, skip=out):
        if re.match(r"\w\w+:", address):
            choices[address] = [re.sub(r".*/|\?.*|\.hea$", "", address).replace(":", "-")]
            continue
        path = Path(address).absolute()
        parts = [*path.parent.parts[1:], path.stem if path.is_file() else path.resolve().name]
        least = len(Path(address).relative_to(folder).parts) if folder else 1
        names = ["/".join(parts[-depth:]) for depth in range(least, len(parts) + 1)]
        choices[str(path.resolve())] = names
    # Files that differ only in their suffix can never be told apart by their folders.
    twins = Counter(names[-1].casefold() for names in choices.values())
    for address, names in choices.items():
        if twins[names[-1].casefold()] > 1:
            names[:] = [name + Path(address).suffix.replace(".", "-") for name in names]
    while True:
        counts = Counter([SUMMARY, *(names[0].casefold() for names in choices.values())])
        if not (clashing := [a for a, names in choices.items() if counts[names[0].casefold()] > 1]):
            return {str(PurePosixPath(names[0])): address for address, names in choices.items()}
        if not (movable := [address for address in clashing if len(choices[address]) > 1]):
            raise BeliefscopeError(f"{' and '.join(clashing[:2])} share a name. Rename one.")
        for address in movable:
            del choices[address][0]
