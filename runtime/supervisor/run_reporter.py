"""Turns the workers' reports into notices, events and lines of the log, and keeps how the run ended."""

import json
from dataclasses import dataclass

from msgspec.structs import asdict

from protocol.ipc import reports
from protocol.ipc.options import Role
from runtime.reporting import events
from runtime.reporting.event_log import EventLog
from runtime.reporting.log import RunLog
from runtime.reporting.notices import notify, pass_on_print

MOST_REMEMBERED = 1000  # notices that are not repeated
_COUNTED_BY = {"render": "frames", "audio": "underruns"}  # the count that each new worker begins again
_CLIENT_SENTENCES = {
    "joined": "{who} has joined",
    "away": "{who} is away",
    "back": "{who} is back",
    "left": "{who} has left",
    "desync": "{who} differed from the host, and is being sent the host's state",
    "refused": "a client was refused",
}


@dataclass(slots=True)
class Ending:
    """How a run ended: its outcome, its first failure, both, or neither if it was stopped while it loaded."""

    outcome: reports.Outcome | None = None
    failure: reports.Failure | None = None
    crashed: bool = False  # whether the failure is the simulation's, and is worth a crash folder


class RunReporter:
    """Passes on all that the supervisor and the workers of one run have to tell, and keeps its `Ending`.

    Without `about_processes`, the events leave out the processes and the status.
    """

    def __init__(self, event_log: EventLog, log: RunLog, *, about_processes: bool = True) -> None:
        self.event_log = event_log
        self.log = log
        self.ending = Ending()
        self._about_processes = about_processes
        self._counts = {"tick": 0, "frames": 0, "underruns": 0}
        self._earlier_counts = dict(self._counts)  # of workers that are gone
        self._told: set[str] = set()
        self._join_code = ""
        self._outages: set[str] = set()  # the subjects of those that were told and are not over

    def started(self, role: Role, pid: int) -> None:
        self._add(events.ProcessEvent("started", self.event_log.now(), role, pid))

    def exited(self, role: Role, pid: int, code: int) -> None:
        self._add(events.ExitEvent("exited", self.event_log.now(), role, pid, code))
        if count := _COUNTED_BY.get(role):
            self._earlier_counts[count] = self._counts[count]

    def status(self) -> None:
        if self._about_processes:
            self.event_log.add(events.StatusEvent("status", self.event_log.now(), **self._counts))

    def printed(self, role: Role, text: str) -> None:
        self.log.printed(role, text)
        pass_on_print(text)

    def say(self, text: str, source: str = "runtime") -> None:
        """Log a notice, and tell the user unless the run has failed, which is then all that matters."""
        self.log.write(source, text)
        if self.ending.failure is None:
            notify(text)

    def say_once(self, text: str, source: str = "runtime") -> None:
        if text not in self._told:
            if len(self._told) < MOST_REMEMBERED:
                self._told.add(text)
            self.say(text, source)

    def fail(self, role: Role, failure: reports.Failure) -> None:
        """Record a failure that ends the run. The first one is the cause, and any other follows from it."""
        self.log.write(role, failure.text)
        if self.ending.failure is None:
            self.ending.failure = failure
            self.ending.crashed = role == "sim" and failure.exit_code == 1

    def note(self, role: Role, pid: int, report: reports.Report) -> None:
        """Take in one report of a worker."""
        now = self.event_log.now()
        match report:
            case reports.Progress(counts):
                self._counts |= {name: self._earlier_counts[name] + count for name, count in counts.items()}
            case reports.Ready():
                self._add(events.ProcessEvent("ready", now, role, pid))
            case reports.Backend(name):
                self._add(events.BackendEvent("audio_backend", now, name))
            case reports.Seated(seat):
                self._add(events.SeatedEvent("seated", now, seat))
            case reports.Listening(code, short_code) if code != self._join_code:  # a successor repeats it
                self._join_code = code
                listening = events.HostingEvent("listening", now, code, short_code)
                self.event_log.add(listening)  # no log holds its secret
            case reports.ClientNews(what, seat, tick, detail):
                sentence = _CLIENT_SENTENCES[what].format(
                    who="a spectator" if seat is None else f"seat {seat}"
                )
                self.say(f"{sentence}: {detail}" if detail else sentence, role)
                self.event_log.add(events.ClientEvent(what, now, seat, tick, detail))
            case reports.Notice(text):
                self.say_once(text, role)  # a successor would say it all again
            case reports.Outage():
                self._note_outage(role, report)
            case reports.Outcome():
                self.ending.outcome = report

    def _add(self, event: events.Event) -> None:
        facts = {key: value for key, value in asdict(event).items() if key not in ("event", "t")}
        self.log.write("runtime", f"{event.event} {json.dumps(facts)}")
        if self._about_processes or not isinstance(event, events.ProcessEvent):
            self.event_log.add(event)

    def _note_outage(self, role: Role, outage: reports.Outage) -> None:
        if outage.over and outage.subject in self._outages:
            self._outages.remove(outage.subject)
            self.say(outage.text, role)
        elif not outage.over and outage.subject not in self._outages:
            self._outages.add(outage.subject)
            self.say(outage.text, role)
