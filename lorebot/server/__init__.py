"""The long-running process: platform connections, periodic jobs and health routes."""
