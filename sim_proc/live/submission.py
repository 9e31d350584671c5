"""Sends a finished run to its leaderboard from a thread, so that the ending is shown meanwhile."""

import threading

from protocol.boards import player_name
from protocol.errors import BadInput
from sim_proc.tapes.tape import Tape


class Submission:
    def __init__(self, tape: Tape, url: str, name: str) -> None:
        self.note = "Sending the run…"
        self.verdict: str | None = None
        self.thread = threading.Thread(target=self._send, args=(tape, url, name), name="submit", daemon=True)
        self.thread.start()

    def _send(self, tape: Tape, url: str, name: str) -> None:
        from protocol.submitting import Submitter, Unsent, describe  # a game starts sooner without httpx

        try:
            entry = (submitter := Submitter(url)).submit(bytes(tape), player_name(name))
            submitter.close()
        except (Unsent, BadInput) as error:
            self.note, self.verdict = "The run could not be sent", f"the run was not sent: {error}"
        else:
            self.note = f"Rank {entry.rank} on the leaderboard" if entry.rank else "The run is not ranked"
            self.verdict = f"{url}: {describe(entry)}"
