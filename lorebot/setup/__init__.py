"""`lorebot init` and `lorebot doctor`."""
