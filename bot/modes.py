"""The ways in which a question can be answered."""

from typing import Literal

Mode = Literal["auto", "react", "graph-local", "graph-global"]
