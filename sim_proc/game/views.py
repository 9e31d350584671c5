"""What a game's `view` function returns: a `View`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

from protocol.formats.volumes import MAX_BUSES
from protocol.values import checks
from protocol.values.looks import Sky, Sun
from protocol.values.sounds import LOUDEST_GAIN, Listener, Music
from sim_proc.game.callbacks import call_read_only, error_at_function
from sim_proc.game.cameras import AnyCamera, checked_camera
from sim_proc.game.ghost import Ghost, check_ghosts
from sim_proc.game.props import Drawn, check_props
from sim_proc.game.widgets import Widget, check_hud
from sim_proc.step.world import ReadWorld


@dataclass(frozen=True, slots=True)
class View:
    """What one player sees and hears. A game's `view` function returns one, and it changes no result.

    - `camera`: a rig such as `Follow`, or a `Camera` or an `Orthographic`. Default None, which shows the
      whole level.
    - `hud`: a list of widgets, such as `Text`, which are drawn over the picture. Default none.
    - `props`: a list of `Prop` and `Line`, which are drawn in the world. Default none.
    - `ghosts`: a list of up to 16 `Ghost`s, which show runs that were kept. Default none.
    - `sun`, `sky`: a `Sun` and a `Sky` in place of the level's. Default None.
    - `music`: a `Music` in place of the level's. Default None.
    - `buses`: a gain for each bus by its name, on top of the player's own volumes. Default None.
    - `listener`: a `Listener`, which says where sounds are heard from. Default None, which follows the
      camera.
    """

    camera: AnyCamera | None = None
    hud: Sequence[Widget] = ()
    _: KW_ONLY
    props: Sequence[Drawn] = ()
    ghosts: Sequence[Ghost] = ()
    sun: Sun | None = None
    sky: Sky | None = None
    music: Music | None = None
    buses: Mapping[str, float] | None = None
    listener: Listener | None = None

    def __post_init__(self) -> None:
        if self.camera is not None:
            checked_camera(self.camera, "View.camera")
        check_hud(self.hud)
        check_props(self.props)
        check_ghosts(self.ghosts)
        checks.instance(self.sun, "View.sun", Sun, type(None))
        checks.instance(self.sky, "View.sky", Sky, type(None))
        checks.instance(self.music, "View.music", Music, type(None))
        checks.instance(self.listener, "View.listener", Listener, type(None))
        if self.buses is not None:
            if len(checks.instance(self.buses, "View.buses", Mapping)) > MAX_BUSES:
                raise ValueError(f"View.buses: has {len(self.buses)}; the limit is {MAX_BUSES}")
            gains = {
                checks.name(bus, "View.buses"): checks.number(gain, f"View.buses: {bus}", 0, LOUDEST_GAIN)
                for bus, gain in self.buses.items()
            }
            object.__setattr__(self, "buses", gains)


def view_of(function: Callable[[ReadWorld, int], View] | None, world: ReadWorld, seat: int) -> View:
    """Call a game's `view` function for one seat. A game that has none gets the default view."""
    if function is None:
        return View()
    view = call_read_only(function, world, seat)
    if not isinstance(view, View):
        raise error_at_function(function, f"must return a tc.View, not {view!r}")
    return view
