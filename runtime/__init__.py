"""The supervisor and the command line. It starts and replaces the workers, and carries no game data."""

import time

LAUNCHED = time.monotonic()
