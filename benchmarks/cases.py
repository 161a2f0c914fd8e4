"""What `python -m benchmarks` times, at which sizes, and beside what."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial

import psutil

import enhancer_ray as er
from benchmarks import inputs
from benchmarks.harness import Baseline, Call, Case, Command, Post, Target, measure
from benchmarks.inputs import classes, fasta, genome, gzipped, reference, vcf

PYTHON = shlex.quote(sys.executable)
KINDS = {
    "kmer": {},
    "cnn": {"epochs": 1},
    "transformer": {"epochs": 1},
    "bilstm": {"epochs": 1},
    "dacc-forest": {"lag": 1, "rounds": 0},
}
"""What shortens each kind's training. Networks keep their default sizes."""
LIU_ROWS = 3000
MILLION = 1_000_000
GENERATOR = {"steps": 50, "good_enough": 0}

Sizes = tuple[int, ...]


@dataclass(frozen=True)
class Feature:
    """One piece of work, as a command and as a Python statement.

    `{}` in either is what `source` gives for a size, and `model` is the kind's model.
    """

    name: str
    work: str
    source: Callable[[int], object]
    arguments: str
    statement: str
    baseline: Baseline
    sizes: Sizes
    slow_sizes: Sizes = ()
    """For every kind but `kmer`. A feature without them has no kinds."""

    def command(self, kind: str, size: int) -> Command:
        words = self.arguments.format(_words(self.source(size)), **_blanks(self.arguments, kind))
        return Command(f"{PYTHON} -m enhancer_ray {self.name} {words}")

    def call(self, kind: str, size: int) -> Call:
        statement = self.statement.format(repr(self.source(size)), **_blanks(self.statement, kind))
        return Call(statement, f"model = er.load({model(kind)!r})" if kind else "")

    def cli(self, kind: str = "kmer", *targets: Target, **changes: object) -> Case:
        """The case for the command line, of this feature with `changes`."""
        own = replace(self, **changes)
        sizes = own.sizes if kind in ("kmer", "") else own.slow_sizes
        job = partial(own.command, kind)
        return Case(own.name, kind, "CLI", own.work, sizes, job, own.baseline, targets)

    def python(self, kind: str) -> Case:
        cli = self.cli(kind)
        job, baseline = partial(self.call, kind), Baseline("the command", cli.job)
        return replace(cli, interface="Python", job=job, baseline=baseline)


def _words(source: object) -> str:
    return " ".join(map("=".join, source.items())) if isinstance(source, dict) else str(source)


def _blanks(template: str, kind: str) -> dict[str, object]:
    """Only the files that `template` names are made."""
    settings = {"kind": kind, **KINDS[kind]} if kind else GENERATOR
    makers = {
        "path": lambda: model(kind),
        "reference": reference,
        "generator": generator,
        "settings": lambda: settings,
        "options": lambda: " ".join(f"--set {key}={value}" for key, value in settings.items()),
    }
    return {name: make() for name, make in makers.items() if f"{{{name}}}" in template}


@cache
def model(kind: str) -> str:
    """The bundled `liu`, or a model of two stages. Its weights make no difference to its speed."""
    if kind == "kmer":
        return "liu"
    er.train(er.simulate(200, seed=1), kind=kind, local=True, device="cpu", **KINDS[kind]).save(
        kind
    )
    return kind


@cache
def generator() -> str:
    er.generate(classes(200), "enhancer", local=True, steps=1).generator.save("generator")
    return "generator"


