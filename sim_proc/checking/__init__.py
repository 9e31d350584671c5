"""`tercet check`: finds what would make a game's runs differ, by reading it and by running it."""
