"""No change to the tables."""

SQLITE = "SELECT 1;"

POSTGRES = "SELECT 1;"
