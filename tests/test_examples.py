import runpy
import sys
from pathlib import Path

import numpy as np

import boltzfield as bf


def printed(script, *arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / script))
    return capsys.readouterr().out


def test_retrieval_theory(monkeypatch, capsys):
    text = printed("retrieval_theory.py", 200, monkeypatch=monkeypatch, capsys=capsys)
    assert text.endswith("0.1379\n")


def test_digits_pipeline(monkeypatch, capsys):
    text = printed("digits_pipeline.py", 100, monkeypatch=monkeypatch, capsys=capsys)
    assert float(text.split()[-1].rstrip("%")) > 85


def test_protein_family(tmp_path, monkeypatch, capsys):
    letters = np.random.default_rng(0).choice(list("ACGU"), (100, 8))
    family = bf.proteins.Alignment.of(map("".join, letters))
    bf.proteins.write_fasta(family, path := tmp_path / "family.fasta")
    text = printed("protein_family.py", path, 50, monkeypatch=monkeypatch, capsys=capsys)
    assert [design[:3] for design in text.split()[-5:]] == [family.sequences[0][:3]] * 5
