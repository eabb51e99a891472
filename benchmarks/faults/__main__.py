"""Run the scenarios, and print a row for each. The exit status is 1 if any check fails."""

import argparse
import io
import logging
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from random import Random
from tempfile import mkdtemp

from benchmarks.faults.rig import Rig
from benchmarks.faults.scenarios import SCENARIOS

COUNTS = ("messages", "questions", "answers", "apologies", "seconds to settle")


def run(name: str, seed: int, patience: float) -> tuple[str, list[str]]:
    """Run a scenario, and return its row and its problems. The database and the logs are kept if there are any."""
    logging.getLogger("aiohttp.server").disabled = True  # the servers would report each broken connection
    folder = Path(mkdtemp(prefix=f"lorebot-{name}-"))
    with redirect_stdout(io.StringIO()), Rig(folder, seed) as rig:
        inflicted = SCENARIOS[name](rig, Random(seed))
        time.sleep(3)  # the load goes on while the bot recovers
        findings = rig.finish(patience)
    verdict = ", ".join(f"{len(examples)} {kind}" for kind, examples in findings.problems.items())
    row = [name, inflicted, *(f"{findings.counts[count]:,}" for count in COUNTS), verdict or "none"]
    details = [f"{name}, {kind}: {'; '.join(examples[:3])}" for kind, examples in findings.problems.items()]
    if details:
        details.append(f"{name}: the database and the logs are in {folder}")
    else:
        shutil.rmtree(folder)
    return f"| {' | '.join(row)} |", details


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"by default all: {', '.join(SCENARIOS)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--at-once", type=int, default=1, help="scenarios to run side by side")
    parser.add_argument("--patience", type=float, default=300, help="seconds that the bot has to recover")
    options = parser.parse_args()
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"there is no scenario {min(unknown)}. Choose from {', '.join(SCENARIOS)}.")
    print(f"| Scenario | Inflicted | {' | '.join(map(str.capitalize, COUNTS))} | Problems |")
    print(f"|---|---|{'--:|' * len(COUNTS)}---|", flush=True)
    failed = False
    with ProcessPoolExecutor(options.at_once) as pool:
        each = partial(run, seed=options.seed, patience=options.patience)
        for row, details in pool.map(each, options.scenarios or SCENARIOS):
            print(row, flush=True)
            for line in details:
                print(line, file=sys.stderr)
            failed |= bool(details)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
