"""What every repository stands on: connections, shared commits, counters, the job queue and stored files."""
