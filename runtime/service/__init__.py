"""`tercet serve`: takes tapes over HTTP, replays each, and ranks the results that it got itself."""
