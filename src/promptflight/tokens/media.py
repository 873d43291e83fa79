"""Measures images, PDFs, audio and video. Whatever cannot be read measures None, and nothing is ever fetched."""

import binascii
import io
import logging
import math
import re
import zipfile
from collections.abc import Callable
from functools import wraps
from html import unescape
from typing import NamedTuple, TypeVar

from promptflight.tokens.containers import aac_seconds, matroska_seconds

Measure = TypeVar("Measure")

SAMPLED_PAGES = 12
"""Extracting text takes tens of milliseconds a page, so a longer PDF is judged by this many, evenly spread."""
_QUIET = logging.NullHandler()  # Without a handler, what pypdf mends in a file is printed to standard error.
_OFFICE_PARTS = re.compile(r"word/document\.xml|ppt/slides/slide\d+\.xml")
_OFFICE_TEXT = re.compile(r"<[wa]:t(?: [^<>]*)?>([^<]+)|</[wa]:p>")
_LARGEST_OFFICE_XML = 50_000_000  # Bytes, unpacked.
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


class Pdf(NamedTuple):
    pages: int
    sample: list[str]


class Clip(NamedTuple):
    seconds: float
    has_sound: bool


def decode(content: str | bytes) -> bytes:
    """Bytes as they are, and base64 in either alphabet."""
    if isinstance(content, bytes):
        return content
    try:
        return binascii.a2b_base64(content.encode("ascii").translate(_URL_SAFE) + b"==")
    except ValueError:
        return b""


def _or_none(measure: Callable[[bytes], Measure | None]) -> Callable[[bytes], Measure | None]:
    @wraps(measure)
    def guarded(content: bytes) -> Measure | None:
        try:
            return measure(content)
        except ImportError:
            raise
        except Exception:  # Parsers of damaged files raise errors of every type.
            return None

    return guarded


@_or_none
def image_size(content: bytes) -> tuple[int, int] | None:
    import imagesize  # type: ignore[import-untyped]

    width, height = imagesize.get(io.BytesIO(content))
    return (int(width), int(height)) if width >= 1 and height >= 1 else None


@_or_none
def read_pdf(content: bytes) -> Pdf | None:
    if b"%PDF" not in content[:1024]:
        return None
    from pypdf import PdfReader

    logging.getLogger("pypdf").addHandler(_QUIET)
    pages = PdfReader(io.BytesIO(content)).pages
    taken = min(len(pages), SAMPLED_PAGES)
    sample = [pages[(2 * index + 1) * len(pages) // (2 * taken)].extract_text() for index in range(taken)]
    return Pdf(len(pages), sample) if sample else None


@_or_none
def read_text(content: bytes) -> str | None:
    return None if not content or content.startswith(b"%PDF") else content.decode("utf-8-sig")


@_or_none
def read_office(content: bytes) -> str | None:
    """The text of a Word or PowerPoint file. A spreadsheet is left unread, since providers sample its rows."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = [part for part in archive.infolist() if _OFFICE_PARTS.fullmatch(part.filename)]
        if sum(part.file_size for part in parts) > _LARGEST_OFFICE_XML:
            return None
        markup = "".join(archive.read(part).decode() for part in parts)
    return unescape("".join(text or "\n" for text in _OFFICE_TEXT.findall(markup))).strip() or None


@_or_none
def read_clip(content: bytes) -> Clip | None:
    from tinytag import TinyTag

    for clip in (Clip(aac_seconds(content), True), Clip(*matroska_seconds(content))):
        if 0 < clip.seconds < math.inf:
            return clip
    tag = TinyTag.get(file_obj=io.BytesIO(content), tags=False)
    if not tag.duration:
        return None
    seconds = tag.duration
    if content.startswith(b"RIFF") and tag.bitrate:  # A WAV that was streamed claims the greatest possible length.
        seconds = min(seconds, len(content) / (125 * tag.bitrate))
    return Clip(seconds, bool(tag.channels))
