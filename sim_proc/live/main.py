"""The simulation's process: loads what the command line named, and plays, joins, replays or shows it."""

from pathlib import Path

from protocol.errors import BadInput
from protocol.worker import Worker
from sim_proc.game_loader import GameFile
from sim_proc.live.playing import Playing


def main(worker: Worker) -> None:
    options = worker.options
    if options.viewing:
        from sim_proc.viewer import viewer  # a game starts sooner without the model reader

        path = Path(options.subject)
        Playing(worker, viewer(path), None, path.absolute().parent).play()
        return
    source = GameFile(options.subject)
    worker.game_files = source.files
    with source.blamed():
        game = source.load()
        if options.bot and game.bot is None:
            raise BadInput(
                f"{source.path}: the game has no bot, which --bot and playing with no display need"
            )
        level = game._read_level(options.level)
        if options.code is not None:
            from sim_proc.live.joining import Joining

            Joining(worker, game, level, source.path.parent).play()
        elif options.replay is None:
            Playing(worker, game, level, source.path.parent).play()
        else:
            from sim_proc.live.replaying import Replaying

            Replaying(worker, game, level, source).play()
