"""Checks of Ray Data, for a process that holds the token of the two-node cluster.

Its argument is Ray's address. It writes in the current folder.
"""

import io
import os
import random
import sys
import time
from contextlib import redirect_stderr
from itertools import count
from pathlib import Path

import ray

import enhancer_ray as er
from enhancer_ray.cli.main import main
from enhancer_ray.cluster.data import map_in_order
from enhancer_ray.cluster.session import session


def run(*arguments):
    with redirect_stderr(io.StringIO()) as log:
        return main(arguments), log.getvalue()


def check_that_each_command_writes_the_same_bytes(address):
    bases = "".join(random.Random(0).choices("ACGT", k=30_000))
    Path("g.fa").write_text("".join(f">{name}\n{bases * 40}\n" for name in "abc"))
    Path("a.fa").write_text("".join(f">{n}\n{bases[n : n + 70]}\n" for n in range(3000)))
    Path("a.vcf").write_text("".join(f"b\t{n}\t.\t{b}\tA,CT\n" for n, b in enumerate(bases, 1)))
    settings = {"kind": "transformer", "width": 8, "depth": 1, "epochs": 1, "local": True}
    er.train(er.simulate(100, length=60), device="cpu", **settings).save("network")
    for folder, options in ("here", []), ("there", ["--address", address]):
        for *arguments, output in [
            ("predict", "a.fa", "-m", "network", "--device=cpu", "predictions.tsv"),
            ("scan", "g.fa", "track"),
            ("variants", "a.vcf", "-g", "g.fa", "variants.tsv"),
        ]:
            status, log = run(*arguments, "-o", f"{folder}/{output}", *options)
            assert status == 0, log
    here, there = ({p.name: p.read_bytes() for p in Path(f).iterdir()} for f in ("here", "there"))
    assert len(here) == 4
    assert [name for name in here if here[name] != there[name]] == []


def check_order_and_memory_through_a_crash_and_up_to_an_error():
    folder, read = Path("nodes").resolve(), count()
    folder.mkdir()

    def work(predictor, item):
        number, node = item[0], ray.get_runtime_context().get_node_id()
        (folder / node).touch()
        if len(list(folder.iterdir())) < 2:  # Leave some work for the node that starts later.
            time.sleep(0.2)
        if number == 100 and not (crashed := folder.with_name("crashed")).exists():
            crashed.touch()
            os._exit(1)
        if number == 300:
            raise er.DataError("a.fa, line 300: bad")
        return number, predictor.window

    results, error = [], None
    endless = ((number, bytes(1 << 20)) for number in read)
    try:
        for result in map_in_order(work, er.load(), endless):
            results.append(result)  # noqa: PERF402
    except er.DataError as raised:
        error = raised
    assert str(error) == "a.fa, line 300: bad"
    assert results == [(number, 200) for number in range(300)]
    assert next(read) < 400
    assert len(list(folder.iterdir())) == 2
    assert Path("crashed").exists()


if __name__ == "__main__":
    _, address = sys.argv
    with session(address):
        check_that_each_command_writes_the_same_bytes(address)
        check_order_and_memory_through_a_crash_and_up_to_an_error()
    print("passed")
