"""The command line. A command's code is imported only when it runs, so --help is instant."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.inference.settings import ALL_METHODS, DEVICES, FilterSettings
from beliefscope.core.inference.train.plan import TrainingPlan
from beliefscope.core.session.domains import DOMAINS

from .about import DISCLAIMER, VERSION

if TYPE_CHECKING:
    from beliefscope.core.io.source import Hints

COMMANDS = {
    "info": "describe a recording",
    "analyze": "filter recordings, and write their estimates",
    "record": "capture a live source to a run file, until stopped",
    "train": "train a model on labelled recordings",
    "simulate": "write a labelled, simulated recording",
    "report": "write the Holter or build report of a run",
    "evaluate": "score methods on a public test set",
    "fetch": "download a public data set into the data folder",
}
INPUT = (
    "an ECG (WFDB, EDF, BDF, ISHNE, CSV), a video, a folder of frames, a structure's record (CSV, "
    "HDF5), a run file, demo:ecg, demo:holter, demo:meltpool, demo:frame, demo:mnist, "
    "demo:fashion-mnist or physionet://mitdb/1.0.0/233"
)
EXPERIMENTS = (
    *("gaussian-mixture", "mnist", "fashion-mnist", "mitdb-38-10"),
    *("mitdb", "mitdb-noise", "mitdb-review", "ecg-beats", "ecg-rhythms", "meltpool"),
    *(OF_STRUCTURES := ("frame", "frame-joint", "silverbox", "shake-table")),
)
LIVE = "lsl://NAME, serial://PORT, camera://0, rtsp://..., genicam://ID or watch://FOLDER"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BeliefscopeError(f"{message}. See {self.prog} --help")


def run(argv: Sequence[str]) -> int:
    try:
        if argv and argv[0] in COMMANDS:
            module, parser, argv = f".commands.{argv[0]}", _command_parser(argv[0]), argv[1:]
        else:
            module, parser = ".shell.launch", _window_parser()
        arguments = parser.parse_intermixed_args(argv)
        status = importlib.import_module(module, __package__).run(arguments)
        sys.stdout.flush()
        return int(status or 0)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (BeliefscopeError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130


def complain(error: object) -> None:
    from beliefscope.core.session.addresses import redacted

    print("beliefscope:", *redacted(str(error)).split(), file=sys.stderr)


def filter_settings(arguments: argparse.Namespace) -> FilterSettings:
    names = ("method", "prior_weight", "threshold", "particles", "seed", "device")
    return FilterSettings(**{name: getattr(arguments, name) for name in names})


def hints(arguments: argparse.Namespace) -> "Hints":
    from beliefscope.core.inference.models.file import domain_of_model
    from beliefscope.core.io.source import Hints

    model = getattr(arguments, "model", None)
    kind = getattr(arguments, "domain", None) or (model and domain_of_model(model))
    given = arguments.lead, arguments.fps, arguments.pixel, arguments.labels, arguments.unit
    return Hints(*given, kind)


def _window_parser() -> Parser:
    listing = "\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items())
    parser = Parser(
        prog="beliefscope",
        usage="%(prog)s [INPUT...] [options]\n       %(prog)s COMMAND ...",
        description="Watch a Generative Bayesian Filter work on a recording.",
        epilog=f"commands, each with its own --help:\n{listing}\n\n{DISCLAIMER}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=f"{INPUT}; or {LIVE}")
    parser.add_argument("--out", type=Path, metavar="DIR|F.h5", help="where live input is recorded")
    parser.add_argument("--no-record", action="store_true", help="do not record live input")
    _add_alarm_options(parser)
    parser.add_argument("--screenshot", type=Path, metavar="F.png", help="save the window and exit")
    parser.add_argument(
        "--review",
        action=argparse.BooleanOptionalAction,
        help="open an ECG for review; default: from an hour long",
    )
    parser.add_argument(
        "--compare", type=_methods, default=[], metavar="A,B,C", help="show methods side by side"
    )
    parser.add_argument("--theme", choices=("dark", "light"))
    parser.add_argument("--version", action="version", version=f"beliefscope {VERSION}")
    _add_hints(parser)
    _add_filter_options(parser)
    return parser


def _command_parser(name: str) -> Parser:
    parser = Parser(prog=f"beliefscope {name}", description=f"{COMMANDS[name].capitalize()}.")
    add = parser.add_argument
    if name in ("train", "simulate"):
        add("domain", choices=DOMAINS)
    match name:
        case "info":
            add("input", metavar="INPUT", help=INPUT)
        case "analyze":
            add("inputs", nargs="+", metavar="INPUT", help=f"{INPUT}, or a folder of them")
            add("--out", type=Path, required=True, metavar="DIR", help="for <stem>.csv and .h5")
            add("--jobs", type=int, metavar="N", help="recordings at once; default: one a core")
            add("--scheduler", metavar="ADDRESS", help="of a Dask cluster to do the work")
        case "record":
            add("input", metavar="INPUT", help=f"{LIVE}; or a recording, to play at its own pace")
            add("--out", type=Path, required=True, metavar="F.h5", help="it must not exist")
            add("--duration", type=float, metavar="SECONDS", help="default: until Ctrl+C")
            _add_alarm_options(parser)
            _add_filter_options(parser, noise=False)
        case "train":
            add("inputs", nargs="*", metavar="INPUT", help="without any, rebuild the shipped model")
            add("--out", type=Path, required=True, metavar="MODEL")
            add("--effort", type=float, default=TrainingPlan.effort, help="scales time and data")
            add("--folds", type=int, default=TrainingPlan.folds, help="of the cross-validation")
            add("--window", type=int, metavar="N", help="frames of video in one observation")
            add(
                "--method",
                type=_methods,
                action="extend",
                help="a structure's filters, as dmm,pgdmm",
            )
            add("--study", choices=OF_STRUCTURES[:2], help="of the frame, to rebuild its model")
            _add_shared_options(parser)
        case "report":
            add("input", type=Path, metavar="F.h5", help="a run file, or an ECG")
            add("--out", type=Path, required=True, metavar="F.pdf")
            add(
                "--annotations",
                type=Path,
                metavar="F.bsc",
                help="also write an ECG's beats for WFDB",
            )
            add("--one-file", type=Path, metavar="F.h5", help="also write it all, to hand over")
            add(
                "--alarm",
                type=float,
                default=argparse.SUPPRESS,
                dest="risk",
                metavar="RISK",
                help="that raises an alarm",
            )
            add(
                "--hysteresis",
                type=float,
                default=argparse.SUPPRESS,
                help="the fall in risk that ends one",
            )
        case "simulate":
            add("--out", type=Path, required=True, metavar="F")
            add("--seed", type=int, default=0)
            add("--duration", type=float, metavar="SECONDS")
        case "evaluate":
            add("experiment", choices=EXPERIMENTS)
            add("--out", type=Path, metavar="DIR", help="for <experiment>.json and its plots")
            add("--method", type=_methods, action="extend", help=f"any of {','.join(ALL_METHODS)}")
            add(
                "--noise",
                type=_noises,
                action="extend",
                default=[],
                help="levels of the experiment's noise, as 0,0.1; or kinds, as muscle=0.2",
            )
            add("--seeds", type=int, default=3, metavar="N", help="of the paper's experiments")
            add("--effort", type=float, default=TrainingPlan.effort, help="scales their training")
            add("--threshold", type=float, help="of the set; the paper's experiments use 0.75")
            _add_tuning_options(parser)
        case "fetch":
            add("dataset", metavar="DATASET", help="mitdb, svdb, nstdb, mnist or fashion-mnist")
    if name in ("info", "evaluate"):
        add("--json", action="store_true", help="print JSON")
    if name in ("info", "analyze", "record", "train"):
        _add_hints(parser)
    if name in ("analyze", "evaluate"):
        add("--causal", action="store_true", help="do not smooth: estimate as a live run would")
        add("--beats", choices=("detect", "reference"), default="detect", help="where beats are")
    if name == "analyze":
        _add_filter_options(parser)
    return parser


def _add_hints(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--lead",
        "--dataset",
        "--input",
        metavar="NAME",
        help="ECG leads, as II,V1; an HDF5 file's video; or a structure's inputs",
    )
    add(
        "--fps", "--rate", type=float, metavar="HZ", help="the rate, if the input does not state it"
    )
    add("--unit", help="if the file states none: uV, mV, a count's as 4.44uV, g, m/s2, mm")
    add("--pixel", type=float, metavar="UM", help="a video's pixel size in micrometres")
    add("--labels", type=Path, metavar="CSV", help="a video's labels, spans or CT pores")


def _add_alarm_options(parser: Parser) -> None:
    add, example = parser.add_argument, "like pause=3,slow=35,fast=160 or risk=0.9"
    add("--limits", type=_levels, default={}, help=f"of the alarms, {example}")
    add("--sound", action="store_true", help="beep at each alarm")


def _add_shared_options(parser: Parser) -> None:
    parser.add_argument("--model", type=Path, metavar="FILE", help="default: the shipped model")
    parser.add_argument("--seed", type=int, default=FilterSettings.seed)
    parser.add_argument("--device", choices=DEVICES, default=FilterSettings.device)


def _add_filter_options(parser: Parser, noise: bool = True) -> None:
    add = parser.add_argument
    add("--method", choices=ALL_METHODS, default=FilterSettings.method)
    add("--threshold", type=float, default=FilterSettings.threshold, help="of the uncertainty set")
    if noise:
        example = "like muscle=0.2,dropout=5"
        add("--noise", type=_levels, default={}, help=f"a level of white noise, or {example}")
    _add_tuning_options(parser)


def _add_tuning_options(parser: Parser) -> None:
    add = parser.add_argument
    add("--prior-weight", type=float, default=FilterSettings.prior_weight, metavar="W")
    add("--particles", type=int, metavar="N")
    _add_shared_options(parser)


def _methods(text: str) -> list[str]:
    methods = [name.strip().lower() for name in text.split(",")]
    if unknown := set(methods) - set(ALL_METHODS):
        raise argparse.ArgumentTypeError(f"{unknown.pop()} is not one of {', '.join(ALL_METHODS)}")
    return methods


def _noises(text: str) -> list[dict[str, float]]:
    """A bare level has no name, and is a run of its own."""
    return [_levels(each, bare="") for each in ([text] if "=" in text else text.split(","))]


def _levels(text: str, bare: str = "white") -> dict[str, float]:
    terms = (term.rpartition("=") for term in text.split(","))
    try:
        return {name.strip().lower() or bare: float(level) for name, _, level in terms}
    except ValueError:
        raise argparse.ArgumentTypeError("write it like NAME=0.2,OTHER=5") from None
