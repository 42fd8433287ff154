import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import toys
from chat_server import ChatServer

from acqforge.cli import main


@pytest.fixture
def problem(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return str(toys.problem_file(tmp_path))


def test_help_imports_nothing_heavy():
    code = "import sys\nfrom acqforge.cli import parser\nparser().format_help()\nprint(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "acqforge.commands.discover" in modules
    assert not {"torch", "numpy", "langgraph", "pydantic"} & set(modules)


def test_discover_prints_the_winner_and_the_table_and_never_reuses_a_folder(problem, tmp_path, capsys):
    (tmp_path / "quick.toml").write_text("samples = 2\nreplays = 2")
    with ChatServer(toys.serve) as server:
        for _ in range(2):
            assert main(["discover", problem, "--steps", "1", "--config", "quick.toml", "--model", server.spec]) == 0
    printed = capsys.readouterr()
    assert all(text in printed.out for text in ("def acquisition(", "\nei  ", "\nucb  ", "experiments saved"))
    assert "step_scored" in printed.err
    assert "step_scored" not in printed.out
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == ["toy-1", "toy-2"]

    assert main(["resume", "runs/toy-1"]) == 0
    assert main(["compare", problem, "runs/toy-1", "transfer", "ei"]) == 0
    assert "What the search gained: runs/toy-1 and its seed transfer have the same" in capsys.readouterr().out


def test_compare_gives_json_by_the_names_typed_and_saves_a_plot(problem, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\ndef acquisition(mean, std):\n    return np.add(-mean, 2 * std)"
    )
    assert main(["compare", problem, "./mine.py", "ucb", "ucb-tuned", "--seeds", "3", "--json", "--plot", "a.svg"]) == 0
    methods = json.loads(capsys.readouterr().out)["methods"]
    assert list(methods) == ["./mine.py", "ucb", "ucb-tuned"]
    assert methods["./mine.py"] == methods["ucb"]
    assert (methods["ucb"]["replays"], 0 < methods["ucb"]["score"] <= 2) == (6, True)
    assert "ucb-tuned" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())


@pytest.mark.parametrize("body", ["return mean[1000]", "return mean +", "return np.load('x')", "return 0 * mean"])
def test_a_function_that_fails_in_compare_exits_1(problem, tmp_path, capsys, body):
    (tmp_path / "bad.py").write_text(f"def acquisition(mean):\n    {body}")
    assert main(["compare", problem, "ei", "bad.py"]) == 1
    printed = capsys.readouterr()
    assert (printed.out, printed.err.startswith("acqforge: bad.py")) == ("", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare PROBLEM transfre", "Did you mean 'transfer'?"),
        ("compare branin found-branin --leave-one-out", "found on these sources"),
        ("compare PROBLEM ei --seeds 0", "from 1 to"),
        ("compare PROBLEM past", "holds no best.py"),
        ("compare PROBLEM ei --plot a.png", "Name an .svg file"),
        ("compare brannin ei", "Did you mean 'branin'?"),
        ("discover PROBLEM --minutes -1", "minutes: Input should be greater than 0"),
        ("discover PROBLEM --model gpt2", "does not name a model"),
        ("discover PROBLEM --model critic=hf:gpt2", "'generate', 'critique' or 'reflect'"),
        ("discover PROBLEM --out toy.toml", "Cannot make the folder"),
        ("resume past", "holds no run"),
        ("review nowhere", "holds no run"),
        ("report nowhere", "holds no run"),
    ],
)
def test_bad_input_exits_2_with_the_remedy(problem, tmp_path, capsys, arguments, message):
    assert main([problem if word == "PROBLEM" else word for word in arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()
