"""beliefscope [INPUT...]"""

from argparse import Namespace

from .system import check_qt


def run(arguments: Namespace) -> int:
    check_qt(screen_needed=not arguments.screenshot)
    from .application import show

    return show(arguments)
