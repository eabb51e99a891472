"""Reading images by OCR, and converting them for a vision model."""

import functools
import importlib.util
import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bot.documents.blocks import Block, Reading
from bot.documents.formats.page_layout import Box, blocks_on
from bot.errors import InputError, to_install
from bot.execution.failures import skipping
from bot.execution.limits import allow_more_time
from bot.translation import number, tr

if TYPE_CHECKING:
    from PIL.Image import Image

_LONGEST_SIDE = 1568  # pixels; services shrink what is larger
_LEAST_CONFIDENCE = 0.6
_PAGE_SECONDS = 30  # a dense page takes about 10 on two cores


def can_recognise() -> bool:
    return importlib.util.find_spec("rapidocr") is not None


def image(path: Path) -> Reading:
    reading = Reading(figures={1})
    with _opened(path) as opened:
        with _decoding():
            pages = getattr(opened, "n_frames", 1) if opened.format == "TIFF" else 1
        for page in range(1, pages + 1):
            unread = tr("Page {number} went unread.", number=page)
            with skipping(unread, reading.remarks) if pages > 1 else nullcontext():
                opened.seek(page - 1)
                reading.blocks += recognise(opened, page)
    return reading


def recognise(picture: "Image", page: int) -> list[Block]:
    import numpy as np

    if not can_recognise():
        raise InputError(tr("Reading a scan or an image needs an extra.") + " " + to_install("ocr"))
    allow_more_time(_PAGE_SECONDS)
    found = _engine()(np.asarray(_flat(picture))[:, :, ::-1], use_cls=False)
    boxes = []
    for corners, text, score in zip(found.boxes, found.txts, found.scores, strict=True) if found.txts else ():
        (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
        padding = (corners[3][1] - corners[0][1]) / 6  # the detector leaves a margin, which would close the gutters
        if score >= _LEAST_CONFIDENCE and text.strip():
            boxes.append(Box(text.strip(), left + padding, top + padding, right - padding, bottom - padding))
    return blocks_on(boxes, page)


def for_model(source: "Path | bytes | Image") -> bytes:
    """Convert an image to a JPEG of modest size, without metadata such as a photograph's location."""
    from PIL import Image

    picture = _flat(source if isinstance(source, Image.Image) else _opened(source))
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()


def text_in(jpeg: bytes) -> str:
    from PIL import Image

    return "\n".join(block.text for block in recognise(Image.open(io.BytesIO(jpeg)), 1))


def check(content: bytes) -> None:
    """Raise InputError unless an image can be decoded."""
    with _opened(content) as picture, _decoding():
        picture.draft(None, (1, 1))  # a JPEG is then decoded at an eighth of its size
        picture.load()


def _opened(source: Path | bytes) -> "Image":
    from PIL import Image

    with _decoding():
        return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source)


@contextmanager
def _decoding() -> Iterator[None]:
    from PIL import Image

    try:
        yield
    except Image.DecompressionBombError:
        most = number(2 * (Image.MAX_IMAGE_PIXELS or 0))
        raise InputError(tr("It has more than {most} pixels. Scale it down.", most=most)) from None
    except (OSError, SyntaxError, EOFError):
        raise InputError(tr("It is damaged, or not an image. Save it as PNG or JPEG.")) from None


def _flat(picture: "Image") -> "Image":
    """Rotate an image upright, and replace transparency by white."""
    from PIL import Image, ImageOps

    with _decoding():
        picture.load()
    upright = ImageOps.exif_transpose(picture).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


@functools.cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": 2})