@dataclass(frozen=True)
class Peer:
    """gkmsvm-lite, which uses every core by default. `program` is `None` where it is absent."""

    program: str | None

    def baseline(self, name: str, words: Callable[[int], str], limit: int = 10**9) -> Baseline:
        def job(size: int) -> Command | None:
            return self._command(words(size)) if self.program and size <= limit else None

        return Baseline(name, job)

    def deltasvm(self, source: Callable[[int], str], options: str = "", span: int = 8) -> Baseline:
        """With a table of 8-mers, as small as ours, it is faster than with its default 11-mers."""
        return self.baseline(
            f"`gkmsvm deltasvm`, {span}-mers",
            lambda size: f"deltasvm -w {self.weights(span)} -i {source(size)} {options} -o out/tsv",
        )

    def train(self, rows: int, output: str = "") -> str:
        files = classes(rows)
        return f"train -p {files['enhancer']} -n {files['non']} -o {output or f'svm-{rows}.npz'}"

    def svm(self) -> str:
        return self._made(self.train(LIU_ROWS))

    def weights(self, span: int) -> str:
        svm = self._made(self.train(200, f"svm-l{span}.npz -l {span} -k {span // 2 + 2}"))
        return self._made(f"to-deltasvm -m {svm} -o weights-{span}.npz")

    def compiled(self, words: Callable[[int], str]) -> Callable[[int], str]:
        """`words`, after one run that is not timed: the peer compiles its code on first use."""

        def after_warming(size: int) -> str:
            measure({1: self._command(f" {words(1)}")})
            return words(size)

        return after_warming

    def _made(self, words: str) -> str:
        measure({0: self._command(words)})
        return words.partition("-o ")[2].split()[0]

    def _command(self, words: str) -> Command:
        return Command(f"{shlex.quote(self.program or '')} {words} --device cpu")


def faster(times: float, size: int) -> Target:
    return Target(
        f"{times:g}x at {size:,}",
        lambda ours, theirs: theirs[size].seconds >= times * ours[size].seconds,
    )


def within(megabytes: int) -> Target:
    return Target(
        f"{megabytes:,} MB", lambda ours, _: all(c.megabytes <= megabytes for c in ours.values())
    )


def _python(code: str) -> Command:
    return Command(f"{PYTHON} -c {shlex.quote(code)}")


def _writing(values: int) -> Command:
    return _python(f"import numpy; numpy.save('out/npy', numpy.ones({values}, 'f4'))")


def _copying(source: Callable[[int], str]) -> Baseline:
    code = "import numpy, shutil, xopen; shutil.copyfileobj(xopen.xopen({!r}), open('out/x', 'w'))"
    return Baseline("reading and writing the text", lambda size: _python(code.format(source(size))))


IMPORT_TORCH = Baseline("`import torch`", lambda size: _python("import torch"))


