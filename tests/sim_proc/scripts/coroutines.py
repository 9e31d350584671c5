"""The vocabulary of scripts on CPython's own coroutines: the reference for the translation.

It stands in for the module `tercet`, and shares no code with it.
"""

from types import coroutine


class Cancelled(BaseException):
    pass


class Coroutines:
    """Is both `tc` and `w` to a script that CPython runs."""

    def __init__(self):
        self.tick = 0
        self._tasks = []
        self._running = None
        self._cancelling = 0

    def script(self, function):
        return function

    def _checkpoint(self):
        if self._cancelling or self._running.cancelled:
            raise Cancelled

    @coroutine
    def until(self, condition):
        while True:
            self._checkpoint()
            if condition():
                return
            yield

    async def sleep(self, seconds):
        end = self.tick + max(1, round(seconds * 60))
        await self.until(lambda: self.tick >= end)

    async def next_tick(self):
        await self.sleep(0)

    @coroutine
    def _group(self, parts, *, is_race):
        results = {}
        waiting = set()
        try:
            while True:
                for index, part in enumerate(parts):
                    if index not in results:
                        waiting.discard(index)
                        try:
                            part.send(None)
                            waiting.add(index)
                        except StopIteration as stop:
                            results[index] = stop.value
                            if is_race:
                                return index
                if not waiting:
                    return tuple(results[index] for index in range(len(parts)))
                yield
        finally:
            self._cancel([parts[index] for index in sorted(waiting)])

    def _cancel(self, parts):
        failure = None
        self._cancelling += 1
        for part in parts:
            try:
                part.send(None)
            except (Cancelled, StopIteration):
                pass
            except Exception as error:
                failure = error
        self._cancelling -= 1
        if failure:
            raise failure

    def race(self, *parts):
        return self._group(parts, is_race=True)

    def gather(self, *parts):
        return self._group(parts, is_race=False)

    def start(self, script, *arguments):
        self._tasks.append(task := Task(script(self, *arguments)))
        return task

    def step(self):
        for task in self._tasks:
            self._running = task
            try:
                if task.alive:
                    task.coroutine.send(None)
            except (Cancelled, StopIteration):
                task.alive = False
        self.tick += 1


class Task:
    def __init__(self, made):
        self.coroutine = made
        self.alive = True
        self.cancelled = False

    def cancel(self):
        self.cancelled = True
