"""A test of a real board for its owner: the link, the timing, equality with the host, and a lesson over a reset."""

import logging
import platform
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from edge_rbf.errors import EdgeRbfError, LinkError, ModelError
from edge_rbf.link import backup
from edge_rbf.link.connection import Connection
from edge_rbf.link.ports import open_port
from edge_rbf.link.protocol import Ability, Mode, Region
from edge_rbf.link.transport import Transport
from edge_rbf.model.model import Model
from edge_rbf.recordings.recording import Recording
from edge_rbf.runner.device import Device
from edge_rbf.runner.verify import verify

_log = logging.getLogger(__name__)

_ROUND_TRIPS = 50
_WATCH_SECONDS, _MOST_WATCH_SECONDS = 3.0, 30.0
_RATE_TOLERANCE = (
    0.05  # An internal oscillator may be 1% off, and USB delays each report by some milliseconds.
)
_NOISE_BITS = (4, 8, 12)
_WINDOWS_EACH = 4


@dataclass(frozen=True)
class Result:
    check: str
    #: "ok", "FAILED" or "skipped"; empty for a plain fact.
    verdict: str
    detail: str


class _SkippedError(Exception):
    """A check that does not apply to this board."""


def selftest(port: str, reset_seconds: float) -> Generator[Result, None, None]:
    """Each result as it comes. Afterwards the board knows what it knew, and has the same step to undo."""
    system = f"Python {platform.python_version()}, {platform.platform()}"
    yield Result("Tool", "", f"edge-rbf {version('edge-rbf')}, {system}")
    with ExitStack() as line:
        run = _Run(port, line, reset_seconds)
        yield Result("Board", "", _describe(run.board))
        try:
            for check in (run.link, run.timing, run.answers, run.lesson, run.reset):
                yield _attempt(check)
        finally:
            restored = _attempt(run.restore)
        yield restored


