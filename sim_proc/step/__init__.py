"""The fixed step, and the world as a game sees it. Nothing here reaches a clock or a file."""
