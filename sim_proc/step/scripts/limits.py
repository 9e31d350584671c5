"""The limits on scripts."""

MAX_TASKS = 100_000
MAX_DEPTH = 64  # of awaits within awaits
MAX_LIVE_VARIABLES = 256  # at one await
MAX_ITEMS = 4096  # of a string or a tuple, as in a field
MAX_NESTING = 8  # of tuples within tuples
MAX_LOOP_ITEMS = 65_536  # of a loop that awaits, unless it is over a range; and of one variable in all
MAX_ROUNDS = 1000  # of scripts that start scripts, in one tick
MAX_IGNORED_CANCELS = 100_000  # awaits that are refused to one task in one tick
LONGEST_WAIT = 1e9  # seconds
NEVER = 1 << 62  # a tick
