"""The Holter report. It never holds the file's name, which can be a patient's."""

import math
from html import escape
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QFont,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)

from beliefscope.app.about import DISCLAIMER, VERSION
from beliefscope.app.formats import counted
from beliefscope.app.pdf import pdf, table
from beliefscope.app.plots.theme import THEMES
from beliefscope.core.ecg.classes import AF
from beliefscope.core.ecg.review.events import KINDS
from beliefscope.core.ecg.review.review import Findings
from beliefscope.core.ecg.review.trends import Trends
from beliefscope.core.io.source import Source
from beliefscope.core.session.run import Run

from .chart import print_chart
from .printing import RIGHT, write
from .stretch import Stretch
from .strips import LABELS, MM, Strip, fitting_gain
from .summary import describe, sections
from .wallclock import WallClock

SHADES = THEMES["light"]
PAGE = QRectF(15 * MM, 20 * MM, 180 * MM, 260 * MM)  # inside the margins
STRIP_S, LEAD_MM = 6.8, 20
HOURLY = (
    "From",
    "Beats",
    "Lowest",
    "Mean",
    "Highest",
    "V",
    "V runs",
    "S",
    "S runs",
    "Pauses",
    "AF, min",
    "Artefact",
)
STYLE = f"""
h1 {{ font-size: 22px; margin: 0; }}  h3 {{ font-size: 13px; margin: 12px 0 2px 0; }}
p {{ margin: 4px 0; }}
td, th {{ padding: 1px 8px 1px 0; }}  th {{ text-align: left; background: {SHADES.window}; }}
.note {{ color: {SHADES.muted}; }}  .warning {{ color: {SHADES.error}; font-weight: bold; }}
"""


def write_report(findings: Findings, run: Run, source: Source, path: Path) -> None:
    wall, trends = WallClock(findings.edits.form.start, findings.info.duration_s), Trends(findings)
    with pdf(path, "Holter report", run.source_fingerprint, bool(findings.signature)) as writer:
        writer.setResolution(96)
        with QPainter(writer) as painter:
            pages = _Pages(writer, painter, findings)
            pages.flow(_front(findings, run, wall))
            box = pages.room(58 * MM).adjusted(0, 18, 0, 0)
            print_chart(painter, box, trends, wall, SHADES)
            pages.flow(_conclusion(findings))
            pages.flow(_hourly(trends, wall), fresh_page=True)
            for time_s, caption in (findings.edits.strips or usual_strips(findings)).items():
                _strip(pages, source, findings, time_s, f"{wall.at(time_s)}   {caption}")
            pages.flow(_method(findings, run))


def usual_strips(findings: Findings) -> dict[float, str]:
    """Where the reviewer has chosen none: the worst event of each kind."""
    strips = {}
    for kind in (kind for kind in KINDS if kind not in ("unread", "diary")):
        if len(events := findings.events.of(kind)):
            worst = int((events.bpm if "couplet" in kind else events.length_s).argmax())
            lead_in = min(events.length_s[worst] / 2, STRIP_S / 2 - 1)
            strips[float(events.time_s[worst] + lead_in)] = ": ".join(describe(events, worst))
    return strips or {findings.info.duration_s / 2: "Sample"}


class _Pages:
    """Lays blocks down one after another, and heads each page."""

    def __init__(self, writer: QPdfWriter, painter: QPainter, findings: Findings) -> None:
        self._writer, self.painter, self._findings = writer, painter, findings
        self._font = QFont(painter.font().family())
        self._font.setPixelSize(11)
        self._font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        painter.setFont(self._font)
        self._number, self._top = 0, PAGE.top()
        self._turn()

    def room(self, height: float) -> QRectF:
        if self._top + height > PAGE.bottom() + 0.5:
            self._turn()
        self._top += height
        return QRectF(PAGE.left(), self._top - height, PAGE.width(), height)

    def flow(self, html: str, fresh_page: bool = False) -> None:
        """It starts a new page unless it fits on this one, and runs on over as many as it needs."""
        document = QTextDocument()
        document.setDefaultFont(self._font)
        document.setDefaultStyleSheet(STYLE)
        document.setDocumentMargin(0)
        document.setHtml(html)
        document.setTextWidth(PAGE.width())
        height, self._top = document.size().height(), self._top + 14 * (self._top > PAGE.top())
        if fresh_page or height > PAGE.height():
            self._turn()
        document.setPageSize(QSizeF(PAGE.width(), PAGE.height()))
        for page in range(count := document.pageCount()):
            box = self.room(height if count == 1 else PAGE.height())
            self.painter.save()
            self.painter.translate(box.left(), box.top() - page * PAGE.height())
            context = QAbstractTextDocumentLayout.PaintContext()
            context.clip = QRectF(0, page * PAGE.height(), box.width(), box.height())
            context.palette = QPalette(Qt.GlobalColor.white)  # not the window's, which may be dark
            self.painter.setClipRect(context.clip)
            document.documentLayout().draw(self.painter, context)
            self.painter.restore()

    def _turn(self) -> None:
        if self._number:
            self._writer.newPage()
        self._number, self._top, findings = self._number + 1, PAGE.top(), self._findings
        head, foot = (QRectF(PAGE.left(), top * MM, PAGE.width(), 16) for top in (11, 283))
        patient = self.painter.fontMetrics().elidedText(
            findings.edits.form.patient, Qt.TextElideMode.ElideRight, 300
        )
        write(self.painter, head, f"Patient: {patient or 'not entered'}", SHADES.text)
        marks = ["SIMULATED"] * findings.info.simulated + ["UNREVIEWED"] * (not findings.signature)
        write(self.painter, head, "   ".join(marks), SHADES.error, RIGHT, bold=True)
        write(self.painter, foot, DISCLAIMER, SHADES.muted)
        write(self.painter, foot, f"Page {self._number}", SHADES.muted, RIGHT)


