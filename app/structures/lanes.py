"""What the two sets of lanes show of a scene."""

import re

import numpy as np

from beliefscope.core.structures.record import Channel, Parameter
from beliefscope.core.structures.scene import REACH, Scene

from .traces import FORECAST, Lane, score_note

SHOWN = {"m": ("mm", 1e3), "m/s": ("mm/s", 1e3), "m/s2": ("m/s²", 1.0)}
KINDS = {"m": "Displacement", "m/s": "Velocity", "m/s2": "Acceleration"}


def title_of(name: str) -> str:
    return re.sub(r"(?<=[a-z]{2})(?=\d)|_", " ", name)


def motion_lanes(scene: Scene, inputs: tuple[Channel, ...], channel: int) -> list[Lane]:
    rows, ahead, own = scene.rows, scene.forecast, scene.outputs[channel]
    unit, scale = SHOWN.get(inputs[0].unit, (inputs[0].unit, 1))
    lanes = [
        Lane(f"Input: {title_of(inputs[0].name)}", unit, rows.time_s, scale * rows.inputs[:, 0])
    ]
    for name in (own.name, f"{own.name}_displacement", f"{own.name}_velocity"):
        if (column := scene.column(name)) is not None:
            output = scene.outputs[column]
            unit, scale = SHOWN.get(output.unit, (output.unit, 1))
            mean, deviation, truth = (
                scale * x[:, column] for x in (rows.mean, rows.deviation, rows.truth)
            )
            title, note = KINDS.get(output.unit, "Response"), score_note(mean, deviation, truth)
            measured = scale * rows.measured[:, channel] if column == channel else None
            title += ", hidden" if measured is None else f": {title_of(name)}"
            lanes.append(Lane(title, unit, rows.time_s, truth, mean, deviation, measured, note))
    sensed, scale = lanes[1], SHOWN.get(own.unit, ("", 1))[1]
    assert sensed.measured is not None
    source = (
        (rows.truth, ahead.truth)
        if np.isfinite(sensed.truth).any()
        else (rows.measured, ahead.measured)
    )
    truth, *forecast = (
        scale * x[:, channel] for x in (source[0], ahead.mean, ahead.deviation, source[1])
    )
    title = "Forecast from the cursor, without the sensors"
    fan = Lane(
        title,
        sensed.unit,
        ahead.time_s,
        truth,
        forecast[0],
        forecast[1],
        note=score_note(*forecast),
    )
    return [*lanes, fan._replace(shade=FORECAST)]


def as_errors(lane: Lane, scene: Scene) -> Lane:
    """With its estimate taken away, so that a narrow band can be seen."""
    if lane.mean is None:
        return lane
    truth = np.full(len(lane.truth), np.nan)
    truth[np.isin(scene.rows.time_s, lane.time_s)] = -lane.mean[lane.time_s >= scene.rows.time_s[0]]
    measured = None if lane.measured is None else lane.measured - lane.mean
    title = f"Error in {lane.title[0].lower()}{lane.title[1:]}"
    return lane._replace(
        title=title, truth=truth + lane.truth, mean=0 * lane.mean, measured=measured
    )


def parameter_lanes(scene: Scene, parameters: tuple[Parameter, ...]) -> list[Lane]:
    rows, lanes = scene.rows, []
    for column, each in enumerate(parameters, len(scene.outputs) - len(parameters)):
        mean, deviation, truth = (x[:, column] for x in (rows.mean, rows.deviation, rows.truth))
        note = f"{mean[-1]:.3f} ± {REACH * deviation[-1]:.3f}" + f"; true {truth[-1]:.3f}" * bool(
            np.isfinite(truth[-1])
        )
        room = (each.high - each.low) / 10
        limits = round(each.low - room, 2), round(each.high + room, 2)
        lanes.append(Lane(each.title, "", rows.time_s, truth, mean, deviation, None, note, limits))
    return lanes
