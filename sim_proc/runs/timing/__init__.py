"""Shows an author where the time of a tick goes, for `tercet sim --profile` and the F3 report.

`stage_timer.py` measures the stages, and `report.py` puts the figures and the advice into words.
"""
