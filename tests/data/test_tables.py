"""Tables whose columns have different types, from their inference to the results."""

import numpy as np
import pandas as pd
import pytest

import boltzfield as bf
from boltzfield.cli import main
from boltzfield.data import columns
from boltzfield.data.readers import read


def animals(rows, seed=0):
    """Every column but the first two tells of the kind."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(3, size=rows)
    return pd.DataFrame(
        {
            "tag": [f"{seed}{row:04}" for row in range(rows)],
            "debt": rng.exponential(size=rows).round(3),
            "kind": np.array(["Cat", "=dog", "sea cow"])[kind],
            "mass": (1000 + 100 * kind + 10 * rng.normal(size=rows)).round(1),
            "tame": np.where(kind < 2, "yes", "no"),
            "born": np.array([2007, 2009, 2020])[kind],
            "barks": kind == 1,
        }
    )


def kind_of(values, name="a", chosen=None, outputs=False):
    return columns.inferred("x", pd.DataFrame({name: values}), chosen or {}, outputs)[0]


@pytest.mark.parametrize(
    ("values", "kind", "categories"),
    [
        (["y", "n", None, "?", " y"], "two-valued", ("n", "y")),
        (["Male", "male ", "MALE", "male", "Female"], "two-valued", ("Female", "male")),
        ([2, 1, 1, np.nan], "two-valued", (1, 2)),
        ([0, 0, 0], "two-valued", (0, 1)),
        ([3, 1, 7] * 2, "categorical", (1, 3, 7)),
        (pd.Categorical([0.5, 1, 7]), "categorical", (0.5, 1, 7)),
        ([0, 0, 1, 1, 9], "non-negative", None),
        (["0.1", "7", "2e1"], "non-negative", None),
        ([-0.1, 7, 20], "real", None),
        ([170.5, 181, 175], "real", None),
        ([np.nan] * 3, "drop", None),
        (list("abcdef"), "drop", None),
        (np.random.default_rng(0).permutation(50), "drop", None),
    ],
)
def test_inferred_types(values, kind, categories):
    assert kind_of(values)[1:3] == (kind, categories)


def test_names_and_roles_count():
    assert kind_of([7, 7, 3, 3, 5, 5], "patient_id").kind == "drop"
    assert kind_of([7, 7, 3, 3, 5, 5], "acid").kind == "categorical"
    assert kind_of([*range(26)] * 2, outputs=True).kind == "categorical"
    assert kind_of([*range(18, 60)] * 2, outputs=True).categories is None
    assert kind_of(["AA", "Aa", "aa"], chosen={"a": "categorical"}).categories == ("AA", "Aa", "aa")
    pixels = np.random.default_rng(0).integers(17, size=(60, 40)) * (np.arange(40) > 3)
    found = columns.inferred("x", pd.DataFrame(pixels).add_prefix("p"), {})
    assert {column.kind for column in found} == {"non-negative"}


@pytest.mark.parametrize(
    ("values", "chosen", "message"),
    [
        (["y", "Y", "n"], None, "letter case"),
        (["1", "2", "3 kg"], None, "row 3, column a holds '3 kg'"),
        ([1, np.inf], None, "row 2, column a holds an infinity"),
        ([1, 2, 3], "two-valued", "3 values"),
        ([f"w{i}" for i in range(1001)] * 3, None, "limit is 1,000"),
    ],
)
def test_refused_columns(values, chosen, message):
    with pytest.raises(bf.InputError, match=message):
        kind_of(values, chosen=chosen and {"a": chosen})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("tables"), animals(400)
    table.to_csv(folder / "animals.csv", index=False, sep=";", decimal=",")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("train animals.csv --target kind,born --hidden 6 --updates 2000 --seed 0 --out m.h5")
        yield folder


def run(command):
    assert main(command.split()) == 0


def test_train_says_what_it_inferred_before_it_starts(folder, capsys):
    assert main("train animals.csv --type born=real --drop MASS --updates 0 --out x.h5".split())
    lines = [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()[1:]]
    assert dict(lines) == {
        "tag": "left out, as it looks like an identifier",
        "debt": "non-negative",
        "kind": "categorical (=dog, Cat, sea cow)",
        "mass": "left out",
        "tame": "two-valued (no, yes)",
        "born": "real",
        "barks": "two-valued (False, True)",
    }
    with pytest.warns(UserWarning, match="tag is left out"), pytest.raises(bf.InputError):
        bf.train(animals(20), updates=0)


def test_predictions_have_the_users_names_and_spellings(folder):
    fresh = animals(50, seed=1)
    later = fresh.drop(columns="kind").iloc[:, ::-1].assign(tame=fresh["tame"].str.upper())
    later.rename(columns=str.title).to_csv("later.csv", index=False)
    run("predict m.h5 later.csv --out predicted.csv")
    found = pd.read_csv("predicted.csv")
    assert found["prediction_kind"].str.lstrip("'").tolist() == fresh["kind"].tolist()
    assert found["prediction_born"].tolist() == fresh["born"].tolist()
    assert ((found["probability_born_2009"] > 0.5) == fresh["barks"]).all()


def test_a_completed_file_keeps_every_observed_cell_as_written(folder):
    header = "tag,debt,kind,mass,tame,born,barks,note"
    (folder / "gaps.csv").write_text(
        f"{header}\n007,0.50,?,,NO,2020,FALSE,-a\n008,1e0,Cat,1000,,NA,,\n"
    )
    run("impute m.h5 gaps.csv --out filled.csv")
    names, first, second = (
        line.split(",") for line in (folder / "filled.csv").read_text().splitlines()
    )
    assert float(first.pop(3)) == pytest.approx(1200, abs=30)
    assert (names, first) == (
        header.split(","),
        ["007", "0.50", "sea cow", "NO", "2020", "FALSE", "'-a"],
    )
    assert second == ["008", "1e0", "Cat", "1000", "yes", "2007", "False", "NA"]


def test_frames_come_back_as_frames_of_the_same_types(folder):
    model = bf.load("m.h5")
    whole = animals(30, seed=2).astype({"kind": "category", "born": "Int64", "barks": "boolean"})
    whole.index = whole.index[::-1]
    gaps = whole.copy()
    gaps.iloc[::2, [2, 6]] = gaps.iloc[1::2, [4, 5]] = None
    pd.testing.assert_frame_equal(bf.impute(model, gaps), whole)

    drawn = bf.sample(model, 200, 5, start=animals(200), seed=0).to_frame()
    assert list(drawn) == ["debt", "mass", "tame", "barks", "kind", "born"]
    assert drawn["debt"].min() >= 0
    assert drawn.query("born == 2020")["kind"].mode().item() == "sea cow"
    assert drawn.query("barks == 'True'")["mass"].mean() == pytest.approx(1100, abs=20)


def test_an_unseen_category_is_named(folder, capsys):
    animals(3).assign(tame=["yes", "maybe", "no"]).to_csv("odd.csv", index=False)
    assert main("predict m.h5 odd.csv --out x.csv".split())
    assert "odd.csv: line 3, column tame holds the label 'maybe'" in capsys.readouterr().err
    with pytest.raises(bf.InputError, match="row 1, column born holds the label 1999"):
        bf.impute(bf.load("m.h5"), animals(3).assign(born=1999))
    with pytest.raises(bf.InputError, match="-1 in row 1, column debt"):
        bf.predict(bf.load("m.h5"), animals(3).assign(debt=-1))


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 3", "<0.1", "lost"])
def test_a_damaged_first_row_is_not_taken_for_units(cell, tmp_path):
    (tmp_path / "t.csv").write_text(f"kind,mass\n,kg/m2\n'ant',{cell}\nbee,2\nfly,3\n")
    with pytest.warns(UserWarning, match="line 2 as a row of units"):
        assert len(read(tmp_path / "t.csv").values) == 3


@pytest.mark.parametrize("cell", ["'y'", "+", "(none)"])
def test_a_table_of_text_has_no_row_of_units(cell, tmp_path):
    (tmp_path / "t.csv").write_text(f"a,b\n{cell},{cell}\n{cell},n\nn,{cell}\n")
    assert read(tmp_path / "t.csv").values.shape == (3, 2)
