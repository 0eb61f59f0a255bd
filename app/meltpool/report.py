"""The build report: a PDF of layer maps and indications, and the indications as CSV."""

import csv
from html import escape
from pathlib import Path

import numpy as np
from PySide6.QtCore import QUrl
from PySide6.QtGui import QFont, QImage, QTextDocument

from beliefscope.app.about import VERSION
from beliefscope.app.formats import counted, moment, percent
from beliefscope.app.pdf import check_report_path, pdf, table
from beliefscope.app.plots.pictures import printed, shades
from beliefscope.core.files import check_replaceable, replacing
from beliefscope.core.inference.tables import Flag
from beliefscope.core.meltpool.build.indications import (
    COLUMNS,
    AlarmRule,
    BuildLog,
    Indications,
    find_indications,
    indication_rows,
)
from beliefscope.core.meltpool.build.maps import Plate, layer_map
from beliefscope.core.session.run import Run

from .pictures import RISK, risk_shades

MOST_MAPS, MOST_ROWS = 48, 300  # the riskiest are shown; the CSV holds every indication
MAPS_ACROSS, MAP_SIDE = 4, 150
HEADINGS = ("Start (s)", "Stop (s)", "Layer", "x (mm)", "y (mm)", "z (mm)", "Probability", "Kind")


def write_report(run: Run, path: Path, rule: AlarmRule) -> Path:
    """Returns the CSV's path. Only an earlier report and its CSV are ever replaced."""
    listing = path.with_name(f"{path.stem}-indications.csv")
    check_report_path(path, run.source_fingerprint)
    check_replaceable(listing, ",".join(COLUMNS).encode() if path.exists() else ())
    log, states = BuildLog.of(run.estimates, run.position), run.estimates.states
    window_s = run.front_end["window"] / run.source.rate_hz
    found = find_indications(log, rule, window_s)

    document = QTextDocument()
    document.setDefaultFont(QFont(document.defaultFont().family(), 9))
    document.setDefaultStyleSheet(
        "td, th { padding: 2px 6px; } th { text-align: left; background: #e9edf2; }"
    )
    parts = (
        _summary(run, log, found, window_s),
        _maps(document, log, found),
        _list(found, states),
        _settings(run, rule),
    )
    document.setHtml("".join(parts))
    with replacing(listing) as draft:  # neither replaces an earlier one unless both are written
        with draft.open("w", newline="", encoding="utf-8") as file:
            rows = [COLUMNS, *indication_rows(found, states)]
            csv.writer(file, lineterminator="\n").writerows(rows)
        with pdf(path, f"Build report: {run.source.name}", run.source_fingerprint) as writer:
            document.print_(writer)
    return listing


def _summary(run: Run, log: BuildLog, found: Indications, window_s: float) -> str:
    info, lit = run.source, log.flag != Flag.IDLE
    warnings = ["Simulated data: this is not a real build."] * info.simulated
    warnings += [run.caveat] * bool(run.caveat) + [f"Noise was added: {run.noise}."] * bool(
        run.noise
    )
    length = moment(info.duration_s, window_s)
    kinds, counts = np.unique(found.kinds(run.estimates.states), return_counts=True)
    facts = {
        "Video": f"{info.samples:,} frames at {info.rate_hz:g} Hz, {length}",
        "Windows with a pool": f"{lit.sum():,} of {len(log):,}",
        "Of those, flagged and not classified": percent(
            np.mean(log.flag[lit] != Flag.NONE) if lit.any() else np.nan
        ),
        "Indications": ", ".join(f"{n:,} {kind}" for kind, n in zip(kinds, counts, strict=True))
        or "none",
    }
    marked = "".join(
        f'<p style="color: #9a5b00"><b>{escape(warning)}</b></p>' for warning in warnings
    )
    return f"<h1>Build report: {escape(info.name)}</h1>{marked}{table(list(facts.items()))}"


def _maps(document: QTextDocument, log: BuildLog, found: Indications) -> str:
    if not (plate := Plate.around(log.position)):
        return "<h2>Layer maps</h2><p>The video has no scan positions.</p>"

    def image(name: str, content: QImage, width: int, height: int) -> str:
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), content)
        return f'<img src="{name}" width="{width}" height="{height}">'

    layers = np.unique(log.position[np.isfinite(log.position[:, 3]), 3])
    counts = np.array([np.sum(found.worst.position[:, 3] == layer) for layer in layers])
    cells = []
    for index in np.sort(np.argsort(-counts, kind="stable")[:MOST_MAPS]):
        layer = log[log.position[:, 3] == layers[index]]
        risk = printed(risk_shades(layer_map(layer, plate)), RISK)
        caption = f"<b>Layer {layers[index]:g}</b>: {counts[index]} found"
        cells.append(f"<td>{caption}<br>{image(f'layer{index}', risk, MAP_SIDE, MAP_SIDE)}</td>")
    rows = (
        f"<table><tr>{''.join(cells[at : at + MAPS_ACROSS])}</tr></table>"
        for at in range(0, len(cells), MAPS_ACROSS)
    )
    scale = image("scale", printed(shades(np.linspace(0, 1, 64)[None], 0, 1), RISK), 90, 9)
    some = f" These are the {MOST_MAPS} of {len(layers)} layers with most indications." * (
        len(layers) > MOST_MAPS
    )
    corner = f"x = {plate.left:.3g}, y = {plate.bottom:.3g} mm"
    legend = (
        f"Risk 0 {scale} 1; lilac is flagged. Each is {plate.side:.3g} mm square, from {corner}"
    )
    return f"<h2>Layer maps</h2><p>{legend} at its lower left.{some}</p>{''.join(rows)}"


def _list(found: Indications, states: tuple[str, ...]) -> str:
    shown = found[
        np.sort(np.argsort(-np.nan_to_num(found.worst.risk, nan=1), kind="stable")[:MOST_ROWS])
    ]
    some = f"<p>The {MOST_ROWS} riskiest of {len(found):,}. The CSV file has them all.</p>" * (
        len(found) > MOST_ROWS
    )
    listing = table(indication_rows(shown, states), HEADINGS) if len(found) else "<p>None.</p>"
    return f"<h2>Indications</h2>{some}{listing}"


def _settings(run: Run, rule: AlarmRule) -> str:
    settings, training, camera = run.settings, run.model_training, run.front_end
    scores = ", ".join(
        f"{name.replace('_', ' ')} {value:.3g}" for name, value in training["held_out"].items()
    )
    pixel = f", {camera['pixel_um']:g} um pixels" if camera["pixel_um"] else ""
    facts = {
        "Model": f"{run.model_fingerprint}; states {', '.join(run.estimates.states)}",
        "Trained on": f"{counted(training['recordings'], 'video')}; "
        f"{training['simulated']} simulated",
        "For a camera of": f"{camera['rate_hz']:g} Hz, {camera['bit_depth']} bits{pixel}",
        "Window": f"{camera['window']} frames",
        "Held-out scores": scores or "none",
        "Filter": f"{settings.title}, {'smoothed' if run.estimates.smoothed else 'causal'}, "
        f"prior weight {settings.prior_weight:g}, {settings.particle_count} particles, "
        f"seed {settings.seed}",
        "Alarm": f"raised at {rule.threshold:g}, "
        f"ended below {rule.threshold - rule.hysteresis:.2g}, merged across {rule.merge} windows",
        "Source": f"{run.source.address} ({run.source_fingerprint})",
        "Made by": f"Beliefscope {VERSION}, research software",
    }
    return f"<h2>Model and settings</h2>{table(list(facts.items()))}"
