import re
from pathlib import Path

import pytest
import typer

import boltzfield as bf
from boltzfield.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


@pytest.mark.parametrize("name", sorted(name for name in PAGES if "```python" in PAGES[name]))
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGES[name], re.DOTALL)), {})


def test_ci_runs_the_readmes_test_command():
    (command,) = (line.strip() for line in PAGES["README.md"].splitlines() if "bin/pytest" in line)
    assert command in (ROOT / ".ci" / "run").read_text()


def test_the_reference_lists_every_name_and_command():
    commands = typer.main.get_command(app).commands
    assert not [
        name for name in (*bf.__all__, *commands) if f"`{name}`" not in PAGES["reference.md"]
    ]


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (ROOT if name == "README.md" else ROOT / "docs") / (path or name)
            assert target.exists(), f"{name}: {path}"
            titles = re.findall(r"^#+ (.*)", PAGES.get(target.name, ""), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in ["", *slugs], f"{name}: {path}#{anchor}"


def test_imports_point_upwards_in_the_architectures_table():
    rows = re.findall(r"^\| (`.*?) \|", PAGES["architecture.md"], re.MULTILINE)
    names = re.findall(r"`(\w+)", " ".join(rows))
    package = Path(bf.__file__).parent
    for path in set(package.rglob("*.py")) - set(package.glob("__*")):
        own, source = (
            path.relative_to(package).parts[0].removesuffix(".py"),
            path.read_text("utf-8"),
        )
        imports = re.findall(r"from boltzfield(?:\.(\w+)| import (.*))", source)
        used = {name for pair in imports for name in re.findall(r"\w+", " ".join(pair))}
        assert used <= set(names[: names.index(own) + 1]), path
