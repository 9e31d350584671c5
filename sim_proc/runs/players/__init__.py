"""What is kept for a player from run to run: a profile, and the runs that ghosts show."""
