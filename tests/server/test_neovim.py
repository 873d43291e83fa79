"""The manual's lines for Neovim, in a real one."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ci_support import CHECKOUT, HEAD, sender

SESSION = """
local seen = {}
local function wait(condition) assert(vim.wait(60000, condition, 20)) end
vim.cmd.edit("app.py")
wait(function() return #vim.lsp.codelens.get({ bufnr = 0 }) > 0 end)
seen.lens = vim.lsp.codelens.get({ bufnr = 0 })[1].lens.command.title

vim.cmd([[%s/{POLICY}/😀 It is {datetime.now()}. {POLICY}/]])
wait(function() return #vim.diagnostic.get(0) > 0 end)
local found = vim.diagnostic.get(0)[1]
seen.rule = found.code
seen.marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.code_action({ apply = true, filter = function(action) return vim.startswith(action.title, "Fix") end })
wait(function() return #vim.diagnostic.get(0) == 0 end)
seen.text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\\n")
io.stdout:write(vim.json.encode(seen))
"""


@pytest.mark.skipif(not shutil.which("nvim"), reason="needs Neovim 0.12")
def test_a_bug_is_typed_shown_and_fixed(project, tmp_path_factory):
    root, home = project(HEAD + sender("answer")), tmp_path_factory.mktemp("neovim")
    [settings] = re.findall(r"(?s)```lua\n(.*?)```", (CHECKOUT / "docs" / "editor.md").read_text("utf-8"))
    (home / "init.lua").write_text(settings)
    (home / "session.lua").write_text(SESSION, "utf-8")
    variables = {f"XDG_{kind}_HOME": str(home) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["nvim", "--headless", "-u", home / "init.lua", "-l", home / "session.lua"]
    done = subprocess.run(command, cwd=root, env=os.environ | variables, capture_output=True, timeout=200)
    assert done.returncode == 0, done.stderr.decode()
    seen = json.loads(done.stdout)
    assert "cacheable" in seen["lens"]
    assert (seen["rule"], seen["marked"].strip("{}")) == ("volatile-prefix", "datetime.now()")
    assert 'system = f"{POLICY}"' in seen["text"]
    assert "😀 It is {datetime.now()}." in seen["text"]
