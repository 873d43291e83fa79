"""What an image, a document or a clip costs, and how sure that is."""

import math
from typing import NamedTuple

from promptflight.core.prompt import Kind
from promptflight.tokens import media
from promptflight.tokens.images import image_tokens
from promptflight.tokens.profile import Profile
from promptflight.tokens.text import CountText

_USUAL_IMAGE, _LARGEST_IMAGE = (1024, 768), (8000, 8000)
# Bytes a second, for a clip whose length cannot be read: the most, the usual and the least.
_BYTE_RATES = {Kind.AUDIO: (200_000, 16_000, 750), Kind.VIDEO: (5_000_000, 100_000, 2_000)}
_DOCUMENT_BYTES_PER_TOKEN = 100
"""Spreadsheets and damaged PDFs are mostly container, though their text is compressed and may be much longer."""


class Size(NamedTuple):
    tokens: float
    low: float
    high: float
    doubt: str = ""
    """What could not be counted."""


class Attachment(NamedTuple):
    kind: Kind
    content: str | bytes
    detail: str
    cited: bool


def attachment_size(attachment: Attachment, profile: Profile, count: CountText) -> Size:
    kind, detail = attachment.kind, attachment.detail
    if not attachment.content:
        usual = image_tokens(profile, *_USUAL_IMAGE, detail) if kind is Kind.IMAGE else 0
        return Size(usual, 0, math.inf, "is not in the request")
    content = media.decode(attachment.content)
    if kind is Kind.IMAGE:
        return _image(content, detail, profile)
    if kind is Kind.DOCUMENT:
        return _document(content, attachment, profile, count)
    return _clip(content, kind, detail, profile)


def _image(content: bytes, detail: str, profile: Profile) -> Size:
    measured = media.image_size(content)
    tokens = profile.image + image_tokens(profile, *(measured or _USUAL_IMAGE), detail)
    if measured is None:
        return Size(tokens, 0, profile.image + image_tokens(profile, *_LARGEST_IMAGE, detail), "could not be read")
    error = 2 + tokens * profile.image_error
    return Size(tokens, max(0, tokens - error), tokens + error)


def text_document_size(tokens: float, cited: bool, profile: Profile, error: float = 0.15) -> Size:
    """Providers wrap a document's text in tags, and number its sentences when it can be cited."""
    if cited and profile.cited_text > 1:
        tokens, error = tokens * profile.cited_text, 0.4
    total, spread = tokens + profile.document, tokens * max(error, profile.text_error) + profile.document
    return Size(total, total - spread, total + spread)


def _document(content: bytes, attachment: Attachment, profile: Profile, count: CountText) -> Size:
    if pdf := media.read_pdf(content):
        tokens = profile.page_text * sum(map(count, pdf.sample)) * pdf.pages / len(pdf.sample)
        text = text_document_size(tokens, attachment.cited, profile, 0.5)  # Extractors differ in spacing and layout.
        pages = pdf.pages * profile.detail_scale.get(attachment.detail, 1)
        low, high = profile.page_range
        unseen = profile.pages_need_citations and not attachment.cited
        return Size(
            text.tokens + pages * (0 if unseen else profile.page), text.low + pages * low, text.high + pages * high
        )
    if written := media.read_text(content):
        return text_document_size(count(written), attachment.cited, profile)
    if written := media.read_office(content):
        return text_document_size(count(written), attachment.cited, profile, 0.5)
    tokens = profile.document + len(content) / _DOCUMENT_BYTES_PER_TOKEN
    return Size(tokens, 0, profile.page_range[1] + 5 * len(content), "could not be read")


def _clip(content: bytes, kind: Kind, detail: str, profile: Profile) -> Size:
    clip = media.read_clip(content)
    shortest, seconds, longest = (len(content) / rate for rate in _BYTE_RATES[kind])
    if clip and clip.seconds < shortest / 2:  # A format that is not known may pass for a tiny MP3.
        clip = None
    if clip:
        shortest = seconds = longest = clip.seconds
    if kind is Kind.AUDIO:
        usual, low, high = (profile.audio_second * share for share in (1, 0.75, 1.35))
    else:
        scale = profile.detail_scale.get(detail, 1)
        usual = profile.video_second * scale + profile.audio_second * bool(clip and clip.has_sound)
        low, high = profile.video_range
        usual = min(max(usual, low), high)
    return Size(
        profile.clip + seconds * usual,
        shortest * low,
        profile.clip + (longest + 1) * high,
        "" if clip else "could not be read",
    )
