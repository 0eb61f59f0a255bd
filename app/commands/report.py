"""beliefscope report"""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

from beliefscope.app.shell.system import offscreen_application
from beliefscope.core.io.identity import fingerprint
from beliefscope.core.progress import Progress
from beliefscope.core.session.document import Document
from beliefscope.core.session.handover import check_handover_path, hand_over
from beliefscope.core.session.inputs import open_document
from beliefscope.core.session.run import Run

from .progress import progress_bar

Written = tuple[Run, list[Path]]  # the run that was reported on, and the files


def run(arguments: Namespace) -> None:
    """With the edits that have been made in the window."""
    _application = offscreen_application()
    from beliefscope.app.pdf import check_report_path

    if arguments.one_file:
        check_handover_path(arguments.one_file)
    with closing(open_document(str(arguments.input))) as document, progress_bar() as progress:
        document.identify(progress)
        if arguments.out.exists():  # before the long wait, and before anything else is written
            check_report_path(arguments.out, fingerprint(document.source, progress))
        write = _build if "risk" in document.tracks else _holter
        run, written = write(document, arguments, progress)
        if arguments.one_file:
            hand_over(document, run, arguments.one_file, progress)
            written.append(arguments.one_file)
    print("Wrote", " and ".join(map(str, written)))


def _build(document: Document, arguments: Namespace, progress: Progress) -> Written:
    from beliefscope.app.meltpool.report import write_report
    from beliefscope.core.meltpool.build.indications import AlarmRule

    given = {name: getattr(arguments, name) for name in ("risk", "hysteresis") if name in arguments}
    rule = AlarmRule.of({**document.acknowledgements.limits, **given})
    assert document.run
    return document.run, [arguments.out, write_report(document.run, arguments.out, rule)]


def _holter(document: Document, arguments: Namespace, progress: Progress) -> Written:
    from beliefscope.app.ecg.review.report import write_report
    from beliefscope.core.ecg.review.annotations import write_annotations
    from beliefscope.core.ecg.review.player import open_review

    review = open_review(document, progress)
    findings = review.findings()
    run = review.whole(progress)
    source = document.recording
    if arguments.annotations:
        write_annotations(findings, arguments.annotations)
    write_report(findings, run, source, arguments.out)
    return run, [path for path in (arguments.out, arguments.annotations) if path]
