"""The length of clips in the two containers that tinytag does not read: raw AAC, and WebM or Matroska."""

import struct

_SAMPLE_RATES = (96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000, 7350)
_SAMPLES_IN_A_FRAME = 1024
_EBML = b"\x1a\x45\xdf\xa3"
_SEGMENT, _INFO, _TRACKS, _TRACK, _CLUSTER = 0x18538067, 0x1549A966, 0x1654AE6B, 0xAE, 0x1F43B675
_TIME_SCALE, _DURATION, _AUDIO = 0x2AD7B1, 0x4489, 0xE1


def aac_seconds(content: bytes) -> float:
    """Each ADTS frame states its own length. 0 for anything else."""
    at, seconds = 0, 0.0
    while at + 7 <= len(content) and content[at] == 0xFF and content[at + 1] & 0xF6 == 0xF0:
        seconds += _SAMPLES_IN_A_FRAME * ((content[at + 6] & 3) + 1) / _SAMPLE_RATES[content[at + 2] >> 2 & 15]
        at += max(7, int.from_bytes(content[at + 3 : at + 6]) >> 5 & 0x1FFF)
    return seconds if 2 * at > len(content) else 0


def matroska_seconds(content: bytes) -> tuple[float, bool]:
    """With whether it has sound. 0 for anything else, and for a live recording, which states no length."""
    found, at = {}, 0
    while content.startswith(_EBML) and at < len(content):
        width = 9 - content[at].bit_length()
        element, at = int.from_bytes(content[at : at + width]), at + width
        width = 9 - content[at].bit_length()
        size, at = int.from_bytes(content[at : at + width]) & ((1 << 7 * width) - 1), at + width
        if element == _CLUSTER:
            break
        if element not in (_SEGMENT, _INFO, _TRACKS, _TRACK):  # These are entered, and the others passed over.
            if element in (_TIME_SCALE, _DURATION, _AUDIO):
                found[element] = content[at : at + size]
            at += size
    if _DURATION not in found:
        return 0, False
    (ticks,) = struct.unpack(">f" if len(found[_DURATION]) == 4 else ">d", found[_DURATION])
    return ticks * (int.from_bytes(found.get(_TIME_SCALE, b"")) or 1_000_000) / 1e9, _AUDIO in found
