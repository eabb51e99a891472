"""The command line, with a module for each group of commands. `overview.py` lists them all."""
