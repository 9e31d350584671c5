"""Carries out what a program asks of a run through `tercet.live`: pauses, key presses and screenshots."""

from protocol.ipc.messages.intent import Pause, Ping
from protocol.ipc.options import RenderOptions
from protocol.ipc.reports import Reply, SetKey, TakeScreenshot
from protocol.ipc.worker import Worker
from protocol.values.controls import WHEEL
from render_proc.input.intents import Intents
from render_proc.input.keyboard.layouts import US_LAYOUT
from render_proc.pipeline.render_target import read_pixels
from render_proc.ui.input_router import InputRouter


class RemoteControl:
    """Obeys the supervisor's requests, and replies to each once the simulation has seen its effect.

    A key takes the same way as a real one, so it also works the menus.
    """

    def __init__(self, worker: Worker[RenderOptions], router: InputRouter, intents: Intents) -> None:
        self._worker = worker
        self._router = router
        self._intents = intents
        self._awaited: dict[int, int] = {}  # by a request's number, the command that must be acknowledged
        self._screenshots: list[int] = []  # the numbers of their requests

    def obey_requests(self) -> None:
        """Reply to the requests that have taken effect, and begin new ones. Call it before each intent."""
        for number, command in list(self._awaited.items()):
            if command <= self._intents.acknowledged:
                del self._awaited[number]
                self._worker.report(Reply(number))
        while self._worker.requests:
            request = self._worker.requests.popleft()
            match request.action:
                case TakeScreenshot():
                    self._screenshots.append(request.number)
                case Pause() as pause:
                    if not pause.paused:  # or the game would run behind a menu that takes its keys
                        self._router.close_menus()
                    self._awaited[request.number] = self._intents.command(pause)
                case SetKey(name, down):
                    if down:
                        self._press(name)
                    else:
                        self._router.release(name)
                    self._awaited[request.number] = self._intents.command(Ping())

    def _press(self, name: str) -> None:
        if name in WHEEL:
            self._router.turn_wheel(1.0 if name == "wheel_up" else -1.0)
        else:
            self._router.press(name)
            self._router.type_text(" " if name == "space" else US_LAYOUT.get(name, ""))

    def send_screenshots(self, size: tuple[int, int]) -> None:
        """Send the picture that has just been drawn to each request for one."""
        while self._screenshots:
            self._worker.report(Reply(self._screenshots.pop(0), size, read_pixels(*size).tobytes()))
