"""Released wheels, unpacked to be read. Nothing in them is installed or run."""

import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

LISTED = tomllib.loads(Path(__file__).with_name("ecosystem.toml").read_text(encoding="utf-8"))
PROMPTFLIGHT = [sys.executable, "-m", "promptflight"]


def unpacked(wheel: str) -> Path:
    folder = Path(tempfile.gettempdir(), "promptflight-ecosystem", wheel.replace("==", "-"))
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            download = ["download", "-q", "--no-deps", "--only-binary", ":all:", "--ignore-requires-python"]
            subprocess.run([sys.executable, "-m", "pip", *download, "-d", scratch, wheel], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as archive:
                archive.extractall(Path(scratch, "files"))
            Path(scratch, "files").rename(folder)
    return folder
