"""Each feature as a command and as a Python statement, with its usual sizes and baseline."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import enhancer_ray as er
from benchmarks import inputs
from benchmarks.harness import Baseline, Call, Case, Command, Target
from benchmarks.inputs import classes, fasta, genome, reference, vcf
from benchmarks.peer import LIU_ROWS, Peer

PYTHON = shlex.quote(sys.executable)
KINDS = {
    "kmer": {},
    "cnn": {"epochs": 1},
    "transformer": {"epochs": 1},
    "bilstm": {"epochs": 1},
    "dacc-forest": {"lag": 1, "rounds": 0},
}
"""What shortens each kind's training. Networks keep their default sizes."""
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


def _python(code: str) -> Command:
    return Command(f"{PYTHON} -c {shlex.quote(code)}")


def _writing(values: int) -> Command:
    return _python(f"import numpy; numpy.save('out/npy', numpy.ones({values}, 'f4'))")


def copying(source: Callable[[int], str]) -> Baseline:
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
            baseline=copying(fasta),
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
