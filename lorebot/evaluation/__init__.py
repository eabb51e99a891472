"""`lorebot eval`. Start reading at `running.py`."""
