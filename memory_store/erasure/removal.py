"""Deleting the rows that `hiding.py` has hidden. Nothing reads them any more, so it can take its time."""

import time

from memory_store.database import counters, hidden
from memory_store.database.connections import LIST, Database, column, listed
from memory_store.erasure import cascade, descent

_PORTION_SECONDS = 0.005  # of work in one transaction, since every other write waits for it

# Each kind's rows in one step. A fact refers to its message, and a summary takes longer while it has its messages.
_STEPS = {"facts": 10, "messages": 50, "summaries": 5, "earlier": 5, "members": 20}


def portion(db: Database) -> bool:
    """Delete some hidden rows, and return whether any are left."""
    db, end = hidden.unfiltered(db), time.monotonic() + _PORTION_SECONDS
    for kind, most in _STEPS.items():
        while ids := column(db, "SELECT row_id FROM hidden WHERE kind = ? ORDER BY row_id LIMIT ?", kind, most):
            if kind != "earlier":
                cascade.delete_rows(db, kind, ids)
            descent.discard(db, {kind: ids})
            db.execute(f"DELETE FROM hidden WHERE kind = ? AND row_id IN {LIST}", [kind, listed(ids)])
            if not hidden.has_any(db):
                counters.count_erasure(db)  # only now, so that the files are scrubbed once
                return False
            if time.monotonic() > end:
                return True
    return False


def finish(db: Database) -> None:
    """Delete all hidden rows within the present transaction."""
    while portion(db):
        pass
