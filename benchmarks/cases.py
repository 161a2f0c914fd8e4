"""The rows of `python -m benchmarks`: targets, every feature, and inputs of other kinds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from benchmarks import inputs
from benchmarks.features import GENERATOR, IMPORT_TORCH, KINDS, MILLION, Feature, copying, features
from benchmarks.harness import Baseline, Call, Case, Target
from benchmarks.inputs import classes, fasta, genome, gzipped, reference, vcf
from benchmarks.over_http import Server
from benchmarks.peer import LIU_ROWS, Peer


def faster(times: float, size: int) -> Target:
    return Target(
        f"{times:g}x at {size:,}",
        lambda ours, theirs: theirs[size].seconds >= times * ours[size].seconds,
    )


def within(megabytes: int) -> Target:
    return Target(
        f"{megabytes:,} MB", lambda ours, _: all(c.megabytes <= megabytes for c in ours.values())
    )


def cases(peer: Peer, server: Server, large: bool) -> Iterator[Case]:
    known = features(peer)
    yield from _targets(known, peer)
    for feature in known.values():
        for kind in KINDS if feature.slow_sizes else [""]:
            # Training that is cut short, as the slow kinds' is, has no peer.
            is_short = "{options}" in feature.arguments and KINDS[kind]
            yield feature.cli(kind, baseline=IMPORT_TORCH if is_short else feature.baseline)
            yield feature.python(kind)
    yield known["generate"].cli(
        "",
        work=f"rows, trained on for {GENERATOR['steps']} steps",
        source=classes,
        arguments="{} --class enhancer {options} --local -o out/fa",
        sizes=(300, LIU_ROWS),
    )
    yield from _untuned(known, peer)
    if large:
        yield from _large(known)
    through_ray = known["cv"].arguments.replace(" --local", "")
    yield known["cv"].cli(work="rows, through Ray", arguments=through_ray, sizes=(300,))
    for kind in KINDS:
        yield server.case(
            known["predict"], kind, (1, 1000, 10_000) if kind == "kmer" else (1, 500, 5000)
        )
        yield server.case(known["explain"], kind, (1, 5, 50) if kind == "kmer" else (1, 3))


def _targets(known: dict[str, Feature], peer: Peer) -> Iterator[Case]:
    """With the peer's default model. The other cases give `deltasvm` a faster one."""
    predict, scan, variants = known["predict"], known["scan"], known["variants"]
    baseline = peer.deltasvm(fasta, span=11)
    yield predict.cli("kmer", faster(2, MILLION), within(300), baseline=baseline, sizes=(MILLION,))
    scan, (*_, bases) = replace(scan, work="bases", arguments="{} -o out/scan"), scan.sizes
    baseline = peer.deltasvm(inputs.windows, span=11)
    yield scan.cli("kmer", faster(5, bases), baseline=baseline, sizes=(bases,))
    gapped = partial(genome, gaps=True)
    scan = replace(scan, work="bases, with gaps", source=gapped, baseline=copying(gapped))
    yield scan.cli("kmer", within(1000), sizes=(252 * MILLION,))
    steady = Target(
        "the same memory, within 25%",
        lambda ours, _: ours[5 * MILLION].megabytes <= 1.25 * ours[50_000].megabytes,
    )
    yield variants.cli("kmer", faster(5, 50_000), steady, sizes=(50_000, 5 * MILLION))
    yield known["explain"].cli("kmer", faster(20, 10_000), sizes=(10_000,))
    yield known["info"].cli("", faster(3, 1), name="--help", work="call", arguments="")

    setup = "model = er.load(); from enhancer_ray.dna import Sequences; text = 'GATTACAGGC' * 20"
    yield Case(
        *("predict", "kmer", "Python", "calls on one sequence each, without a table", (1000,)),
        lambda size: Call(f"for _ in range({size}): model.logits(Sequences.encode([text]))", setup),
        Baseline(
            "each to a DataFrame",
            lambda size: Call(f"for _ in range({size}): model.predict([text])", setup),
        ),
        [Target("under 0.1 ms a call", lambda ours, _: ours[1000].seconds < 0.1)],
    )


def _untuned(known: dict[str, Feature], peer: Peer) -> Iterator[Case]:
    """Other inputs and outputs than the plain ones."""
    predict = replace(known["predict"], sizes=(50_000, 500_000))
    for work, source, options in [
        ("sequences, gzipped", lambda size: gzipped(fasta(size)), ""),
        ("sequences of 50 to 350 bases", partial(fasta, spread=150), "--variable-length"),
        ("sequences with 2% N", partial(fasta, unknown=0.02), ""),
    ]:
        yield predict.cli(work=work, source=source, baseline=peer.deltasvm(source, options))
    yield predict.cli(work="rows of CSV, the peer's in FASTA", source=inputs.table)
    for ending in ("jsonl", "parquet"):
        yield predict.cli(work=f"sequences, to {ending}", arguments=f"{{}} -o out/x.{ending}")
    yield predict.cli(
        work="BED intervals",
        source=inputs.bed,
        arguments="{} -g {reference} -o out/tsv",
        baseline=peer.deltasvm(
            lambda size: f"{inputs.bed(size)} --genome {reference()}", "--length 200"
        ),
    )
    yield predict.cli(
        work="bases in one record",
        source=genome,
        baseline=copying(genome),
        sizes=(3 * MILLION, 30 * MILLION),
    )

    def packed(size: int) -> str:
        return gzipped(genome(size, gaps=True))

    yield known["scan"].cli(
        work="bases, gzipped, with gaps",
        source=packed,
        baseline=copying(packed),
        sizes=(6 * MILLION, 60 * MILLION),
    )
    yield known["variants"].cli(
        work="variants, half of them indels, unsorted and gzipped; the peer's plain",
        source=lambda size: gzipped(vcf(size, indels=0.5, is_sorted=False)),
        sizes=(50_000, 500_000),
    )


def _large(known: dict[str, Feature]) -> Iterator[Case]:
    reading = Baseline("`audit` of the same rows", known["audit"].cli("").job)
    quick = Target(
        "2 minutes and 4,000 MB at 100,000",
        lambda ours, _: ours[100_000].seconds < 120 and ours[100_000].megabytes < 4000,
    )
    yield known["train"].cli("kmer", quick, baseline=reading, sizes=(100_000, MILLION))
    for length, contigs in [(252 * MILLION, 12), (1200, 100_000)]:
        source = partial(genome, length, gaps=True)
        work, baseline = f"contigs of {length:,} bases", copying(source)
        yield known["scan"].cli(work=work, source=source, baseline=baseline, sizes=(contigs,))
