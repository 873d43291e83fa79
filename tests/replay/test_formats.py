import base64
import bz2
import gzip
import json
import lzma
import random
from datetime import datetime
from email.utils import format_datetime

import pytest
from ci_support import run
from guard_support import CLAUDE, GPT, POLICY, chat, claude, history
from replay_support import conversation, lines, replayed, saved
from vcr.persisters.filesystem import FilesystemPersister
from vcr.request import Request
from vcr.serializers import jsonserializer, yamlserializer

from promptflight import Config, InputError
from promptflight.replay import replay

ROWS = conversation(busted=True)
URL = "https://api.example.com/v1/chat/completions?key=SECRET"


def figures(result):
    return {key: result[key] for key in ("requests", "billed", "waste_by_cause", "bad_rows")}


@pytest.fixture(scope="module")
def expected():
    return figures(replayed("-", stdin=lines(ROWS)))


def events(row):
    return f"data: {json.dumps({'choices': []})}\r\n\r\ndata: {json.dumps({'usage': row['usage']})}\n\ndata: [DONE]\n\n"


def har_entry(row, status=200, url=URL):
    body = {"mimeType": "application/json", "text": json.dumps(row["request"])}
    request = {
        "method": "POST",
        "url": url,
        "headers": [{"name": "Authorization", "value": "SECRET"}],
        "postData": body,
    }
    content = {
        "mimeType": "text/event-stream",
        "encoding": "base64",
        "text": base64.b64encode(events(row).encode()).decode(),
    }
    return {"startedDateTime": row["at"], "request": request, "response": {"status": status, "content": content}}


def epoch(row):
    return datetime.fromisoformat(row["at"]).timestamp()


SAVED = {
    "windows": lines(ROWS).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "gzip": gzip.compress(lines(ROWS).encode()),
    "array": json.dumps(ROWS, indent=2).encode("utf-8-sig"),
    "indented": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "flat": lines(row["request"] | {"usage": row["usage"], "time": epoch(row)} for row in ROWS).encode(),
    "strings": lines(
        {"timestamp": epoch(row) * 1000, "body": json.dumps(row["request"]), "response": events(row)} for row in ROWS
    ).encode(),
    "har": json.dumps({"log": {"version": "1.2", "entries": list(map(har_entry, ROWS))}}).encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_reads_the_same_however_it_is_saved(form, expected, tmp_path):
    (tmp_path / "log").write_bytes(SAVED[form])
    assert figures(replayed(tmp_path / "log")) == figures(replayed("-", stdin=SAVED[form])) == expected


@pytest.mark.parametrize(("serializer", "name"), [(yamlserializer, "a.YAML"), (jsonserializer, "a.json")])
def test_a_cassette_as_vcrpy_writes_it(serializer, name, expected, tmp_path):
    def response(row):
        body, date = json.dumps({"usage": row["usage"]}).encode(), format_datetime(datetime.fromisoformat(row["at"]))
        body = gzip.compress(body) if serializer is yamlserializer else body
        return {"status": {"code": 200, "message": "OK"}, "headers": {"Date": [date]}, "body": {"string": body}}

    requests = [Request("POST", URL, json.dumps(row["request"]), {"authorization": "SECRET"}) for row in ROWS]
    cassette = {"requests": requests, "responses": list(map(response, ROWS))}
    FilesystemPersister.save_cassette(tmp_path / "cassettes" / name, cassette, serializer)
    result = replayed(tmp_path, "--quote-text")
    assert figures(result) == expected
    assert "SECRET" not in json.dumps(result)


def test_failed_and_foreign_calls_are_counted_apart():
    entries = [har_entry(ROWS[0], 429), har_entry(ROWS[0], url="https://example.com/v1/embeddings"), har_entry(ROWS[0])]
    result = replayed("-", stdin=json.dumps({"log": {"entries": entries}}))
    assert (result["requests"], result["summary"]["failed_calls"], result["summary"]["other_calls"]) == (1, 1, 1)


@pytest.mark.parametrize(
    ("path", "body", "model"),
    [
        ("v1beta/models/gemini-2.5-pro:generateContent", {"contents": "Hi"}, "gemini-2.5-pro"),
        (
            f"model/us.anthropic.{CLAUDE}/converse",
            {"messages": [{"role": "user", "content": [{"text": "Hi"}]}]},
            CLAUDE,
        ),
        (f"openai/deployments/{GPT}/chat/completions?api-version=1", {"messages": history("a", 0)}, GPT),
    ],
)
def test_the_url_names_the_model(path, body, model):
    result = replayed("-", stdin=lines([{"url": f"https://example.com/{path}", "body": body}]))
    assert result["prompts"][0]["name"] == f"{model} #1" and result["cost"]


def test_batches_are_checked_and_priced_as_batches():
    gpt, anthropic, gemini = (
        chat(history("a", 0)),
        claude(history("a", 0)),
        {"contents": [{"parts": [{"text": POLICY}]}]},
    )
    for request, batch in [
        (gpt, lines([{"custom_id": "1", "method": "POST", "url": "/v1/chat/completions", "body": gpt}])),
        (anthropic, json.dumps({"requests": [{"custom_id": "1", "params": anthropic}]})),
        (gemini, lines([{"key": "1", "request": gemini}])),
    ]:
        alone, batched = (replayed("-", "--model", "gemini-2.5-pro", stdin=log) for log in (lines([request]), batch))
        assert batched["cost"] == pytest.approx(alone["cost"] / 2)
        assert (batched["billed"]["requests"], batched["summary"]["batched"]) == (0, 1)
        assert batched["most_output_cost"] == pytest.approx(100 * 7.5 / 10**6 * (request is anthropic))


def test_bad_lines_are_named_and_the_rest_is_read(tmp_path):
    bad = ["[INFO] SECRET", "7", '{"SECRET": 1}', '{"a":' * 100_000, json.dumps(ROWS[0] | {"at": "01/02/2026"})]
    bad.append(json.dumps(ROWS[0] | {"usage": {"prompt_tokens": -1}}))
    (tmp_path / "log").write_bytes(("\n".join(bad) + "\n" + lines(ROWS)).encode() + b'{"\xff\n{"request": {"mod')
    result = replayed(tmp_path / "log")
    assert [int(row["place"].rpartition(":")[2]) for row in result["bad_rows"]] == [1, 2, 3, 4, 5, 6, 13, 14]
    assert (result["requests"], result["billed"]["requests"]) == (7, 6)
    assert "8 rows could not be read" in run("replay", tmp_path / "log", "--output-format", "html").stderr
    assert "SECRET" not in json.dumps(result)


BOMB = "interactions:\n- a0: &a0 [x, x]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (SAVED["gzip"][:-900], "cut short"),
        (SAVED["har"][:-900], "not valid JSON"),
        (lines(ROWS).encode("utf-16"), "save it as UTF-8"),
        (BOMB.encode(), "aliases"),
        (b"interactions:\n- {a: [}\n", "not valid YAML"),
    ],
    ids=["gzip", "har", "utf-16", "aliases", "yaml"],
)
def test_a_broken_file_does_not_hide_the_next(content, reason, tmp_path):
    (tmp_path / "broken").write_bytes(content)
    result = replayed(tmp_path / "broken", saved(tmp_path / "good", ROWS))
    assert result["requests"] >= len(ROWS) and reason in result["bad_rows"][-1]["reason"]


