"""The mixer: turns soundscapes into samples, for a device or for silence."""
