"""Colours. A state has one colour everywhere, and a letter beside it so colour is never alone."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from beliefscope.core.paths import ASSETS

# After Okabe and Ito's palette, which stays distinct for colour-blind eyes.
STATE_COLOURS = ("#4c9fe0", "#e8c23a", "#f0703a", "#d68ac0", "#2fb792", "#9d93e8", "#b7926a")
ON_STATE = "#10151c"  # text on a state's colour

# A colour that follows the theme: a field of Theme by name, a state by its index (-1 is no state),
# or a fixed "#rrggbb".
Ink = str | int


@dataclass(frozen=True)
class Theme:
    window: str
    panel: str
    raised: str
    line: str
    text: str
    muted: str
    accent: str
    warning: str
    error: str
    paper: str
    fine_grid: str
    bold_grid: str


THEMES = {
    "dark": Theme(
        *("#0d1117", "#161c25", "#202834", "#2f3947", "#e6ebf2", "#93a0b2"),
        *("#58a9ec", "#f2b84b", "#ff6b6b", "#11161e", "#181f29", "#2a3442"),
    ),
    "light": Theme(
        *("#e9edf2", "#ffffff", "#f6f8fa", "#d0d7e0", "#17202b", "#5a6778"),
        *("#1f74c0", "#9a5b00", "#c9252d", "#fffcfb", "#fcebe8", "#f3c6c0"),
    ),
}
_current = [THEMES["dark"]]


def theme() -> Theme:
    return _current[0]


def apply_theme(application: QApplication, name: str) -> None:
    _current[0] = chosen = THEMES[name]
    palette = QPalette(colour(chosen.raised), colour(chosen.window))
    role = QPalette.ColorRole
    for roles, value in {
        (role.WindowText, role.Text, role.ButtonText, role.ToolTipText): chosen.text,
        (role.Base, role.AlternateBase): chosen.raised,
        (role.Highlight, role.Link): chosen.accent,
        (role.HighlightedText,): chosen.window,
    }.items():
        for each in roles:
            palette.setColor(each, colour(value))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, colour(chosen.muted, 0.6))
    application.setPalette(palette)
    sheet = Template((ASSETS / "theme.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(asdict(chosen), assets=ASSETS.as_posix()))


@cache
def colour(value: str, opacity: float = 1.0) -> QColor:
    result = QColor(value)
    result.setAlphaF(opacity)
    return result


def state_colour(state: int, opacity: float = 1.0) -> QColor:
    return colour(STATE_COLOURS[state % len(STATE_COLOURS)], opacity)


def ink_colour(ink: Ink, opacity: float = 1.0) -> QColor:
    """What an ink looks like in the current theme."""
    if isinstance(ink, str):
        return colour(ink if ink.startswith("#") else getattr(theme(), ink), opacity)
    return state_colour(ink, opacity) if ink >= 0 else colour(theme().muted, opacity)
