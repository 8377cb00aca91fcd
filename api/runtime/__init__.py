"""What runs a server: its workers, the queue of questions and the background jobs."""
