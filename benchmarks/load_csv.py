"""Time and peak memory of `lorebot data add` on CSV files of growing size. Linux only. See docs/benchmarks.md."""

import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

SIZES = (125_000, 250_000, 500_000, 1_000_000)


def write_orders(path: Path, rows: int) -> None:
    """Write a CSV file as a French spreadsheet would, with two columns in which nearly every value is new."""
    pick = random.Random(1)
    words = [
        f"{a}{b}{c}" for a in ("pré", "sur", "con", "dé") for b in ("lum", "vér", "tal") for c in ("é", "ion", "age")
    ]
    with path.open("w", encoding="cp1252") as file:
        file.write("id;jour;client;code postal;catégorie;montant;quantité;note\n")
        for n in range(rows):
            day = date(2020, 1, 1) + timedelta(pick.randrange(2000))
            amount = f"{pick.randrange(100_000)},{pick.randrange(100):02}"
            customer, postcode = pick.randrange(50_000), pick.randrange(99_999)
            note = " ".join(pick.choices(words, k=5))
            file.write(
                f"{n};{day:%d/%m/%Y};Client {customer};{postcode:05};{pick.choice(words)};{amount};{n % 9};{note}\n"
            )


def peaks(pid: int) -> dict[int, float]:
    """Return the peak memory so far, in MB, of a process and of each of its children."""
    found = {}
    with suppress(OSError, IndexError):
        children = [
            child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
        ]
        for each in (pid, *map(int, children)):
            found[each] = int(Path(f"/proc/{each}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    return found


def measure(path: Path) -> tuple[float, float]:
    env = os.environ | {"LOREBOT_DATABASE": str(path.with_suffix(".db"))}
    command = [sys.executable, "-m", "lorebot", "data", "add", str(path), "--all-channels"]
    start, highest = time.perf_counter(), dict[int, float]()
    with subprocess.Popen(command, env=env, stdout=sys.stderr) as process:
        while process.poll() is None:
            highest |= peaks(process.pid)
            time.sleep(0.05)
    if process.returncode:
        sys.exit("The file was not added.")
    return time.perf_counter() - start, sum(highest.values())


def main() -> None:
    lines = ["| Rows | File MB | Seconds | Time per row ÷ the smallest file's | Peak MB |", "|--:|--:|--:|--:|--:|"]
    first = None
    for rows in SIZES:
        with TemporaryDirectory() as folder:
            write_orders(path := Path(folder, "orders.csv"), rows)
            seconds, megabytes = measure(path)
            first = first or seconds / rows
            size = path.stat().st_size / 1e6
            lines.append(f"| {rows:,} | {size:.0f} | {seconds:.1f} | {seconds / rows / first:.2f} | {megabytes:.0f} |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
