import gzip

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import boltzfield as bf
from boltzfield.cli import main
from boltzfield.data.encoding import Encoding
from boltzfield.proteins import Alignment
from exact import Exact, random_layer
from harness import assert_follows

PAIRS = [(1, 10), (2, 9), (4, 12)]


@pytest.mark.parametrize(
    "text",
    [
        ">one/5-10\nmKLwVE\nF\n>two\n.K-.XEY\n",
        "#A3M\n>ss_pred\nCCHHH\n>>one/5-10\r\nmKLwVEF\r\n\r\n>two\r\nK-XEaaY*\r\n",
        "# STOCKHOLM 1.0\none/5-10 mKLwV\ntwo      .K-.X\n\none/5-10 EF\ntwo      EY\n//\n",
        "# STOCKHOLM 1.0\none/5-10 MKLWVEF\ntwo      .K..XEY\n#=GC RF  .xx.xxx\n//\n",
    ],
)
def test_formats_agree_on_match_columns_and_numbers(text, tmp_path):
    (tmp_path / "family").write_bytes(gzip.compress(text.encode()))
    found = bf.proteins.read_alignment(tmp_path / "family")
    assert (found.names, found.sequences) == (("one/5-10", "two"), ["KLVEF", "K-XEY"])
    assert found.numbers.tolist() == [6, 7, 9, 10, 11]
    np.testing.assert_array_equal(found.codes[1], [9, 0, np.nan, 4, 20])


def test_alphabets_and_ways_of_writing():
    assert Alignment.of(["ac.u", "ngtu"]).codes.tolist()[0] == [1, 2, 0, 4]
    assert Alignment.of(["ACGT", "acgn"]).alphabet == "-ACGT"
    assert Alignment.of(["ACGT"], alphabet="protein").codes.tolist() == [[1, 2, 6, 17]]
    for sequences, message in [
        (["KLV", "KLV", "KL"], "sequence_3 has 2 match columns"),
        (["K.LV", "KaLV", "k.lv"], "sequence_3 has 0 match columns"),
        (["KLV", "K7V"], "sequence_2 holds '7'"),
    ]:
        with pytest.raises(bf.InputError, match=message):
            Alignment.of(sequences)


def test_sequence_weights_equal_a_plain_count():
    rng = np.random.default_rng(0)
    letters = np.array(list("-ACDEFGHIKLMNPQRSTVWYX"))
    codes = np.where(rng.random((300, 70)) < 0.12, rng.integers(22, size=(300, 70)), 5)
    similar = (codes[:, None] == codes).sum(2) >= 56
    assert 0.2 < similar.mean() < 0.8
    family = Alignment.of(map("".join, letters[codes]))
    np.testing.assert_array_equal(bf.proteins.sequence_weights(family), 1 / similar.sum(1))


def small_family(hidden):
    rng = np.random.default_rng(0)
    layers = bf.Potts(rng.normal(size=(4, 5))), random_layer(hidden, rng, (2,))
    return bf.RBM(*layers, 0.4 * rng.normal(size=(4, 5, 2)), encoding=Encoding(alphabet="-ACGU"))


def test_couplings_of_gaussian_units_are_those_of_the_free_energy():
    model = small_family(bf.Gaussian)
    couplings = bf.proteins.couplings(model)
    energies = model.free_energy([[1, 0, 3, 2], [4, 0, 2, 2], [1, 0, 2, 2], [4, 0, 3, 2]])
    mixed = couplings[0, [1, 4, 1, 4], 2, [3, 2, 2, 3]]
    assert mixed @ [1, 1, -1, -1] == pytest.approx(-energies @ [1, 1, -1, -1])
    np.testing.assert_allclose(couplings.sum(1), 0, atol=1e-12)

    norms = np.linalg.norm(couplings[:, 1:, :, 1:], axis=(1, 3))
    scores = norms - np.outer(norms.sum(0), norms.sum(0)) / norms.sum() * 4 / 3
    found = bf.proteins.contacts(model)
    np.testing.assert_allclose(found["score"], scores[found["i"] - 1, found["j"] - 1])
    assert found["score"].is_monotonic_decreasing


