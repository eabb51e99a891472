"""Running work safely: child processes, cancellation and concurrency."""
