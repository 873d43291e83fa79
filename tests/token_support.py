"""Small media files and requests for the tests of reading and counting."""

import base64
import io
import struct
import wave

WEATHER = {
    "name": "get_weather",
    "description": "Get the weather in a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}
CLAUDE_WEATHER = {"name": WEATHER["name"], "description": WEATHER["description"], "input_schema": WEATHER["parameters"]}


def user(content):
    return {"role": "user", "content": content}


def b64(content):
    return base64.b64encode(content).decode()


def png(width, height):
    """A header is all that is read."""
    return b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sIIBBBBBI", 13, b"IHDR", width, height, 8, 2, 0, 0, 0, 0)


def wav(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000 * seconds))
    return file.getvalue()


def pdf(pages, text=""):
    from pypdf import PdfWriter
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

    def names(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, file = PdfWriter(), io.BytesIO()
    for _ in range(pages):
        page = writer.add_blank_page(612, 792)
        font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        stream = DecodedStreamObject()
        stream.set_data(f"BT /F 9 Tf 20 700 Td ({text}) Tj ET".encode())
        page.update(names(Resources=names(Font=names(F=font))))
        page.replace_contents(stream)
    writer.write(file)
    return file.getvalue()
