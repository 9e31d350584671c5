"""Where a body can stand, the shortest ways between those places, and steering along them."""
