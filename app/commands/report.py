"""beliefscope report"""

import os
from argparse import Namespace

from core.errors import BeliefscopeError
from core.meltpool.indications import AlarmRule
from core.streams.runfile import read_run

from ..window.system import check_qt


def run(arguments: Namespace) -> None:
    given = {
        name: getattr(arguments, name) for name in ("threshold", "hysteresis") if name in arguments
    }
    rule, stored = AlarmRule(**given), read_run(arguments.input)
    if stored.source.kind != "meltpool":
        raise BeliefscopeError(
            f"{arguments.input} is a run of {stored.source.kind}. Reports are for melt pools."
        )
    os.environ["QT_QPA_PLATFORM"] = "offscreen" if os.name == "posix" else "windows"
    check_qt()
    from PySide6.QtGui import QGuiApplication

    from ..meltpool.report import write_report

    _application = QGuiApplication.instance() or QGuiApplication([])  # text needs one
    table = write_report(stored, arguments.out, rule)
    print(f"Wrote {arguments.out} and {table}")