def test_mutation_scores_are_differences_of_free_energy():
    model, wild = small_family(bf.dReLU), Alignment.of(["AgC-U"], ["wt/10-13"])
    singles = bf.proteins.mutations(model, wild).set_index("mutant")["score"]
    assert singles.index.str[:-1].unique().tolist() == ["A10", "C12", "U13"]
    with pytest.warns(UserWarning, match="G11A, lie outside"):
        listed = bf.proteins.mutations(model, wild, ["a10g:U13C", "G11A", "C12U"])["score"]
    wild_type, double, single = model.free_energy([[1, 2, 0, 4], [3, 2, 0, 2], [1, 4, 0, 4]])
    np.testing.assert_allclose(listed, [wild_type - double, np.nan, wild_type - single])
    assert singles["C12U"] == pytest.approx(wild_type - single)
    for mutant, message in [
        ("C10A", "where wt/10-13 has A"),
        ("A10C:A10G", "once"),
        ("A10W", "letter"),
    ]:
        with pytest.raises(bf.InputError, match=message):
            bf.proteins.mutations(model, wild, [mutant])


def test_a_power_sharpens_the_visible_law():
    model = small_family(bf.Spin)
    law = Exact(model).joint.sum(1) ** 2
    drawn = bf.sample(model, 30_000, 30, seed=0, power=2)
    assert drawn.hidden.shape == (30_000, 2)
    assert_follows(drawn.visible @ 5 ** np.arange(4)[::-1], law / law.sum())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """RNA with three base pairs, a conserved first G among its other sites, and a few N."""
    folder, rng = tmp_path_factory.mktemp("family"), np.random.default_rng(0)
    codes = rng.integers(4, size=(450, 12))
    codes[:, 5] = 2
    for i, j in PAIRS:
        codes[:, j - 1] = 3 - codes[:, i - 1]
    codes[-5:, 6] = 4
    family = Alignment.of(
        map("".join, np.array(list("ACGUN"))[codes]), (f"s{i}/21-32" for i in range(450))
    )
    bf.proteins.write_fasta(family, folder / "family.fasta")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run("train family.fasta --hidden 12 --method pcd --updates 1500 --seed 0 --out family.h5")
        yield folder


def run(command):
    assert main(command.split()) == 0


def test_a_family_trains_in_the_zero_sum_gauge_and_shows_its_contacts(folder):
    model = bf.load("family.h5")
    assert (model.weights.shape, model.hidden.discrete) == ((12, 5, 12), False)
    assert max(abs(model.weights.sum(1)).max(), abs(model.visible.theta.sum(1)).max()) < 1e-4
    run("contacts family.h5 --out contacts.csv --plot contacts.png")
    assert sorted(pd.read_csv("contacts.csv")[["i", "j"]][:3].itertuples(False, None)) == PAIRS
    run("info family.h5 --plots .")
    assert all(imread(name).std() > 0.02 for name in ("contacts.png", "logos.png"))


def test_mutation_scan(folder):
    run("mutations family.h5 family.fasta --out scan.csv --plot scan.png")
    scan = pd.read_csv("scan.csv", index_col="mutant")["score"]
    assert len(scan) == 36
    assert scan.filter(like="G26").max() < scan.filter(like="23").min() - 2
    assert imread("scan.png").std() > 0.02
    (folder / "list.txt").write_text("G26A\nG26C\n")
    run("mutations family.h5 family.fasta --mutants list.txt --out some.csv")
    np.testing.assert_allclose(pd.read_csv("some.csv")["score"], scan[["G26A", "G26C"]])


def test_designs_keep_the_held_residues_and_pair_with_them(folder):
    family = bf.proteins.read_alignment("family.fasta")
    run(
        "sample family.h5 -n 100 --clamp family.fasta --hold 21-22 "
        "--temperature 0.5 --sweeps 200 --seed 0 --out new.fa"
    )
    designs = bf.proteins.read_alignment("new.fa")
    assert (designs.letters[:, :2] == family.letters[0, :2]).all()
    assert (designs.letters[:, 8:10] == family.letters[0, 8:10]).mean() > 0.9
    run("impute family.h5 family.fasta --out whole.fa")
    whole, known = bf.proteins.read_alignment("whole.fa"), ~np.isnan(family.codes)
    assert whole.names == family.names
    assert (whole.codes[known] == family.codes[known]).all()
    assert not np.isnan(whole.codes).any()
