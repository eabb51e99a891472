"""Drawing with matplotlib, which is an extra. Import this only when a picture is wanted."""

import io
import threading
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

_FONTS = (
    "DejaVu Sans",
    "Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Hiragino Sans", "Microsoft YaHei",
    "Noto Sans Thai", "Noto Sans Devanagari", "Arial Unicode MS",
)  # fmt: skip
_drawing = threading.Lock()  # matplotlib is not safe across threads


def png(inches: tuple[float, float], draw: Callable[[Figure], None]) -> bytes:
    """Render a figure as PNG. Text uses any font that has its letters, and is never read as a formula."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = [font for font in _FONTS if font in installed]
    image = io.BytesIO()
    with (
        _drawing,
        warnings.catch_warnings(action="ignore"),  # a missing glyph's warning would log people's text
        matplotlib.rc_context({"font.family": fonts, "text.parse_math": False}),
    ):
        figure = Figure(inches, dpi=130)
        draw(figure)
        figure.savefig(image, format="png")
    return image.getvalue()
