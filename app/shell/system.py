"""What the window needs of the system. Qt aborts when it cannot start, so that is checked."""

import ctypes
import gc
import importlib.util
import os
import platform
import re
import sys
from pathlib import Path

from beliefscope.core.errors import BeliefscopeError

PLUGINS = {"xcb": "libqxcb.so", "wayland": "libqwayland.so", "offscreen": "libqoffscreen.so"}
# Debian names a package after its library, in lower case, except for these.
PACKAGES = {"libglib-2.0.so.0": "libglib2.0-0", "libgthread-2.0.so.0": "libglib2.0-0"}


def check_qt(screen_needed: bool = True) -> None:
    """Raise, naming what to install, if a system library is missing or there is no display."""
    if sys.platform != "linux":
        return
    if not any(map(os.environ.get, ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"))):
        if screen_needed:
            raise BeliefscopeError(
                "There is no display to open a window on. Use --screenshot, or beliefscope analyze."
            )
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    name = os.environ.get("QT_QPA_PLATFORM") or (
        "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    )
    package = importlib.util.find_spec("PySide6")
    assert package and package.origin
    qt = Path(package.origin).parent / "Qt"
    plugin = qt / "plugins" / "platforms" / PLUGINS.get(name, "")
    for library in (qt / "lib" / "libQt6Gui.so.6", plugin):
        try:
            if library.is_file():
                ctypes.CDLL(str(library))
        except OSError as error:
            name = str(error).partition(":")[0]
            raise BeliefscopeError(
                f"Qt cannot load a system library ({error}). On Debian or Ubuntu, run: "
                f"sudo apt install {debian_package(name)}"
            ) from error


def offscreen_application() -> object:
    """For drawing into files. Keep it for as long as that lasts."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen" if os.name == "posix" else "windows"
    check_qt()
    from PySide6.QtWidgets import QApplication

    return QApplication.instance() or QApplication([])


def give_memory_back() -> None:
    """A closed tab is a cycle, and glibc keeps what its thread freed. For the GUI thread."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def debian_package(library: str) -> str:
    """libxcb-cursor.so.0 -> libxcb-cursor0, and libX11.so.6 -> libx11-6."""
    hyphenated = re.sub(r"(?<=\d)\.so\.", "-", library)
    return PACKAGES.get(library, hyphenated.replace(".so.", "").lower())