def test_nothing_to_replay_is_an_error(tmp_path):
    assert run("replay", tmp_path / "missing").exit_code == run("replay", "-", stdin="").exit_code == 2


def test_rotated_and_packed_files_are_read_and_the_others_named(expected, tmp_path):
    for name, row in zip(("a.jsonl.1", "a.jsonl-20260906", "a.log", "no-suffix"), ROWS, strict=False):
        saved(tmp_path / name, [row])
    (tmp_path / "a.jsonl.2.bz2").write_bytes(bz2.compress(lines(ROWS[4:5]).encode()))
    (tmp_path / "a.jsonl.3.xz").write_bytes(lzma.compress(lines(ROWS[5:]).encode()))
    (tmp_path / "README.md").write_text("These are our logs.")
    result = replayed(tmp_path, tmp_path / "a.log", "--max-cost", 1)
    assert (figures(result), result["failures"]) == (expected, [])
    assert result["passed_over"] == [str(tmp_path / "README.md")] and "README.md" in run("replay", tmp_path).stdout
    (tmp_path / "b.parquet").write_bytes(b"PAR1")
    assert "1 row could not be read" in replayed(tmp_path, "--max-cost", 1)["failures"][0]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ROWS[:2]) + "\n" + lines(ROWS[2:]),
        lines(ROWS[:2]) + json.dumps(ROWS[2:]),
        json.dumps(ROWS[:2], indent=1) + json.dumps({"data": ROWS[2:5], "meta": {}}) + json.dumps(ROWS[5]),
        lines([{"data": ROWS[:3]}, {"data": []}, {"data": ROWS[3:]}]),
    ],
    ids=["array-lines", "lines-array", "documents", "pages"],
)
def test_whatever_follows_a_list_of_rows_is_read(text, expected):
    assert figures(replayed("-", stdin=text)) == expected


@pytest.mark.parametrize("room", [1000, 72_000, 10**9])
def test_the_order_of_rows_and_files_does_not_matter(room, expected, tmp_path, monkeypatch):
    monkeypatch.setattr("promptflight.replay.spool._IN_MEMORY", room)
    rows = random.Random(room).sample(ROWS, len(ROWS))
    assert figures(replayed(saved(tmp_path / "a", rows[:4]), "-", stdin=lines(rows[4:]))) == expected


@pytest.mark.parametrize("is_moved", [True, False])
def test_a_log_that_is_rotated_during_the_run_is_read_whole_or_refused(is_moved, tmp_path, monkeypatch):
    monkeypatch.setattr("promptflight.replay.spool._IN_MEMORY", 1000)
    log = saved(tmp_path / "log", ROWS)

    def rotate(what, done, whole):
        if what == "replaying":
            log.rename(tmp_path / "log.1") if is_moved else log.write_text("")

    if is_moved:
        assert replay([str(log)], Config(), progress=rotate).billed.requests == len(ROWS)
    else:
        with pytest.raises(InputError, match="rewritten"):
            replay([str(log)], Config(), progress=rotate)
