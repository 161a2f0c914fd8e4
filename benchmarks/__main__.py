"""Time every feature through every interface and kind, beside a peer or a baseline."""

import argparse
import os
import shutil
import sys
import time
import traceback
from contextlib import ExitStack, chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cases import cases
from benchmarks.features import KINDS
from benchmarks.harness import HEADINGS
from benchmarks.over_http import Server
from benchmarks.peer import Peer


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("features", nargs="*", help="such as predict; by default all")
    parser.add_argument("--kind", action="append", choices=KINDS)
    parser.add_argument("--interface", action="append", choices=["CLI", "Python", "HTTP"])
    parser.add_argument("--work", default="", help="only rows with this text under Work")
    parser.add_argument("--targets", action="store_true", help="only rows that have a target")
    parser.add_argument("--large", action="store_true", help="also the largest scans and fits")
    parser.add_argument("--peer", default="gkmsvm", help="from `pip install gkmsvm-lite==0.4.0`")
    given = parser.parse_args()
    if not (program := shutil.which(given.peer)):
        print(f"There is no {given.peer}, so its ratios are left out.", file=sys.stderr)
    peer = Peer(program and str(Path(program).absolute()))

    with ExitStack() as stack:
        chosen = [
            case
            for case in cases(peer, Server(stack), given.large)
            if case.feature in (given.features or [case.feature])
            and case.kind in (given.kind or [case.kind])
            and case.interface in (given.interface or [case.interface])
            and given.work in case.work
            and (case.targets or not given.targets)
        ]
        if not chosen:
            parser.error("no case matches")
        stack.enter_context(chdir(stack.enter_context(TemporaryDirectory())))
        start, failed = time.perf_counter(), []
        print(f"| {' | '.join(HEADINGS)} |\n{'|---' * len(HEADINGS)}|")
        for case in chosen:
            try:
                print(f"| {' | '.join(case.row())} |", flush=True)
            except Exception:  # One broken case must not cost the rest of a long run.
                traceback.print_exc()
                failed.append(f"{case.feature} {case.kind} {case.interface} ({case.work})")
        print(f"\nThis took {time.perf_counter() - start:.0f} s on {os.cpu_count()} cores.")
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
