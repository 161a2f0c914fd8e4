"""Options that mean the same in every command."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


def _together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _label_map(context: click.Context, option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write FROM=TO, such as 2=strong")
    return {old: new for old, _, new in (pair.rpartition("=") for pair in pairs)}


def _column_map(context: click.Context, option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write COLUMN=NAME, such as sequence=oligo")
    return {column: name for column, _, name in (pair.partition("=") for pair in pairs)}


def _assignments(context: click.Context, option: object, pairs: tuple[str, ...]) -> dict[str, Any]:
    from enhancer_ray.settings.job_files import parse_assignments

    return parse_assignments(pairs)


class DataCommand(click.Command):
    """Lets `--test` and `--data` take every file up to the next option, as `--test *.csv` implies.

    Otherwise all but the first would be read as more training data.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = (option for option in self.params if isinstance(option, click.Option))
        takes_value = {name for option in named if not option.is_flag for name in option.opts}
        spread: list[str] = []
        option, has_data, has_data_before_test = "", False, False
        for argument in args:
            if spread and spread[-1] in takes_value:
                pass
            elif argument.startswith("-") and argument != "-":
                option = argument.partition("=")[0]
                has_data_before_test |= has_data and option == "--test"
            elif option in ("--test", "--data"):
                spread.append(option)
            elif has_data_before_test:
                raise click.UsageError(
                    f"is {argument} for training or testing? Put it beside the rest"
                )
            else:
                has_data = True
            spread.append(argument)
        return super().parse_args(ctx, spread)


@contextmanager
def removed_if_empty(folder: str | None) -> Iterator[None]:
    """Tidy away a default folder for checkpoints. It stays if it holds one."""
    try:
        yield
    finally:
        if folder:
            with suppress(OSError):
                Path(folder).rmdir()


def protect_inputs(output: str, *inputs: str | None) -> None:
    """Refuse an output that would replace an input, given as a path or as `class=path`."""
    paths = [
        Path(path) for given in filter(None, inputs) for path in (given, given.partition("=")[2])
    ]
    if Path(output).is_file() and any(p.is_file() and p.samefile(output) for p in paths):
        raise click.UsageError(f"{output} is an input too; name another output")


DATA_HELP = (
    "DATA is a named set (liu, liu-test, hepg2); a table with label or activity, and sequence "
    "or, with -g, coordinates; or files by class: strong=a.fa weak=b.fa non=c.fa, or "
    "enhancer=peaks.bed with -g."
)

data = click.argument("data", nargs=-1, required=True)
job_data = click.option("--data", metavar="DATA", multiple=True, help="Replaces the job's data.")
test = click.option(
    "--test", metavar="DATA", multiple=True, help="A test set. Related training rows are dropped."
)
labels = click.option(
    "--label",
    "labels",
    metavar="FROM=TO",
    multiple=True,
    callback=_label_map,
    help="Read a table's label FROM as strong, weak, enhancer or non, or drop its rows. '*' is all "
    "the others.",
)
columns = click.option(
    "--column",
    "columns",
    metavar="COLUMN=NAME",
    multiple=True,
    callback=_column_map,
    help="Read a table's column NAME as sequence, id, label, activity, group, chrom, start or end: "
    "sequence=oligo. In BED, NAME is a number: activity=5.",
)
genome = click.option("-g", "--genome", metavar="FASTA", help="The genome of BED intervals.")
window = click.option(
    "--window",
    type=int,
    metavar="BASES",
    help="The length that the model reads.  [default: the rows' median, or 200 around summits]",
)
keep_adapters = click.option(
    "--keep-adapters", is_flag=True, default=None, help="Keep flanks that nearly all rows share."
)
negatives = _together(
    click.option(
        "--negatives",
        type=click.Choice(["genome", "shuffle", "none"]),
        help="How to make non-enhancers where there are none.  [default: for enhancer=FILE alone, "
        "genome with -g, or else shuffle]",
    ),
    click.option(
        "--negatives-per-peak", type=int, metavar="N", help="How many to make.  [default: 1]"
    ),
)
hold_out = click.option(
    "--hold-out", metavar="CHROMS", multiple=True, help="Test on these, such as chr8,chr9."
)
reading = _together(hold_out, labels, columns, genome, window, keep_adapters, negatives)
"""Gives the keyword arguments that `settings.reading.Reading` takes."""
model = click.option(
    "-m",
    "--model",
    metavar="MODEL",
    default="liu",
    show_default=True,
    help="A model file, or a bundled model (see `info`).",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
table = click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="-",
    help="A .tsv, .csv, .jsonl or .parquet file.  [default: TSV on standard output]",
)
stage = click.option(
    "--stage", help="enhancer, strength or activity.  [default: the model's first]"
)
seed = click.option(
    "--seed", type=click.IntRange(0), metavar="N", help="Of all randomness.  [default: 0]"
)
device = click.option(
    "--device", default="auto", show_default=True, help="auto, cpu or cuda, for neural kinds."
)
threads = click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="Cores to use.  [default: all]"
)
address = click.option(
    "--address", help="A Ray cluster.  [default: RAY_ADDRESS, or Ray embedded on this machine]"
)
workers = click.option(
    "--workers",
    type=click.IntRange(1),
    metavar="N",
    help="Ray Train workers.  [default: one a GPU, or 1]",
)
local = click.option("--local", is_flag=True, help="Run in this process, without Ray.")
overrides = click.option(
    "--set",
    "overrides",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_assignments,
    help="Override a setting, such as width=64 or strength.k=3.",
)
folds = click.option(
    "--folds", type=click.IntRange(2), metavar="N", help="How many folds.  [default: 20]"
)
exhaustive = click.option(
    "--exhaustive", is_flag=True, help="Run every setting on every fold, without racing."
)

recipe = _together(
    click.option(
        "--kind",
        help="kmer, cnn, transformer, dacc-forest or bilstm; kmer+cnn is an average.  "
        "[default: kmer]",
    ),
    click.option("-c", "--job", help="A job file, or a bundled job, to take settings from."),
    overrides,
)
compute = _together(workers, local, device, threads, address)
"""Gives the keyword arguments that `settings.compute.Compute` takes."""
scoring = _together(
    device,
    threads,
    click.option("--address", help="A Ray cluster.  [default: RAY_ADDRESS, or here without Ray]"),
)
"""The same, for the commands that only score."""


def settings(overrides: dict[str, Any], **options: Any) -> dict[str, Any]:
    """`--set` and the named options as one set of keyword settings, less those not given."""
    if options.pop("exhaustive", False):
        options["search.racing"] = False
    given = {key: value for key, value in options.items() if value not in (None, {}, ())}
    return {key: list(v) if isinstance(v, tuple) else v for key, v in (given | overrides).items()}
