"""beliefscope report"""

from argparse import Namespace

from beliefscope.app.shell.system import offscreen_application
from beliefscope.core.files import check_replaceable
from beliefscope.core.io.runfile import read_head, read_run
from beliefscope.core.session.inputs import open_source

from .progress import progress_bar


def run(arguments: Namespace) -> None:
    _application = offscreen_application()
    from beliefscope.app.pdf import PDF

    check_replaceable(arguments.out, PDF)
    is_build = (head := read_head(arguments.input)) and head.source.kind == "meltpool"
    print("Wrote", " and ".join(map(str, (_build if is_build else _holter)(arguments))))


def _build(arguments: Namespace) -> list[object]:
    from beliefscope.app.meltpool.report import write_report
    from beliefscope.core.meltpool.build.indications import AlarmRule

    names = [name for name in ("threshold", "hysteresis") if name in arguments]
    rule = AlarmRule(**{name: getattr(arguments, name) for name in names})
    return [arguments.out, write_report(read_run(arguments.input), arguments.out, rule)]


def _holter(arguments: Namespace) -> list[object]:
    """With the edits that have been made in the window."""
    from beliefscope.app.ecg.review.report import write_report
    from beliefscope.core.ecg.review.annotations import write_annotations
    from beliefscope.core.ecg.review.opening import open_review

    source = open_source(arguments.input)
    with progress_bar() as progress:
        review = open_review(source, str(arguments.input), progress=progress)
    if arguments.annotations:
        write_annotations(review.findings, arguments.annotations)
    write_report(review.findings, review.run, source, arguments.out)
    return [path for path in (arguments.out, arguments.annotations) if path]
