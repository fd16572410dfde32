import copy
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, SupportsIndex

from headrace import _core
from headrace._arguments import flag, position, whole_number
from headrace._batch import Batch

Transform = Callable[[Batch], Any]

_STATE_VERSION = 1
_STATE_NUMBERS = ("block_size", "seed", "epoch", "position", "rows")


class Loader:
    """The batches of a data set, made by `Dataset.batches`. It pickles with its state.

    Iterating gives the current epoch from its start, or from a state just loaded, prepared ahead on
    other threads. A pass that gives every step moves the loader to the next epoch.
    """

    def __init__(
        self, core: _core.Loader, transform: Transform | None = None, given: Iterable[str] = (), /
    ) -> None:
        if not isinstance(core, _core.Loader):
            raise TypeError("use Dataset.batches(batch_size), or headrace.torch.Loader")
        self._core = core
        self._transform = transform
        self._warnings_given = set(given)
        self._warn(stacklevel=4)

    def __len__(self) -> int:
        """The steps in a whole epoch, the same on every rank."""
        return len(self._core)

    def __getitem__(self, step: SupportsIndex) -> Any:
        """That step of the current epoch. The state stays as it is."""
        batch = Batch(self._core.read(position(step, len(self), "step")))
        return batch if self._transform is None else self._transform(batch)

    def __iter__(self) -> Iterator[Any]:
        return self._iterate()

    def _iterate(self, skip: int = 0, stride: int = 1) -> Iterator[Any]:
        """Only the steps number skip, skip + stride, ... of the next pass."""
        stream = self._core.iterate(skip, stride, self._transform is not None)
        self._warn(stacklevel=4)
        # A transform of a GPU's batch runs on the consumer's thread, and so on its CUDA stream.
        if self._transform is None or self._core.is_on_device:
            return _counted(stream, self._transform)
        from headrace._transforms import transformed  # slow to import

        return transformed(stream, self._transform, self._core.threads)

    def _for_rank(self, rank: int, world_size: int, transform: Transform | None) -> "Loader":
        """A loader that shares this one's state, and takes the rows of that rank."""
        other = copy.copy(self)
        other._core, other._transform = self._core.for_rank(rank, world_size), transform
        return other

    def _warn(self, stacklevel: int) -> None:
        for message in self._core.warnings():
            if message not in self._warnings_given:
                self._warnings_given.add(message)
                warnings.warn(message, stacklevel=stacklevel)

    @property
    def epoch(self) -> int:
        """The current epoch. It moves on once a pass has given every step and is done with."""
        return self._core.epoch

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch of the next pass.

        Args:
            epoch: If this is the current one already, a state that was just loaded is kept.
        """
        self._core.epoch = whole_number("epoch", epoch)

    def state_dict(self) -> dict[str, Any]:
        """How far training has come: a small dict that JSON can hold, equal on all ranks.

        It counts the batches that were taken, and none that were only prepared.
        """
        state = self._core.state()
        return {
            "version": _STATE_VERSION,
            "shuffle": state.shuffle,
            **{name: getattr(state, name) for name in _STATE_NUMBERS},
            "fingerprint": f"{state.fingerprint:016x}",
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a saved state, on any world size and batch size.

        Args:
            state: What `state_dict` gave. Its seed replaces the loader's.

        Raises:
            ValueError: The state is of other data, or of another kind of shuffle.
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"expected the dict that state_dict gave, got {type(state).__name__}")
        if state.get("version", _STATE_VERSION) != _STATE_VERSION:
            raise ValueError(
                f"state version {state['version']!r} is unknown; a newer headrace may read it"
            )
        if missing := [key for key in ("version", "shuffle", *_STATE_NUMBERS) if key not in state]:
            raise ValueError(f"this is not a loader's state: it lacks {', '.join(missing)}")
        core = _core.LoaderState()
        core.shuffle = flag("shuffle", state["shuffle"])
        for name in _STATE_NUMBERS:
            setattr(core, name, whole_number(name, state[name]))
        if (fingerprint := state.get("fingerprint")) is not None:
            if not re.fullmatch("[0-9a-f]{16}", str(fingerprint)):
                raise ValueError(f"fingerprint must be 16 hex digits, got {fingerprint!r}")
            core.fingerprint = int(str(fingerprint), 16)
        self._core.load_state(core)


def _counted(stream: _core.Stream, transform: Transform | None) -> Iterator[Any]:
    try:
        while (core := stream.next()) is not None:
            batch = [Batch(core) if transform is None else transform(Batch(core))]
            del core
            stream.count()
            yield batch.pop()  # keeps no hold on it, so that the next can have its memory
        stream.count()
    finally:
        del stream  # a traceback would keep its threads
