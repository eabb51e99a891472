"""Running the work that the database lists as unfinished: answers, background jobs, retention and schedules."""
