"""Families and tables under default settings: python benchmarks/users_data.py DATA [PART]."""

import argparse
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat
from scipy.stats import spearmanr
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import print_machine, print_table, seconds, timed

import boltzfield as bf
from boltzfield.data.readers import read
from boltzfield.estimators import RBMClassifier

SEEDS = range(5)
TABLES = {"vote": "Class", "penguins": "species"}


def weighted_one_hot(family):
    weights = bf.proteins.sequence_weights(family)
    return np.eye(21, dtype=np.float32)[
        np.nan_to_num(family.codes).astype(int)
    ], weights / weights.sum()


def pair_covariances(one_hot, weights=None):
    return np.cov(one_hot.reshape(len(one_hot), -1).T, aweights=weights, ddof=0)


def mean_field_dca(family) -> pd.DataFrame:
    """The inverse covariance at a pseudocount of one half, scored as `contacts` scores."""
    one_hot, weights = weighted_one_hot(family)
    sites, flat = one_hot.shape[1], one_hot.reshape(len(one_hot), -1)
    single = (weights @ flat + 1 / 21) / 2
    pairs = (((flat.T * weights) @ flat + 1 / 21**2) / 2).reshape(sites, 21, sites, 21)
    pairs[range(sites), :, range(sites)] = single.reshape(sites, 21, 1) * np.eye(21)
    covariance = (pairs - np.outer(single, single).reshape(pairs.shape))[:, 1:, :, 1:]
    couplings = np.linalg.inv(covariance.reshape(20 * sites, -1)).reshape(covariance.shape)
    couplings -= couplings.mean(1, keepdims=True)
    couplings -= couplings.mean(3, keepdims=True)
    norms = np.linalg.norm(couplings, axis=(1, 3)) * ~np.eye(sites, dtype=bool)
    scores = norms - np.outer(norms.sum(0), norms.sum(0)) / norms.sum()
    i, j = np.triu_indices(sites, 5)
    return pd.DataFrame({"i": i + 1, "j": j + 1, "score": scores[i, j]})


def precision(data: Path, pairs: pd.DataFrame) -> float:
    touching = loadmat(data / "alignments" / "contact_map14_extended.mat")["cm"] != 0
    best = pairs.nlargest(53, "score")
    return touching[best["i"] - 1, best["j"] - 1].mean()


def contacts(data: Path) -> None:
    family = bf.proteins.read_alignment(data / "alignments" / "Kunitz_domain_MSA.fasta")
    runs = [timed(lambda seed=seed: bf.train(family, seed=seed).model) for seed in SEEDS]
    found = [precision(data, bf.proteins.contacts(model, separation=5)) for model, _ in runs]
    own = f"{np.mean(found):.3f} ({min(found):.2f} to {max(found):.2f}), in {runs[-1][1]}"
    baseline = f"{precision(data, mean_field_dca(family)):.3f}"
    drawn = np.eye(21)[bf.sample(runs[0][0], 5000, 1000, seed=0).visible]
    between = np.kron(np.tri(53, k=-1), np.ones((21, 21))) > 0
    pair = pair_covariances(*weighted_one_hot(family))[between], pair_covariances(drawn)[between]
    header = ["Kunitz", "Boltzfield", "mean-field DCA", "r of pair covariances, samples and data"]
    print_table(
        header, [["precision of the top 53", own, baseline, f"{np.corrcoef(pair)[0, 1]:.2f}"]]
    )


def correlation(data: Path, family, model) -> float:
    measured = read(data / "alignments" / "BLAT_ECOLX_Ranganathan2015.csv").values
    both = bf.proteins.mutations(model, family).merge(measured, on="mutant").dropna(subset="2500")
    return spearmanr(both["score"], both["2500"]).statistic


def mutants(data: Path) -> None:
    family = bf.proteins.read_alignment(data / "alignments" / "BLAT_ECOLX.a2m")
    runs = [timed(lambda seed=seed: bf.train(family, seed=seed).model) for seed in SEEDS[:3]]
    found = [correlation(data, family, model) for model, _ in runs]
    model = runs[0][0]
    independent = bf.RBM(
        model.ladder[0].visible.parts[0], model.hidden, 0 * model.weights, encoding=model.encoding
    )
    own = f"{np.mean(found):.3f} ({min(found):.3f} to {max(found):.3f}), in {runs[-1][1]}"
    baseline = f"{correlation(data, family, independent):.3f}"
    print_table(["TEM-1", "Boltzfield", "independent sites"], [["Spearman", own, baseline]])


