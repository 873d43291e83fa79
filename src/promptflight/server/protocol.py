"""The messages of the Language Server Protocol, on standard input and output."""

import asyncio
import os
import re
import sys
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.capabilities import get_capability  # type: ignore[attr-defined]
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from promptflight.server.actions import FIX_ALL, fix_all, quick_fixes
from promptflight.server.diagnostics import SOURCE
from promptflight.server.lenses import lenses
from promptflight.server.session import Session, SupersededError
from promptflight.server.snapshot import OpenFile, Snapshot
from promptflight.server.worker import JobError
from promptflight.settings_file import find_root

_QUIET_SECONDS = 1.0
"""A check that takes longer shows in the editor's status line."""
_BUSY_FILES = re.compile(
    r"/(?:\.git|\.hg|\.venv|\.\w+_cache|__pycache__|node_modules|site-packages)/"
    r"|(?:\.(?:log|db|sqlite3?|sw.|tmp)|-(?:journal|wal|shm)|~)$"
)
"""Other programs write these all the time, and they hold no prompt."""


def _path(uri: str) -> Path | None:
    """None for a buffer that is no file."""
    with suppress(OSError, ValueError, RuntimeError):
        if uri.startswith("file:") and (name := to_fs_path(uri)):
            with suppress(FileNotFoundError):
                Path(name).stat()  # A path that cannot be looked at would fail the check of all the others.
            return Path(name).resolve()
    return None


class _Server(LanguageServer):
    def __init__(self, config_file: Path | None) -> None:
        # To apply a partial change, pygls splits lines at form feeds too, which editors do not.
        super().__init__(SOURCE, version("promptflight"), text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self._config_file = config_file
        self.session = Session(self._snapshot, self.text_document_publish_diagnostics, self._checking)
        self.was_shut_down = False

    def client_can(self, capability: str) -> bool:
        return bool(get_capability(self.client_capabilities, capability))

    def _snapshot(self) -> Snapshot:
        """A file outside the editor's folders, such as a library's, would draw in all that lies around it."""
        workspace = self.workspace
        uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
        folders = list(filter(None, map(_path, uris)))
        files = {
            path: OpenFile(document.uri, document.version, document.source)
            for document in workspace.text_documents.values()
            if (path := _path(document.uri)) and (not folders or any(map(path.is_relative_to, folders)))
        }
        return Snapshot(files, workspace.position_encoding or types.PositionEncodingKind.Utf16, self._config_file)

    @asynccontextmanager
    async def _checking(self) -> AsyncIterator[None]:
        progress = asyncio.create_task(self._show_progress())
        try:
            yield
        finally:
            progress.cancel()
        # An editor asks again by itself only for the file that was edited.
        if self.session.is_current and self.client_can("workspace.code_lens.refresh_support"):
            self.workspace_code_lens_refresh(None)

    async def _show_progress(self) -> None:
        """Until it is cancelled."""
        await asyncio.sleep(_QUIET_SECONDS)
        if self.client_can("window.work_done_progress"):
            progress, token = self.work_done_progress, str(uuid.uuid4())
            await asyncio.shield(progress.create_async(token))
            progress.begin(token, types.WorkDoneProgressBegin("Following prompts"))
            try:
                await asyncio.Event().wait()
            finally:
                progress.end(token, types.WorkDoneProgressEnd())

    def notice(self, *uris: str) -> None:
        self.session.notice(filter(None, map(_path, uris)))


def _initialized(ls: _Server, _: types.InitializedParams) -> None:
    if ls.client_can("workspace.did_change_watched_files.dynamic_registration"):
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*")])
        watching = types.Registration(SOURCE, types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(types.RegistrationParams([watching]))


def _document_opened(ls: _Server, params: types.DidOpenTextDocumentParams) -> None:
    ls.session.publish_again(params.text_document.uri)
    ls.notice(params.text_document.uri)


def _document_changed(
    ls: _Server,
    params: types.DidChangeTextDocumentParams | types.DidSaveTextDocumentParams | types.DidCloseTextDocumentParams,
) -> None:
    ls.notice(params.text_document.uri)


def _disk_changed(ls: _Server, params: types.DidChangeWatchedFilesParams) -> None:
    if uris := [change.uri for change in params.changes if not _BUSY_FILES.search(change.uri)]:
        ls.notice(*uris)


def _folders_changed(ls: _Server, params: types.DidChangeWorkspaceFoldersParams) -> None:
    ls.notice(*(folder.uri for folder in (*params.event.added, *params.event.removed)))


async def _code_lenses(ls: _Server, params: types.CodeLensParams) -> list[types.CodeLens]:
    """A request that an edit overtakes is answered for the newer text. With no answer, the lenses would flicker."""
    path = _path(params.text_document.uri)
    while True:
        try:
            snapshot = await ls.session.settled()
            if path is None or path not in snapshot.files:
                return []
            return (await ls.session.answer(lenses, snapshot, find_root(path))).get(path, [])
        except SupersededError:
            continue
        except JobError as error:
            ls.window_log_message(types.LogMessageParams(types.MessageType.Error, str(error)))
            return []


async def _code_actions(ls: _Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    uri, only, actions = params.text_document.uri, params.context.only, list[types.CodeAction]()
    try:
        snapshot = await ls.session.settled()
        if not only or types.CodeActionKind.QuickFix in only:
            for root, marked in ls.session.marks_in(uri):
                if params.range.start.line <= marked.diagnostic.range.start.line <= params.range.end.line:
                    actions += await ls.session.answer(quick_fixes, snapshot, root, marked)
        asks_for_all = any(f"{FIX_ALL}.".startswith(f"{getattr(kind, 'value', kind)}.") for kind in only or ())
        if asks_for_all and (path := _path(uri)) and path in snapshot.files:
            actions += await ls.session.answer(fix_all, snapshot, find_root(path), path)
    except SupersededError:
        return []
    except JobError as error:
        ls.window_log_message(types.LogMessageParams(types.MessageType.Error, str(error)))
    return actions if ls.client_can("workspace.workspace_edit.document_changes") else list(map(_unversioned, actions))


def _unversioned(action: types.CodeAction) -> types.CodeAction:
    changes = (action.edit and action.edit.document_changes) or ()
    edits = {
        change.text_document.uri: [edit for edit in change.edits if isinstance(edit, types.TextEdit)]
        for change in changes
        if isinstance(change, types.TextDocumentEdit)
    }
    return types.CodeAction(
        action.title, action.kind, action.diagnostics, action.is_preferred, edit=types.WorkspaceEdit(edits)
    )


def _shut_down(ls: _Server, _: None) -> None:
    ls.was_shut_down = True
    ls.session.stop()


def serve(config_file: Path | None) -> int:
    """The exit code, which the protocol sets at 1 if the editor left without asking for a shutdown."""
    server = _Server(config_file)
    kinds = types.CodeActionOptions([types.CodeActionKind.QuickFix, FIX_ALL])
    server.feature(types.INITIALIZED)(_initialized)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_document_opened)
    for method in (types.TEXT_DOCUMENT_DID_CHANGE, types.TEXT_DOCUMENT_DID_SAVE, types.TEXT_DOCUMENT_DID_CLOSE):
        server.feature(method)(_document_changed)
    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_disk_changed)
    server.feature(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(_folders_changed)
    server.feature(types.TEXT_DOCUMENT_CODE_LENS)(_code_lenses)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(_code_actions)
    server.feature(types.SHUTDOWN)(_shut_down)
    try:
        server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))  # pygls closes it.
    finally:
        server.session.stop()
    return 0 if server.was_shut_down else 1
