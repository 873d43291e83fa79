"""Times the diagnostics after an edit, against `promptflight check` of the same file after a like edit.

    python benchmarks/editor.py [FOLDER]

It works on a copy of the folder, by default a released application of 150,000 lines. Both sides start warm and have a
cache of their own, and take turns. Times are by the clock, as that is what a user waits for. Exits with 1 if the
server is the slower. Needs the `server` extra.
"""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types
from pygls.lsp.client import LanguageClient
from wheels import PROMPTFLIGHT, unpacked

WHEEL = "astrbot==4.29.3"
FILES_OF_A_KIND = 3
EDITS = 3


def command(root: Path, *arguments: object) -> bytes:
    variables = os.environ | {"PROMPTFLIGHT_CACHE_DIR": str(root.parent / "command")}
    done = subprocess.run([*PROMPTFLIGHT, *map(str, arguments)], cwd=root, env=variables, stdout=subprocess.PIPE)
    if done.returncode > 1:
        raise SystemExit(f"failed: {arguments}")
    return done.stdout


def samples(root: Path) -> Iterator[tuple[str, list[Path]]]:
    """Files of each kind, spread evenly over the sorted names."""
    prompts = json.loads(command(root, "list", "--output-format", "json"))["prompts"]
    scripts = {path for path in root.rglob("*.py") if path.stat().st_size and "test" not in str(path.relative_to(root))}
    sending = scripts & {root / prompt["path"] for prompt in prompts}
    for kind, paths in (("sends a prompt", sorted(sending)), ("sends none", sorted(scripts - sending))):
        yield kind, [paths[len(paths) * (2 * at + 1) // (2 * FILES_OF_A_KIND)] for at in range(FILES_OF_A_KIND)]


class Editor:
    def __init__(self) -> None:
        self.client, self._published = LanguageClient("benchmark", "1"), asyncio.Queue()

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def receive(params: types.PublishDiagnosticsParams) -> None:
            self._published.put_nowait(params)

    async def checked(self, uri: str, version: int) -> None:
        while ((params := await self._published.get()).uri, params.version) != (uri, version):
            pass
        if failures := [each.message for each in params.diagnostics if each.code is None]:
            raise SystemExit(failures[0])


async def edits(editor: Editor, root: Path, path: Path) -> list[tuple[float, float]]:
    """The seconds that the server and the command take for each edit."""
    client, uri, text, times = editor.client, path.as_uri(), path.read_text("utf-8"), []
    client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "python", 0, text)))
    await editor.checked(uri, 0)
    command(root, "check", path)
    for version in range(1, EDITS + 1):
        edited = f"{text}\n\ndef added_{version}():\n    return {version}\n"
        change = types.TextDocumentContentChangeWholeDocument(edited)
        start = time.perf_counter()
        client.text_document_did_change(
            types.DidChangeTextDocumentParams(types.VersionedTextDocumentIdentifier(version, uri), [change])
        )
        await editor.checked(uri, version)
        answered = time.perf_counter()
        path.write_text(edited, "utf-8")
        command(root, "check", path)
        times.append((answered - start, time.perf_counter() - answered))
    client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))
    return times


async def compare(root: Path) -> bool:
    editor, is_fast = Editor(), True
    variables = os.environ | {"PROMPTFLIGHT_CACHE_DIR": str(root.parent / "server")}
    await editor.client.start_io(*PROMPTFLIGHT, "server", env=variables)
    await editor.client.initialize_async(types.InitializeParams(types.ClientCapabilities(), root_uri=root.as_uri()))
    print("| The edited file | Server, median | Slowest | `check`, median | Slowest | Ratio of medians |")
    print("|---|---|---|---|---|---|")
    for kind, paths in samples(root):
        sides = list(zip(*[pair for path in paths for pair in await edits(editor, root, path)], strict=True))
        server, check = map(statistics.median, sides)
        cells = " | ".join(f"{figure(side):.2f} s" for side in sides for figure in (statistics.median, max))
        print(f"| {kind} | {cells} | {check / server:.1f} |")
        is_fast &= server <= check
    await editor.client.shutdown_async(None)
    editor.client.exit(None)
    await editor.client.stop()
    return is_fast


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(sys.argv[1] if sys.argv[1:] else unpacked(WHEEL), Path(scratch, "project").resolve())
        (copy / "promptflight.toml").touch()
        sys.exit(not asyncio.run(compare(copy)))
