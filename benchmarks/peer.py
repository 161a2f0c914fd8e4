"""The commands of gkmsvm-lite, as baselines."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.harness import Baseline, Command, measure
from benchmarks.inputs import classes

LIU_ROWS = 3000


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
            measure({1: self._command(f" {words(1)}")})  # The space keeps its cost apart.
            return words(size)

        return after_warming

    def _made(self, words: str) -> str:
        measure({0: self._command(words)})
        return words.partition("-o ")[2].split()[0]

    def _command(self, words: str) -> Command:
        return Command(f"{shlex.quote(self.program or '')} {words} --device cpu")
