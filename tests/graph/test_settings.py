import pytest
import toys

from acqforge import InputError, discover
from acqforge.agents.model import DEFAULT_SPEC, ModelSpecError
from acqforge.graph.settings import read_config, resolve


def test_without_a_budget_a_run_gets_ten_minutes_and_the_default_model():
    settings = resolve()
    assert (settings.minutes, resolve({"steps": 3}).minutes) == (10, None)
    assert {role.model for role in settings.roles.values()} == {DEFAULT_SPEC}


def test_later_layers_win_key_by_key_and_roles_follow_the_generator():
    file = {
        "samples": 5,
        "models": {"generate": {"model": "hf:a", "temperature": 1.2}, "reflect": {"top_p": 0.5}},
    }
    settings = resolve(file, {"models": {"generate": {"model": "hf:b"}, "critique": {"model": "hf:c"}}})
    assert {role: (own.model, own.temperature, own.top_p) for role, own in settings.roles.items()} == {
        "generate": ("hf:b", 1.2, None),
        "critique": ("hf:c", None, None),
        "reflect": ("hf:b", None, 0.5),
    }
    assert resolve(settings.stored()).roles == settings.roles


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("minuets = 3", "minuets: No such setting. Did you mean 'minutes'"),
        (
            "[models.generate]\ntemprature = 1",
            "models.generate.temprature: No such setting. Did you mean 'temperature'",
        ),
        (
            "[models.generator]\nmodel = 'hf:a'",
            "models.generator: Input should be 'generate', 'critique' or 'reflect'",
        ),
        ("steps = -1", "steps: Input should be greater than or equal to 0"),
        ("minutes = nan", "minutes: Input should be a finite number"),
        ("review = ['always']", "review.0: Input should be"),
        ("steps = ", "is not TOML"),
    ],
)
def test_a_mistyped_setting_is_an_error_that_names_it(tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(InputError, match=f"run.toml:? {message}"):
        read_config(tmp_path / "run.toml")


def test_a_mistyped_path_is_an_error_and_leaves_no_folder(tmp_path):
    with pytest.raises(InputError, match="Cannot read the settings file"):
        discover(toys.problem(), tmp_path / "run", config=tmp_path / "missing.toml")
    (tmp_path / "run.toml").write_text("[models.generate]\nprompt = 'missing.txt'")
    with pytest.raises(ModelSpecError, match="missing"):
        discover(toys.problem(), tmp_path / "run", config=tmp_path / "run.toml", models=toys.Scripted())
    assert not (tmp_path / "run").exists()


def test_a_model_that_will_not_load_leaves_the_folder_free(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text("{}")
    with pytest.raises(ModelSpecError):
        discover(toys.problem(), tmp_path / "run", models=f"hf:{tmp_path / 'model'}")
    assert not list((tmp_path / "run").iterdir())


def test_a_prompt_is_replaced_by_a_file_beside_the_settings(tmp_path):
    (tmp_path / "mine.txt").write_text("Think like a chemist.")
    (tmp_path / "run.toml").write_text("steps = 1\nrepairs = 0\n[models.generate]\nprompt = 'mine.txt'")
    model = toys.Scripted()
    discover(toys.problem(), tmp_path / "run", config=tmp_path / "run.toml", models=model, **toys.QUICK)
    assert [prompt.startswith("Think like a chemist.") for prompt in model.prompts] == [True] * 4
