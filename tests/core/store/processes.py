"""Real processes that start quickly, as each is forked from a server that has done the imports."""

import asyncio
import multiprocessing
import traceback

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.core.store.warm"])
PATIENCE = 60


class Process:
    """Runs an async function, whose first argument is its end of a pipe."""

    def __init__(self, function, *arguments):
        self._pipe, theirs = _CONTEXT.Pipe()
        self._process = _CONTEXT.Process(target=_main, args=(function, theirs, arguments))
        self._process.start()
        theirs.close()

    def tell(self, message="go"):
        self._pipe.send(message)

    def speaks_within(self, seconds):
        return self._pipe.poll(seconds)

    def hear(self):
        """What it sends next. The last thing is what its function returns."""
        assert self._pipe.poll(PATIENCE), "the process is stuck"
        message = self._pipe.recv()
        if isinstance(message, ChildProcessError):
            raise message
        return message

    def kill(self):
        self._process.kill()
        self._process.join()


class Processes(list):
    def start(self, function, *arguments):
        self.append(Process(function, *arguments))
        return self[-1]

    def end(self):
        while self:
            self.pop().kill()


async def until(holds):
    async with asyncio.timeout(PATIENCE):
        while not holds():  # noqa: ASYNC110 - what it looks at has no event to wait for
            await asyncio.sleep(0.005)


def _main(function, pipe, arguments):
    try:
        pipe.send(asyncio.run(function(pipe, *arguments)))
    except Exception:
        pipe.send(ChildProcessError(traceback.format_exc()))