def _front(findings: Findings, run: Run, wall: WallClock) -> str:
    info, start = findings.info, "not entered; times count from the start"
    if wall.start:
        start = f"{wall.start:%Y-%m-%d %H:%M:%S}" if wall.dated else f"{wall.start:%H:%M:%S}"
    facts = [
        ("Patient ID", findings.edits.form.patient or "not entered"),
        ("Start", start),
        ("Leads", f"{info.channel}; {info.rate_hz:g} Hz"),
    ]
    left = right = ""
    for title, rows in sections(findings, wall).items():
        if "ectopy" in title or "variability" in title:
            right += f"<h3>{title}</h3>{table(rows, first=140)}"
        else:
            left += f"<h3>{title}</h3>{table(rows, first=105)}"
    warning = (
        ""
        if findings.signature
        else '<p class="warning">Unreviewed: no one has signed for these findings.</p>'
    )
    return (
        f"<h1>Holter report</h1>{warning}{table(facts, first=105)}"
        '<table width="100%" style="margin-top: 12px">'
        f'<tr><td width="44%">{left}</td><td>{right}</td></tr></table>'
    )


def _conclusion(findings: Findings) -> str:
    text, signature = escape(findings.edits.form.conclusion or "None entered."), findings.signature
    signed = (
        f"Signed by {escape(signature.name)} on {escape(signature.when)}"
        if signature
        else "Not signed"
    )
    return f'<h3>Conclusion</h3><p style="white-space: pre-wrap">{text}</p><p><b>{signed}</b></p>'


def _hourly(trends: Trends, wall: WallClock) -> str:
    events, duration_s = trends.findings.events, trends.findings.info.duration_s
    edges = np.unique(
        np.arange(-(wall.origin_s % 3600), duration_s + 3600, 3600).clip(0, duration_s)
    )
    beats, v, s, _, artefact, *rates = trends.bins(edges)
    v_runs, s_runs, pauses = (
        np.histogram(events.of(kind).time_s, edges)[0] for kind in ("v_run", "s_run", "pause")
    )
    af = events.of(AF)
    minutes = np.diff((edges[:, None] - af.time_s).clip(0, af.length_s).sum(axis=1)) / 60
    columns = np.array(
        [beats - artefact, *rates, v, v_runs, s, s_runs, pauses, np.ceil(minutes), artefact]
    )
    rows = [
        [wall.at(edge, 60), *("–" if math.isnan(n) else f"{n:,.0f}" for n in numbers)]
        for edge, numbers in zip(edges, columns.T, strict=False)
    ]
    return f"<h3>Hour by hour</h3>{table(rows, HOURLY)}"


def _strip(pages: _Pages, source: Source, findings: Findings, time_s: float, caption: str) -> None:
    start_s = max(min(time_s - STRIP_S / 2, findings.info.duration_s - STRIP_S), 0)
    stretch, painter = Stretch.read(source, start_s, start_s + STRIP_S), pages.painter
    leads = stretch.samples.shape[1]
    row_mm = (
        30
        if leads == 1 or (leads < 4 and stretch.swing > 2.2)
        else min(LEAD_MM, 240 // leads // 5 * 5)
    )
    box = pages.room(row_mm * leads * MM + LABELS + 30)
    strip = Strip(box.adjusted(0, 30, 0, 0), start_s, 25, fitting_gain(stretch, row_mm))
    head = QRectF(box.left(), box.top() + 12, box.width(), 16)
    write(
        painter,
        head,
        painter.fontMetrics().elidedText(caption, Qt.TextElideMode.ElideRight, 400),
        SHADES.text,
        bold=True,
    )
    write(painter, head, f"25 mm/s, {strip.gain:g} mm/mV, unfiltered", SHADES.muted, RIGHT)
    strip.paint(painter, stretch, SHADES)
    strip.label(painter, findings.beats, SHADES)


def _method(findings: Findings, run: Run) -> str:
    chosen = (
        "were chosen by the reviewer"
        if findings.edits.strips
        else "show the worst event of each kind"
    )
    return (
        f'<h3>Method</h3><p class="note">Beats were classified by Beliefscope {VERSION}, '
        f"model {run.model_fingerprint} "
        f"({run.settings.title}, smoothed), and the reviewer labelled "
        f"{counted(findings.totals.decided, 'beat')}. The strips {chosen}; print at 100% for true "
        "scale. Numbers between beats are intervals in ms. Rates are over eight intervals. "
        "Burden is a share of the classified beats. Variability uses "
        "normal-to-normal intervals outside fibrillation and pauses. "
        f"Recording {run.source_fingerprint}.</p>"
    )