class _Run:
    """Each check returns what it found, or raises."""

    def __init__(self, port: str, line: ExitStack, reset_seconds: float) -> None:
        self._port, self._line, self._reset_seconds = port, line, reset_seconds
        transport = self._open(None)
        self.board = Device(Connection(transport, transport.greet(), None), ExitStack(), keep_copies=False)
        self._original = self.board.pull()
        self._taught: Model | None = None
        #: What an undo led back to, once that is known.
        self._earlier: Model | None = None
        if self.board.connection.has_learned:
            backup.save_copy(self._original)

    def link(self) -> str:
        transport, start = self.board.connection.transport, time.monotonic()
        for _ in range(_ROUND_TRIPS):
            transport.hello()
        each = (time.monotonic() - start) / _ROUND_TRIPS
        found = f"a round trip takes {1000 * each:.1f} ms, and {transport.resends} requests were sent again"
        if transport.resends > _ROUND_TRIPS // 10:
            raise LinkError(found)
        return found

    def timing(self) -> str:
        """While it learns, if it can, since that is its heaviest work."""
        board, front, rate = self.board, self._original.front, self._original.rate
        if not (rate and board.connection.can(Ability.SENSES)):
            raise _SkippedError("it has no sensor of its own")
        seconds = max(_WATCH_SECONDS, 2 * front.hop / rate)
        if front.once or front.window / rate + seconds > _MOST_WATCH_SECONDS:
            raise _SkippedError("its decisions come too seldom to be timed")
        board.watch()
        heard: list[tuple[float, int]] = []
        give_up = time.monotonic() + front.window / rate + 2 * seconds
        with self._trial_lesson():
            while time.monotonic() < (heard[0][0] + seconds if heard else give_up):
                heard += [(time.monotonic(), int(frame)) for frame in board.listen().frame[-1:]]
        if len(heard) < 2:
            raise LinkError(f"{len(heard)} decisions came from its sensor in {seconds:g} s")
        measured = (heard[-1][1] - heard[0][1]) / (heard[-1][0] - heard[0][0])
        found = f"{measured:.4g} frames a second of {rate:g}, {board.gaps} gaps, {board.lost} decisions lost"
        if board.gaps or board.lost or abs(measured / rate - 1) > _RATE_TOLERANCE:
            raise LinkError(found)
        return found

    def answers(self) -> str:
        return f"all {verify(self.board, _noise(self._original))} decisions on noise equal the host's, bit for bit"

    def lesson(self) -> str:
        """It learns noise, which a real lesson's checks would refuse. So that memory is read, and then pushed."""
        board, original = self.board, self._original
        if not board.connection.can(Ability.LEARNS):
            raise _SkippedError("it does not learn")
        noise = _noise(original)
        with board.replaying(noise), self._trial_lesson():
            for recording in noise:
                board.restart()
                board.feed(recording.frames)
            taught = original.with_memory(board.connection.read(Region.MEMORY, len(original.memory_bytes())))
        what = "learned noise"
        if taught.memory_bytes() == original.memory_bytes():  # All of it was beyond the model's range.
            taught, what = original.forget(original.labels[-1]), "lost a class"
        with suppress(
            ModelError
        ):  # It stores two states, so a third costs the oldest. Only an undo shows that one.
            board.undo()
            self._earlier = board.pull()
        board.push(original)
        start = time.monotonic()
        board.push(taught)
        seconds, self._taught = time.monotonic() - start, taught
        verify(board, noise[:1])
        return f"it {what}, took that in {seconds:.2f} s, and still equals the host"

    def reset(self) -> str:
        if not self._taught:
            raise _SkippedError("there is no lesson to keep")
        if not self.board.connection.can(Ability.SAVES):
            raise _SkippedError("it has no storage, so lessons last until a reset")
        if not self._wait_for_reset():
            if not self._reset_seconds:
                raise _SkippedError("it did not reset by itself, and --wait is 0, so its storage is untested")
            raise LinkError(f"it was not reset within {self._reset_seconds:g} s, so its storage is untested")
        if self.board.pull().memory_bytes() != self._taught.memory_bytes():
            raise LinkError("the lesson was gone after a reset")
        return "the lesson outlasted a reset"

    def restore(self) -> str:
        try:
            self.board.connection.refresh()
        except LinkError:
            self._reconnect()
        with self.board as board:
            board.lesson = None  # If one is left open on the board, `pull` drops it.
            changed = board.pull().memory_bytes() != self._original.memory_bytes()
            try:
                if self._earlier:
                    board.push(self._earlier)
                elif changed:
                    with suppress(ModelError):
                        board.undo()
            finally:
                if changed or self._earlier:
                    board.push(self._original)
        return "it knows exactly what it knew before"

    @contextmanager
    def _trial_lesson(self) -> Iterator[None]:
        """Frames in the block are learned as the first class, and none of it is kept."""
        if not self.board.connection.can(Ability.LEARNS):
            yield
            return
        self.board.begin()
        try:
            self.board.learn_as(self._original.labels[0])
            yield
        finally:
            self.board.abort()

    def _open(self, session: bytes | None) -> Transport:
        self._line.close()
        return Transport(self._line.enter_context(open_port(self._port)), session)

    def _reconnect(self) -> None:
        """In the same session, so that a board which was not reset is still in the mode that it was."""
        transport = self._open(self.board.connection.transport.session)
        connection = Connection(transport, transport.greet(), self.board.model)
        self.board = Device(connection, ExitStack(), keep_copies=False)

    def _wait_for_reset(self) -> bool:
        """Opening the port again resets many boards. The others need a hand, and on USB their port then vanishes."""
        self.board.restart()  # It is now fed by us, and after a reset it will not be.
        connected, asked = False, False
        give_up = time.monotonic() + self._reset_seconds
        while True:
            try:
                if not connected:
                    self._reconnect()
                connected = True
                if self.board.connection.refresh().mode != Mode.FED:
                    return True
            except LinkError:
                connected = False
            if time.monotonic() > give_up:
                if connected:
                    return False
                raise LinkError(f"it did not come back on {self._port} after a reset")
            if connected and not asked:
                _log.info("Press the board's reset button now, or unplug it and plug it in again.")
                asked = True
            time.sleep(0.2)


def _attempt(check: Callable[[], str]) -> Result:
    name = check.__name__.capitalize()
    try:
        return Result(name, "ok", check())
    except _SkippedError as reason:
        return Result(name, "skipped", str(reason))
    except EdgeRbfError as error:
        return Result(name, "FAILED", error.cause)


def _describe(board: Device) -> str:
    model, hello = board.model, board.connection.hello
    words = {Ability.LEARNS: "learns", Ability.SAVES: "saves", Ability.SENSES: "senses"}
    abilities = ", ".join(word for ability, word in words.items() if board.connection.can(ability))
    rate = f" at {model.rate:g} Hz" if model.rate else ""
    return (
        f"{board.connection.where}, protocol {hello.version}, packets of {hello.request_bytes}, "
        f"{abilities or 'only predicts'}; model {model.fingerprint:08x}, {len(model.channels)} channels{rate}, "
        f"{len(model.labels)} classes, {len(model.memory_bytes()):,} bytes of state"
    )


def _noise(model: Model) -> list[Recording]:
    """Made-up frames at three loudnesses, in the model's units."""
    front, random = model.front, np.random.default_rng(0)
    shape = (front.window + (0 if front.once else _WINDOWS_EACH - 1) * front.hop, len(model.channels))
    offset = 0 if front.sampling.offset is None else front.sampling.offset
    pieces = [
        np.round(2**bits * (2 + random.normal(size=shape))) / front.sampling.scale for bits in _NOISE_BITS
    ]
    return [Recording(offset + frames, channels=model.channels, source="noise") for frames in pieces]
