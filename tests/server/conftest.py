"""An editor, made of pytest-lsp's client, that talks to a real server process."""

import asyncio
import io
import sys
from pathlib import Path

import pytest
import pytest_asyncio
from lsprotocol import types
from pygls.exceptions import JsonRpcMethodNotFound
from pytest_lsp import client_capabilities, make_test_lsp_client

DEADLINE = 120


class Editor:
    def __init__(self, root):
        self.root, self.client = root, make_test_lsp_client()
        self.texts, self.versions, self.published, self.asked = {}, {}, [], []
        self._news = asyncio.Event()
        features = self.client.protocol.fm.features
        features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = self._receive
        for method in (types.CLIENT_REGISTER_CAPABILITY, types.WORKSPACE_CODE_LENS_REFRESH):
            features[method] = lambda *_, method=method: self.asked.append(method)

    async def start(self, capabilities, options):
        command = sys.executable, "-P", "-m", "promptflight", "server", *options
        await self.client.start_io(*command, cwd=self.root)
        await self.client.initialize_session(types.InitializeParams(capabilities, root_uri=self.root.as_uri()))

    def _receive(self, params):
        self.published.append(params)
        self._news.set()

    def uri(self, name):
        return (self.root / name).as_uri()

    def latest(self, name):
        return next((each for each in reversed(self.published) if each.uri == self.uri(name)), None)

    def shown(self, name):
        return list(latest.diagnostics) if (latest := self.latest(name)) else []

    def rules(self, name):
        return [diagnostic.code for diagnostic in self.shown(name)]

    async def until(self, condition):
        async with asyncio.timeout(DEADLINE):
            while not condition():
                self._news.clear()
                await self._news.wait()

    async def checked(self, name):
        await self.until(lambda: self.latest(name) and self.latest(name).version == self.versions[name])
        return self.shown(name)

    async def all_read(self):
        """The server reads messages in order, and refuses an unknown request without waiting for a check."""
        with pytest.raises(JsonRpcMethodNotFound):
            await self.client.protocol.send_request_async("unknown", None)

    def worker_id(self):
        """Of the process that checks, while no lens or fix has been asked for."""
        if sys.platform != "linux":
            pytest.skip("finds the worker in /proc")
        server = self.client._server.pid
        return int(Path(f"/proc/{server}/task/{server}/children").read_text())

    async def open(self, name, text=None):
        self.texts[name] = (self.root / name).read_bytes().decode() if text is None else text
        self.versions[name] = 1
        item = types.TextDocumentItem(self.uri(name), "python", 1, self.texts[name])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.checked(name)

    def type(self, name, text):
        self.texts[name] = text
        self.versions[name] += 1
        document = types.VersionedTextDocumentIdentifier(self.versions[name], self.uri(name))
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    async def replace(self, name, old, new):
        assert old in self.texts[name]
        self.type(name, self.texts[name].replace(old, new, 1))
        return await self.checked(name)

    def close(self, name):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self._document(name)))

    def write(self, name, text):
        (self.root / name).write_text(text)
        self.saw_change(name)

    def saw_change(self, name):
        event = types.FileEvent(self.uri(name), types.FileChangeType.Changed)
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))

    async def lenses(self, name):
        lenses = await self.client.text_document_code_lens_async(types.CodeLensParams(self._document(name)))
        return [(lens.range.start.line + 1, lens.command.title) for lens in lenses]

    async def actions(self, name, diagnostic, only=None):
        context = types.CodeActionContext([diagnostic], only)
        params = types.CodeActionParams(self._document(name), diagnostic.range, context)
        return list(await self.client.text_document_code_action_async(params))

    async def apply(self, action):
        """A file that is not open is opened, as editors do."""
        versioned = {change.text_document.uri: change.edits for change in action.edit.document_changes or ()}
        for uri, edits in (versioned or action.edit.changes).items():
            name = uri.removeprefix(self.root.as_uri() + "/")
            if name not in self.texts:
                await self.open(name)
            text = self.texts[name]
            for edit in reversed(edits):
                start, end = (_offset(self.texts[name], at) for at in (edit.range.start, edit.range.end))
                text = text[:start] + edit.new_text + text[end:]
            self.type(name, text)
            await self.checked(name)

    def text_at(self, name, where):
        text = self.texts.get(name) or (self.root / name).read_text("utf-8")
        return text[_offset(text, where.start) : _offset(text, where.end)]

    def _document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))


def _offset(text, position):
    lines = [*io.StringIO(text, newline=""), ""]
    ahead = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    return sum(map(len, lines[: position.line])) + len(ahead)


@pytest_asyncio.fixture
async def editing(project):
    """Writes a project, and starts an editor in it."""
    editors = []

    async def start(files, *options, capabilities=None):
        editors.append(editor := Editor(project(files)))
        await editor.start(capabilities or client_capabilities("visual-studio-code"), options)
        return editor

    yield start
    for editor in editors:
        await editor.client.shutdown_session()
        await editor.client.stop()
        assert editor.client._server.returncode == 0
