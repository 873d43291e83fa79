import base64
import gc
import hashlib
import inspect
import json
import textwrap
import weakref
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiktoken import Encoding

from promptflight import Config, count
from promptflight.pricing import resolve_model
from promptflight.tokens import count_text, memo, vocabulary
from promptflight.tokens.profile import profile_of
from promptflight.tokens.text import weighted_counter

PUBLISHED_HASHES = {
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
}


def tokens(text, model):
    return count_text(text, resolve_model(model, Config()))


@pytest.mark.parametrize("name", PUBLISHED_HASHES)
def test_the_tokenizers_are_tiktokens_own(name, monkeypatch):
    from tiktoken_ext import openai_public

    ours = vocabulary.encoding(name)
    ranks = sorted(ours._mergeable_ranks.items(), key=lambda pair: pair[1])
    published = b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks)
    assert hashlib.sha256(published).hexdigest() == PUBLISHED_HASHES[name]
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *args, **kwargs: {})
    pattern = getattr(openai_public, name)()["pat_str"]
    theirs = Encoding(name, pat_str=pattern, mergeable_ranks=ours._mergeable_ranks, special_tokens={})
    shapes = ["".join(shape) for shape in product(" \n\r\taZ1'./s中\u0301\xa0", repeat=4)]
    for text in (*shapes, "".join(shapes), inspect.getsource(textwrap), "WE'LL've 12345 ǅx"):
        assert ours.encode_ordinary(text) == theirs.encode_ordinary(text), text


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("ab Z'\"s\n\r\t1_.,:/é中。", max_size=40), st.sampled_from(list(PUBLISHED_HASHES)))
def test_a_cut_at_a_boundary_changes_no_token(text, name):
    encode = vocabulary.encoding(name).encode_ordinary
    for cut in (boundary.start() for boundary in vocabulary._BOUNDARY.finditer(text)):
        assert encode(text[:cut]) + encode(text[cut:]) == encode(text)


def test_gemini_spends_a_token_on_each_digit():
    assert tokens("1234567890", "gemini-2.5-pro") == 10


@pytest.mark.parametrize(("word", "each"), [("goodbye", 1), ("farewell", 2)])  # As ctok counts them.
@pytest.mark.parametrize("role", ["user", "tool"])
def test_the_range_holds_a_word_said_a_thousand_times(word, each, role):
    size = count([{"role": role, "content": f" {word}" * 1000}], model="claude-sonnet-4-5")
    assert size.low <= 1000 * each + size.parts["framing"] <= size.high


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gemini-2.5-pro"])
def test_varied_text_keeps_a_narrow_range(model):
    size = count(inspect.getsource(textwrap), model=model)
    assert size.high < 1.15 * size.tokens


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "claude-opus-5"])
def test_claude_is_estimated_close_to_ctok_and_counted_by_it(model):
    ctok = pytest.importorskip("ctok")
    profile = profile_of(model, "anthropic")
    estimated = weighted_counter(profile.vocabulary, tuple(profile.text_weights.items()), profile.opens_word)
    for text in (inspect.getsource(textwrap), json.__doc__):
        exact = ctok.token_count(text, profile.ctok_version) - ctok.token_count("a", profile.ctok_version) + 1
        assert tokens(text, model) == exact
        assert estimated(text)[0] == pytest.approx(exact, rel=profile.text_error)


def test_the_newer_claude_tokenizer_yields_more():
    text = json.__doc__
    assert tokens(text, "gpt-5") < tokens(text, "claude-sonnet-4-6") < 0.9 * tokens(text, "claude-opus-5")


def test_the_memo_counts_once_keeps_no_text_and_stays_bounded(monkeypatch):
    class Watched(str):
        pass

    monkeypatch.setattr(memo, "GENERATION", 10)
    lengths = []
    remembered = memo.Memo(lambda text: lengths.append(len(text)) or len(text))
    text = Watched("a long system prompt")
    for turn in range(100):
        assert (remembered.get(text), remembered.get(f"{turn:02}")) == (20, 2)
    assert lengths.count(20) == 1
    remembered.get("00")
    assert len(lengths) == 102
    watch = weakref.ref(text)
    del text
    gc.collect()
    assert watch() is None
