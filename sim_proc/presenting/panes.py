"""Makes what one player sees of a world: the camera, the HUD, and what only that player's view draws."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from protocol.ipc.messages.frame import Batch, Camera, Pane
from protocol.values.hud import Text, Widget
from protocol.values.sounds import Listener
from sim_proc.game.cameras import AnyCamera, FirstPerson, Follow
from sim_proc.game.views import View, view_of
from sim_proc.presenting.ending import EndScreen
from sim_proc.presenting.props import PropBatches, segments_of
from sim_proc.presenting.rig import CameraRig, last_aim, listener_of, overview
from sim_proc.presenting.tracking import Tracker
from sim_proc.presenting.widgets import for_frame, marks_of
from sim_proc.step.inputs import Aim
from sim_proc.step.world import ReadWorld, engine_of

MESSAGE_TIME = 3.0  # seconds for which a mechanism's message is shown


class PresentedPane(NamedTuple):
    """A pane, with the rest of what its player's view gave."""

    pane: Pane
    props: list[Batch]
    listener: Listener
    view: View


class PanePresenter:
    """Makes the pane with this `number`, which shows the view of its `seat`.

    Without `slack`, the renderer may not turn the camera by itself.
    """

    def __init__(
        self, view: Callable[[ReadWorld, int], View] | None, number: int = 0, *, slack: bool = True
    ) -> None:
        self.seat = number
        self.rig = CameraRig(slack=slack)
        self._view = view
        self._inset_rigs: list[CameraRig] = []
        self._props = PropBatches(number)
        self._tracker = Tracker()
        self._end_screen = EndScreen(view)
        self._message = ""  # from a mechanism
        self._message_until = 0  # a tick
        self._shown_tick = 0

    def show_message(self, world: ReadWorld, message: str) -> None:
        self._message = message
        self._message_until = world.tick + round(MESSAGE_TIME / world.dt)

    def cut(self, look: Aim | None) -> None:
        """Start anew, with no blending, after the world has jumped in time. Turn the player to `look`."""
        self._message_until = 0
        self._tracker = Tracker()
        self.rig.cut(look)
        for rig in self._inset_rigs:
            rig.cut(None)

    def view(self, world: ReadWorld) -> View:
        """Call the game's `view`, if the seat is taken."""
        return view_of(self._view, world, self.seat) if self.seat in world.seats else View()

    def present(
        self, world: ReadWorld, view: View, look: Aim, *, steered: bool = False, notes: Sequence[Widget] = ()
    ) -> PresentedPane:
        """Return the pane for this view. `notes` follow the game's own widgets.

        `look` is where the player looks. If the camera is `steered`, the seat's last aim counts instead.
        """
        elapsed = max(1, world.tick - self._shown_tick) * world.dt
        self._shown_tick = world.tick
        wanted = view.camera or overview(world)
        aim = last_aim(world, self.seat) if steered else None
        camera = self.rig.update(world, wanted, aim or look, elapsed)
        if aim:
            camera = replace(camera, slack=0.0)
        hud, inset_cameras = for_frame(view.hud)
        tracks = self._tracker.tracks(engine_of(world).store, marks_of(hud))
        if world.tick < self._message_until:
            hud.append(Text(self._message, "top"))
        hud += notes
        hud += self._end_screen.widgets(world, self.seat, view.hud)
        pane = Pane(
            camera=camera,
            hud=hud,
            tracks=tracks,
            sun=view.sun,
            sky=view.sky,
            insets=self._insets(world, inset_cameras, camera.yaw, elapsed),
            segments=segments_of(view.props),
        )
        listener = view.listener or listener_of(camera, wanted)
        return PresentedPane(pane, self._props.batches(view.props), listener, view)

    def _insets(self, world: ReadWorld, cameras: list[AnyCamera], yaw: float, dt: float) -> list[Camera]:
        """Return the cameras of the insets. No mouse turns those, so a `Follow` takes the pane's `yaw`."""
        del self._inset_rigs[len(cameras) :]
        self._inset_rigs += [CameraRig(slack=False) for _ in cameras[len(self._inset_rigs) :]]
        found = []
        for rig, camera in zip(self._inset_rigs, cameras, strict=True):
            look = Aim()
            if isinstance(camera, Follow):
                look = Aim(yaw, float(camera.pitch))
            elif isinstance(camera, FirstPerson):
                look = Aim(camera.target.yaw, 0.0)
            rig.turn_to = look
            found.append(rig.update(world, camera, look, dt))
        return found
