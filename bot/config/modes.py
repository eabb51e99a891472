"""The ways in which a question can be answered."""

from typing import Literal

Mode = Literal["auto", "react", "rewoo", "gist", "graphreader", "graph-local", "graph-global"]