def by_peer(imputer, gaps: pd.DataFrame, words: list[str], one_hot: bool) -> pd.DataFrame:
    """On standardised numbers, and on words that are one-hot or else numbered."""
    numbers, filled = gaps.drop(columns=words), gaps.copy()
    dummies = [pd.get_dummies(gaps[name], dtype=float).mask(gaps[name].isna()) for name in words]
    blocks = [x.values if one_hot else x.values @ np.c_[: x.shape[1]] for x in dummies]
    found = imputer.fit_transform(np.hstack([(numbers - numbers.mean()) / numbers.std(), *blocks]))
    first, *others = np.split(found, np.cumsum([x.shape[1] for x in (numbers, *blocks)])[:-1], 1)
    filled[list(numbers)] = first * numbers.std().to_numpy() + numbers.mean().to_numpy()
    for name, own, values in zip(words, dummies, others, strict=True):
        nearness = values if one_hot else -abs(values - np.arange(own.shape[1]))
        filled[name] = own.columns[nearness.argmax(1)]
    return filled


def imputation_errors(table: pd.DataFrame, seed: int, **options) -> np.ndarray:
    """For each imputer: its share of wrong categories, and its error in standard deviations."""
    hidden = (np.random.default_rng(seed).random(table.shape) < 0.2) & table.notna()
    gaps, words = table.mask(hidden), [name for name in table if table[name].nunique() <= 3]
    numbers = table.drop(columns=words)
    results = [bf.impute(bf.train(gaps, seed=seed, **options).model, gaps, seed)]
    with warnings.catch_warnings(action="ignore"):
        peers = IterativeImputer(random_state=0), KNNImputer()
        results += [by_peer(peer, gaps, words, coding) for peer in peers for coding in (0, 1)]

    def errors(filled):
        wrong = (filled[words] != table[words]).to_numpy()[hidden[words]]
        misses = ((filled[list(numbers)] - numbers) / numbers.std()).to_numpy()[
            hidden[list(numbers)].to_numpy(bool)
        ]
        return wrong.mean(), np.sqrt(np.mean(misses**2)) if misses.size else np.nan

    return np.array([errors(filled) for filled in results])


def accuracies(table: pd.DataFrame, target: str, **options) -> list[float]:
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    rivals = RBMClassifier(random_state=0, **options), make_pipeline(columns, LogisticRegression())
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    x, y = table.drop(columns=target), table[target]
    return [cross_val_score(rival, x, y, cv=folds, error_score="raise").mean() for rival in rivals]


def tables(data: Path) -> None:
    given = {name: read(data / "tables" / f"{name}.csv").values for name in TABLES}
    rows = []
    for name, table in given.items():
        own, *peers = np.mean([imputation_errors(table, seed) for seed in SEEDS], axis=0)
        # Each peer counts with the better of its two codings.
        wrong, misses = np.transpose([own, *np.minimum(peers[::2], peers[1::2])])
        rows.append([f"{name}, wrong categories", *(f"{share:.1%}" for share in wrong)])
        if np.isfinite(misses).all():
            rows.append([f"{name}, error of numbers", *(f"{miss:.3f}" for miss in misses)])
    print_table(["20% of cells hidden", "Boltzfield", "IterativeImputer", "KNNImputer"], rows)
    rows = ([name, *(f"{x:.1%}" for x in accuracies(given[name], TABLES[name]))] for name in TABLES)
    print_table(["accuracy over 10 folds", "Boltzfield", "logistic regression"], rows)


def weights(data: Path) -> None:
    rng = np.random.default_rng(0)
    codes = rng.integers(21, size=(500, 300), dtype=np.uint8)[rng.integers(500, size=100_000)]
    codes = np.where(rng.random(codes.shape, np.float32) < 0.1, 0, codes)
    family = bf.proteins.Alignment.of(map("".join, np.array(list("-ACDEFGHIKLMNPQRSTVWY"))[codes]))
    bf.proteins.sequence_weights(family.first)
    tracemalloc.start()
    own = seconds(lambda: bf.proteins.sequence_weights(family))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Every row costs the same, so a thousandth of them times the loop.
    loop = 1000 * seconds(lambda: [((codes == row).sum(1) >= 240).sum() for row in codes[:100]])
    row = [
        "100,000 x 300",
        f"{own:.1f} s, {peak / 1e9:.2f} GB",
        f"{loop:,.0f} s ({loop / own:.0f}x)",
    ]
    print_table(["sequence weights", "Boltzfield", "NumPy, row by row"], [row])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (contacts, mutants, tables, weights)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds alignments/ and tables/")
    parser.add_argument("part", nargs="?", choices=parts)
    options = parser.parse_args()
    print_machine("boltzfield", "jax", "numba", "scikit-learn")
    for name in [options.part] if options.part else parts:
        parts[name](options.data)
