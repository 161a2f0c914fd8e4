import numpy as np
import pytest

from enhancer_ray import DataError, Dataset
from enhancer_ray.datasets.fingerprints import Fingerprints
from enhancer_ray.datasets.loci import Locus, parse_locus
from enhancer_ray.datasets.relatives import related
from enhancer_ray.datasets.splits import assign_folds, training_rows, without_relatives
from enhancer_ray.dna import Sequences, reverse_complement


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random(rng, *shape):
    return rng.integers(4, size=shape, dtype=np.uint8)


def mutated(rng, codes, rate):
    changed = (codes + rng.integers(1, 4, codes.shape)) % 4
    return np.where(rng.random(codes.shape) < rate, changed, codes).astype(np.uint8)


def dataset(codes, **columns):
    ids = [str(row) for row in range(len(codes))]
    labels = np.arange(len(codes)) % 2 * 3
    return Dataset.build("test", ids, Sequences.from_matrix(np.array(codes)), labels, **columns)


RELATIVES = {
    "copy": lambda rng, x: x[:, :200],
    "reverse complement": lambda rng, x: reverse_complement(x[:, :200]),
    "shifted by half": lambda rng, x: x[:, 100:300],
    "shifted, other strand": lambda rng, x: reverse_complement(x[:, 40:240]),
    "3% changed": lambda rng, x: mutated(rng, x[:, :200], 0.03),
    "indels": lambda rng, x: np.delete(x, [50, 51, 120], axis=1)[:, :200],
}


@pytest.mark.parametrize("relative", RELATIVES)
def test_relatives_share_a_group_and_strangers_do_not(rng, relative):
    sources = random(rng, 200, 300)
    groups = dataset([*sources[:, :200], *RELATIVES[relative](rng, sources)]).groups
    np.testing.assert_array_equal(groups[:200], groups[200:])
    assert len(set(groups)) == 200


def test_a_large_family_of_variants_is_one_group(rng):
    family = mutated(rng, np.tile(random(rng, 200), (600, 1)), 0.003)
    groups = dataset([*family, *random(rng, 400, 200)]).groups
    assert len(set(groups[:600])) == 1
    assert len(set(groups)) == 401


@pytest.mark.parametrize(
    ("parents", "rate", "adapter"), [(12, 0.03, 0), (3, 0.02, 0), (12, 0.03, 60)]
)
def test_a_mutagenesis_library_has_a_group_for_each_parent(rng, parents, rate, adapter):
    variants = mutated(rng, np.repeat(random(rng, parents, 200), 100, axis=0), rate)
    groups = dataset(
        np.hstack([np.tile(random(rng, adapter), (len(variants), 1)), variants])
    ).groups
    by_parent = groups.reshape(parents, 100)
    usual = np.median(by_parent, axis=1)
    assert len(set(usual)) == parents
    assert (by_parent == usual[:, None]).mean() > 0.99


def test_repeats_and_adapters_do_not_chain_rows(rng):
    codes = random(rng, 3000, 200)
    codes[:, :40], codes[:, -40:] = random(rng, 40), random(rng, 40)
    codes[:1000, 40:140] = mutated(rng, np.tile(random(rng, 100), (1000, 1)), 0.1)
    codes[1000:1500, 60:120] = [0, 1] * 30
    assert np.bincount(dataset(codes).groups).max() <= 60


def test_neighbours_and_declared_groups(rng):
    loci = [
        Locus("1", 0, 50_000),
        Locus("1", 100, 300),
        Locus("1", 51_000, 51_200),
        Locus("1", 52_201, 52_400),
        Locus("2", 100, 300),
        Locus(),
        Locus(),
    ]
    data = dataset(random(rng, 7, 200), loci=loci, declared_groups=[*[""] * 4, "a", "a", ""])
    assert data.groups.tolist() == [0, 0, 0, 1, 2, 2, 3]


@pytest.mark.parametrize(
    ("title", "locus"),
    [
        ("chr2_87930085_87930285", ("2", 87930085, 87930285)),
        ("Chr11_100_300", ("11", 100, 300)),
        ("chrX-100-300_UPCQ", ("X", 100, 300)),
        ("hg19_ct_3545_1 range=chr12:100-305 5'pad=0", ("12", 100, 305)),
        ("hg19_ct_3545_11005range=chr11:100-3005'pad=0", ("11", 100, 300)),
        ("peak1::scaffold_7:1,000-1,200(+)", ("SCAFFOLD_7", 1000, 1200)),
        ("sample_12_34", Locus()),
    ],
)
def test_coordinates_in_ids(title, locus):
    assert parse_locus(title) == locus


def test_folds_keep_groups_whole_and_classes_even(rng):
    data = dataset(
        random(rng, 600, 50), declared_groups=list(map(str, rng.integers(200, size=600)))
    )
    folds = assign_folds(data, 10, "groups", seed=0)
    assert all(len(set(folds[data.groups == group])) == 1 for group in data.groups)
    assert np.ptp(np.bincount(folds * 2 + (data.labels > 0))) <= 3
    assert not np.array_equal(folds, assign_folds(data, 10, "groups", seed=1))


@pytest.mark.parametrize(("split", "start"), [("chromosomes", 5000), ("groups", None)])
def test_chromosomes_are_held_out_with_copies_elsewhere(rng, split, start):
    codes = random(rng, 100, 50)
    codes[1] = codes[0]
    places = [(row * start, row * start + 50) if start else () for row in range(100)]
    data = dataset(codes, loci=[Locus(str(row % 5), *at) for row, at in enumerate(places)])
    folds = assign_folds(data, 5, split, seed=0)
    assert all(len(set(folds[chrom::5])) == 1 for chrom in range(5))
    assert training_rows(data, folds == folds[0])[:3].tolist() == [False, False, True]


def test_impossible_folds_are_refused(rng):
    data = dataset(random(rng, 10, 50))
    with pytest.raises(DataError, match="5 unrelated groups, too few for 20 folds"):
        assign_folds(data, 20, "groups", 0)
    with pytest.raises(DataError, match="names no chromosome"):
        assign_folds(data, 2, "chromosomes", 0)


def test_relatives_of_a_test_set_are_dropped(rng):
    codes = random(rng, 10, 200)
    test = dataset([reverse_complement(codes[2]), mutated(rng, codes[5], 0.02), random(rng, 200)])
    assert "".join(without_relatives(dataset(codes), test).ids) == "01346789"


def test_stored_fingerprints_are_small_and_find_the_same_relatives(rng):
    codes = random(rng, 10, 200)
    twice = dataset([*codes, *reverse_complement(codes)]).prints
    stored = twice.stored()
    assert (len(stored["hashes"]), "chroms" in stored) == (10, False)
    test = dataset([mutated(rng, codes[5], 0.02), random(rng, 200)]).prints
    assert related(Fingerprints.restore(stored), test)[1].tolist() == [True, False]

    placed = dataset([codes[0]] * 3, loci=[Locus("1", 0, 200), Locus("2", 0, 200), Locus()]).prints
    restored = Fingerprints.restore(placed.stored())
    for name, array in placed.arrays().items():
        np.testing.assert_array_equal(getattr(restored, name), array, strict=True)