def features(peer: Peer) -> dict[str, Feature]:
    def score_variants(size: int) -> str:
        return f"score-variants -m {peer.svm()} -i {vcf(size)} --genome {reference()} -o out/tsv"

    def ism(size: int) -> str:
        return f"ism -m {peer.svm()} -i {fasta(size)} -o out/ism.npz"

    def cross_validate(size: int) -> str:
        return f"{peer.train(size, 'out/tsv')} -x 2"

    found = [
        Feature(
            name="predict",
            work="sequences",
            source=fasta,
            arguments="{} -m {path} -o out/tsv",
            statement="er.predict({}, model)",
            baseline=peer.deltasvm(fasta),
            sizes=(1, 100_000, MILLION),
            slow_sizes=(1, 500, 5000),
        ),
        Feature(
            name="scan",
            work="bases, calling the top 1%",
            source=genome,
            arguments="{} -m {path} --top 0.01 -o out/scan",
            statement="er.scan({}, 'out/scan', model, top=0.01)",
            baseline=peer.deltasvm(inputs.windows),
            sizes=(300, 12 * MILLION, 120 * MILLION),
            slow_sizes=(300, 30_000, 300_000),
        ),
        Feature(
            name="variants",
            work="variants",
            source=vcf,
            arguments="{} -g {reference} -m {path} -o out/tsv",
            statement="er.variants({}, '{reference}', model)",
            baseline=peer.baseline(
                "`gkmsvm score-variants`", peer.compiled(score_variants), limit=50_000
            ),
            sizes=(1, 50_000, 500_000),
            slow_sizes=(1, 200, 2000),
        ),
        Feature(
            name="explain",
            work="sequences",
            source=fasta,
            arguments="{} -m {path} -o out/tsv",
            statement="er.explain({}, model)",
            baseline=peer.baseline("`gkmsvm ism`", peer.compiled(ism)),
            sizes=(1, 1000, 10_000),
            slow_sizes=(1, 3, 30),
        ),
        Feature(
            name="train",
            work="rows",
            source=classes,
            arguments="{} {options} --local -o out/model",
            statement="er.train({}, local=True, **{settings})",
            baseline=peer.baseline("`gkmsvm train`", peer.train, limit=LIU_ROWS),
            sizes=(LIU_ROWS, 10 * LIU_ROWS),
            slow_sizes=(60, 600),
        ),
        Feature(
            name="cv",
            work="rows, in 2 folds",
            source=classes,
            arguments="{} {options} --folds 2 --local -o out/run",
            statement="er.cross_validate({}, 'out/run', folds=2, local=True, **{settings})",
            baseline=peer.baseline("`gkmsvm train -x`", cross_validate, limit=1000),
            sizes=(300, LIU_ROWS),
            slow_sizes=(60, 600),
        ),
        Feature(
            name="evaluate",
            work="rows",
            source=classes,
            arguments="{} -m {path}",
            statement="er.evaluate({}, model)",
            baseline=peer.deltasvm(fasta),
            sizes=(LIU_ROWS, 10 * LIU_ROWS),
            slow_sizes=(60, 600),
        ),
        Feature(
            name="audit",
            work="rows",
            source=classes,
            arguments="{}",
            statement="er.audit({})",
            baseline=_copying(fasta),
            sizes=(LIU_ROWS, 10 * LIU_ROWS),
        ),
        Feature(
            name="features",
            work="sequences",
            source=fasta,
            arguments="{} -o out/x.parquet",
            statement="er.DACC().transform({})",
            baseline=Baseline("writing as many numbers", lambda size: _writing(size * 11_045)),
            sizes=(1, 300, 3000),
        ),
        Feature(
            name="generate",
            work="sequences, from a saved generator",
            source=int,
            arguments="-m {generator} -n {} -o out/fa",
            statement="list(er.generate(model='{generator}', n={}))",
            baseline=IMPORT_TORCH,
            sizes=(1, 1000, 10_000),
        ),
        Feature("info", "model", int, "liu", "er.load().describe()", IMPORT_TORCH, sizes=(1,)),
    ]
    return {feature.name: feature for feature in found}


def cases(peer: Peer, server: "Server", large: bool) -> Iterator[Case]:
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
    scan = replace(scan, work="bases, with gaps", source=gapped, baseline=_copying(gapped))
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
        baseline=_copying(genome),
        sizes=(3 * MILLION, 30 * MILLION),
    )

    def packed(size: int) -> str:
        return gzipped(genome(size, gaps=True))

    yield known["scan"].cli(
        work="bases, gzipped, with gaps",
        source=packed,
        baseline=_copying(packed),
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
        work, baseline = f"contigs of {length:,} bases", _copying(source)
        yield known["scan"].cli(work=work, source=source, baseline=baseline, sizes=(contigs,))


class Server:
    """One `er.serving` on loopback for all kinds, started when the first case needs it."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._url, self._kind = stack, "", ""

    def case(self, feature: Feature, kind: str, sizes: Sizes) -> Case:
        def job(size: int) -> Post:
            return Post(f"{self._serve(kind)}/v1/{feature.name}", fasta(size))

        baseline = Baseline("the Python call", partial(feature.call, kind))
        work = "sequences in a request"
        return Case(feature.name, kind, "HTTP", work, sizes, job, baseline, memory=self._megabytes)

    def _serve(self, kind: str) -> str:
        from enhancer_ray.workflows.serve import update

        if not self._url:
            self._url = self._stack.enter_context(er.serving(model(kind), port=0))
        elif kind != self._kind:
            update(model(kind))
        self._kind = kind
        return self._url

    def _megabytes(self) -> float:
        alive = filter(psutil.Process.is_running, psutil.Process().children(recursive=True))
        return sum(process.memory_full_info().pss for process in alive) / 1e6
