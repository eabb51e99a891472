import sys
from pathlib import Path

# `python -m` searches the working folder first, where somebody's own bot.py would hide our package of that name.
# Child processes are given this search path too.
if not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parents[1]:
    sys.path.append(sys.path.pop(0))

from lorebot.cli.main import main

main()
