"""The limits on a game that its tapes and saves rely on."""

from sim_proc.store.kinds import PROFILE_ROWS

MAX_SEATS = PROFILE_ROWS
MAX_TICK_RATE = 1000  # ticks a second
MAX_BLOCK_TICKS = 600  # in one block of a tape, and so between two digests
