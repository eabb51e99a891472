"""The command line, with a module for each group of commands. `main.py` lists them all."""
