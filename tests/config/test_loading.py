from dataclasses import FrozenInstanceError
from decimal import Decimal
from types import MappingProxyType

import pytest

import promptflight
from promptflight.config import Config, config_for_call, load_config, read_config, with_options
from promptflight.core.errors import ConfigError
from promptflight.settings_file import find_root

SETTINGS = 'model = "gpt-5.4"\nignore = ["price-tier"]\nfail-on = "error"\n\n[budget]\nmax-cost = 0.1\n'


def load(folder, text, name="promptflight.toml"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(folder)


def test_defaults_hold_without_a_file_or_a_table(tmp_path):
    assert load_config(tmp_path) == Config()
    assert load(tmp_path, '[project]\nname = "x"\n[tool.ruff]\n', "pyproject.toml") == Config()


def test_settings_are_read(tmp_path):
    config = load(tmp_path, SETTINGS)
    assert (config.model, config.fail_on, config.budget.max_cost) == ("gpt-5.4", "error", Decimal("0.1"))
    assert config.enables("over-budget")
    assert not config.enables("price-tier")


def test_the_own_file_outranks_pyproject(tmp_path):
    assert load(tmp_path, '[tool.promptflight]\nmodel = "a"\n', "pyproject.toml").model == "a"
    assert load(tmp_path, 'model = "b"\n').model == "b"


def test_a_table_pasted_from_pyproject_is_understood(tmp_path):
    assert load(tmp_path, '[tool.promptflight]\nmodel = "a"\n').model == "a"


def test_a_file_saved_on_windows_is_the_same(tmp_path):
    saved = "\ufeff" + SETTINGS.replace("\n", "\r\n").replace("price-tier", "Price-Tier").replace("error", "Error")
    assert load(tmp_path, saved) == load(tmp_path, SETTINGS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fail-onn = 'error'", "fail-onn: unknown key; did you mean 'fail-on'?"),
        ("ignore = ['price-teir']", "ignore[0]: unknown rule 'price-teir'; did you mean 'price-tier'?"),
        ("select = 'price-tier'", "select: should be a list"),
        ("warn-at = 90", "warn-at: should be less than or equal to 1, not 90"),
        ("fail-on = 'warn'", "fail-on: should be 'error', 'warning' or 'note', not 'warn'"),
        ("max-tokens = 5", "max-tokens: unknown key; it belongs under 'budget'"),
        ("[budget]\nmodel = 'x'", "budget.model: unknown key; move it above the header of 'budget'"),
        ("[budget]\nmax-cost = nan", "budget.max-cost: should be a finite number"),
        ("[models.'a.b']\nouput = 1", "models.\"a.b\".ouput: unknown key; did you mean 'output'?"),
        ("[models.gpt-5.4]\ninput = 1", "models.gpt-5.4: unknown key; put a name that holds a dot in quotes"),
        ("[aliases]\ngpt-4.1 = 'x'", "aliases.gpt-4: should be a string; put a name that holds a dot in quotes"),
        ("[models.x]\ntiers = [{abov = 5, input = 1}]", "tiers[0].abov: unknown key; did you mean 'above'?"),
        ("[models.x]\ntiers = [{above = 5}]", "a tier needs a price"),
        ("model = ", "not valid TOML"),
        ("model = 'x'".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_gets_the_file_the_key_and_advice(tmp_path, text, expected):
    with pytest.raises(ConfigError) as caught:
        load(tmp_path, text)
    assert str(tmp_path / "promptflight.toml") in str(caught.value)
    assert expected in str(caught.value)


def test_a_mistake_in_pyproject_has_its_whole_key(tmp_path):
    with pytest.raises(ConfigError, match=r"pyproject.toml: tool.promptflight.modle: .*'model'"):
        load(tmp_path, "[tool.promptflight]\nmodle = 'x'", "pyproject.toml")


def test_a_misspelt_table_in_pyproject_is_not_passed_over(tmp_path):
    with pytest.raises(ConfigError, match=r"tool.prompt-flight: .*'promptflight'"):
        load(tmp_path, "[tool.prompt-flight]\nmodel = 'x'", "pyproject.toml")


def test_a_missing_file_is_an_error(tmp_path):
    with pytest.raises(ConfigError, match="No such file"):
        read_config(tmp_path / "absent.toml")


@pytest.mark.parametrize("sign", ["promptflight.toml", "pyproject.toml", ".git"])
def test_the_root_is_the_nearest_folder_with_a_sign(tmp_path, sign):
    inner = tmp_path / "project" / "src"
    inner.mkdir(parents=True)
    (tmp_path / "promptflight.toml").touch()
    (inner.parent / sign).write_text("[tool.promptflight]")
    (inner / "app.py").touch()
    assert find_root(inner / "app.py") == find_root(inner) == inner.parent


def test_with_no_sign_the_root_is_the_start(tmp_path):
    (tmp_path / "app.py").touch()
    assert find_root(tmp_path / "app.py") == tmp_path


def test_ambient_settings_follow_the_working_directory(tmp_path, monkeypatch):
    config = load(tmp_path, SETTINGS)
    monkeypatch.chdir(tmp_path)
    assert config_for_call(None) == config
    assert hash(config_for_call(None)) == hash(config)


def test_options_replace_only_what_is_given(tmp_path):
    config = with_options(load(tmp_path, SETTINGS), model=None, fail_on="note")
    assert (config.model, config.fail_on, config.budget.max_cost) == ("gpt-5.4", "note", Decimal("0.1"))


def test_a_mistake_in_keywords_is_explained_as_in_a_file():
    with pytest.raises(ConfigError, match=r"^modle: unknown key; did you mean 'model'\?$"):
        Config(modle="gpt-5.4")


@pytest.mark.parametrize("name", ["check", "check_template", "cost", "count"])
@pytest.mark.parametrize("config", [{}, {"model": "gpt-5.4"}, "promptflight.toml"])
def test_settings_that_are_no_config_are_refused(name, config):
    with pytest.raises(ConfigError, match=r"config must be a promptflight\.Config"):
        getattr(promptflight, name)("Hello", config=config)


def test_a_table_may_be_any_mapping():
    assert Config(budget=MappingProxyType({"max_tokens": 3})) == Config(budget={"max-tokens": 3})


def test_a_copy_with_other_settings_leaves_the_first_as_it_was():
    config = Config(model="gpt-5.4", exclude=["./old"])
    assert config.replaced(model=None) == Config(exclude=["./old"]) != config
    with pytest.raises(FrozenInstanceError):
        config.model = None
