import io
import math
from collections.abc import Callable, Sequence
from typing import IO, TYPE_CHECKING, Any, NamedTuple

import numpy as np

from headrace import _core
from headrace._arguments import choice, flag, plain_array, position, whole_number

if TYPE_CHECKING:
    import numpy.typing as npt

# Rows that lie closer than this many values share their chunks.
_NEAR = 1024
_DLPACK_CUDA = 2


class BufferDescriptor(NamedTuple):
    """What a `CompressedBuffer` holds.

    Attributes:
        algorithm: The name of the codec that wrote it.
        dtype: The array's dtype.
        shape: The array's shape.
        original_size: The array's size in bytes.
        compressed_size: The buffer's size in bytes.
    """

    algorithm: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    original_size: int
    compressed_size: int


class CompressedBuffer:
    """An immutable array of numbers, kept compressed. Indexing decodes only the chunks it needs.

    Make one with `compress`, `from_bytes` or `read`. A chunk that is damaged raises `DataError`
    when it is first used.
    """

    def __init__(self, core: _core.CompressedBuffer, /) -> None:
        if not isinstance(core, _core.CompressedBuffer):
            raise TypeError("use headrace.compress(array) or CompressedBuffer.from_bytes(data)")
        self._core = core
        self._descriptor = BufferDescriptor._make(core.describe())

    @classmethod
    def from_bytes(cls, data: Any, *, copy: bool = True) -> "CompressedBuffer":
        """Opens the bytes that `to_bytes` gave.

        Args:
            data: A `bytes`, a `bytearray`, an `mmap` or an array.
            copy: False reads them in place, so they must not change while the buffer lives. A
                `bytes` object cannot change, and is never copied.
        """
        core = _core.CompressedBuffer.view(data)
        return cls(core.copy() if not isinstance(data, bytes) and flag("copy", copy) else core)

    @classmethod
    def read(cls, file: IO[bytes]) -> "CompressedBuffer":
        """Reads exactly one buffer, compressed or plain.

        Args:
            file: A binary file, which is left at the buffer's end.
        """
        if not hasattr(file, "read"):
            raise TypeError(f"expected a binary file, got {type(file).__name__}")
        return cls(_core.CompressedBuffer.read(file))

    def write(self, file: IO[bytes]) -> None:
        """Writes the bytes of `to_bytes`.

        Args:
            file: A binary file.
        """
        if not hasattr(file, "write"):
            raise TypeError(f"expected a binary file, got {type(file).__name__}")
        rest = self.data
        while rest:
            written = file.write(rest)
            if written is None and isinstance(file, io.RawIOBase):
                raise BlockingIOError("the file is not ready for more bytes")
            rest = rest[len(rest) if written is None else written :]

    @property
    def descriptor(self) -> BufferDescriptor:
        """The codec, the array's dtype and shape, and both sizes."""
        return self._descriptor

    @property
    def dtype(self) -> np.dtype[Any]:
        """The array's dtype."""
        return self._descriptor.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The array's shape."""
        return self._descriptor.shape

    @property
    def nbytes(self) -> int:
        """The compressed size."""
        return self._descriptor.compressed_size

    @property
    def data(self) -> memoryview:
        """The compressed bytes, read-only and with no copy."""
        return self._core.data().data

    def to_bytes(self) -> bytes:
        """The versioned, checksummed form that `from_bytes` takes."""
        return bytes(self.data)

    def copy(self) -> "CompressedBuffer":
        """A buffer with bytes of its own."""
        return CompressedBuffer(self._core.copy())

    @property
    def device(self) -> str:
        """Where it decodes: "cpu", or like "cuda:0"."""
        return "cpu" if self._core.gpu is None else f"cuda:{self._core.gpu}"

    def to(self, device: object) -> "CompressedBuffer":
        """The same buffer on another device. Only its compressed bytes move.

        Every chunk is checked as it arrives on a GPU.

        Args:
            device: "cpu", "cuda", "cuda:N" or a `torch.device`.
        """
        return CompressedBuffer(_core.move_buffer(self._core, str(device)))

    def decompress(self, out: Any = None, *, threads: int | None = None) -> Any:
        """The whole array. On a GPU it is a `cuda.DeviceArray`.

        Args:
            out: A row-major array of that dtype and shape to fill. On a GPU, any array there that
                has DLPack.
            threads: By default, the usable cores.
        """
        if self._core.gpu is not None:
            if out is None:
                return _core.decompress_on_device(self._core, 0, self.shape)
            if not _is_on_gpu(out):
                raise TypeError(f"out must be an array on {self.device}, like the buffer")
            _core.decompress_into_device(self._core, out)
            return out
        if out is None:
            out = np.empty(self.shape, self.dtype)
        elif not isinstance(out, np.ndarray):
            raise TypeError(f"out must be a NumPy array, got {type(out).__name__}")
        elif (out.dtype, out.shape) != (self.dtype, self.shape):
            raise ValueError(
                f"out is {out.dtype} {out.shape}, but the buffer is {self.dtype} {self.shape}"
            )
        return self._fill(out, [0], _threads(threads))

    def _fill(
        self, out: np.ndarray[Any, Any], firsts: Sequence[int], threads: int = 0
    ) -> np.ndarray[Any, Any]:
        self._core.decompress(firsts, out, threads)
        return out

    def __getitem__(self, index: Any) -> Any:
        """As NumPy would. The leading integers, and a slice after them, limit what is decoded."""
        keys = list(index) if isinstance(index, tuple) else [index]
        shape, first, axis = list(self.shape), 0, 0
        while axis < min(len(keys), len(shape)) and _is_integer(keys[axis]):
            first += position(keys[axis], shape[axis], "item" if axis else "row") * math.prod(
                shape[axis + 1 :]
            )
            keys[axis], shape[axis] = 0, 1
            axis += 1
        if self._core.gpu is not None:
            return self._rows_on_gpu(first, shape[axis:], keys[axis:])
        firsts: Sequence[int] = [first]
        if axis < min(len(keys), len(shape)) and isinstance(keys[axis], slice):
            rows = range(*keys[axis].indices(shape[axis]))
            row_size = math.prod(shape[axis + 1 :])
            if rows and (abs(rows.step) == 1 or abs(rows.step) * row_size < _NEAR):
                firsts = [first + min(rows[0], rows[-1]) * row_size]
                keys[axis], shape[axis] = slice(None, None, rows.step), abs(rows[-1] - rows[0]) + 1
            else:
                firsts = (first + np.array(rows, np.int64) * row_size).tolist()
                keys[axis], shape[axis] = slice(None), len(rows)
        values = self._fill(np.empty(shape, self.dtype), firsts)[tuple(keys)]
        # A NumPy scalar drops the tag of bfloat16.
        is_bare = self.dtype.metadata and isinstance(values, np.generic)
        return np.array(values, self.dtype) if is_bare else values

    def _rows_on_gpu(self, first: int, shape: list[int], keys: list[Any]) -> _core.DeviceArray:
        if keys:
            key = keys[0]
            if (
                len(keys) > 1
                or not shape
                or not isinstance(key, slice)
                or key.step not in (None, 1)
            ):
                raise IndexError("on a GPU, an index is integers and then a slice with no step")
            rows = range(*key.indices(shape[0]))
            first, shape[0] = first + rows.start * math.prod(shape[1:]), len(rows)
        return _core.decompress_on_device(self._core, first, shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a buffer of no dimensions has no length")
        return self.shape[0]

    def __array__(
        self, dtype: "npt.DTypeLike | None" = None, copy: bool | None = None
    ) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("a compressed buffer cannot be an array without decompressing")
        return np.asarray(self._fill(np.empty(self.shape, self.dtype), [0]), dtype)

    def __reduce__(self) -> tuple[Callable[[bytes], "CompressedBuffer"], tuple[bytes]]:
        return CompressedBuffer.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        own = self._descriptor
        place = "" if self._core.gpu is None else f" on {self.device}"
        return (
            f"<headrace.CompressedBuffer: {own.dtype} {own.shape}, {own.algorithm}, "
            f"{own.original_size} bytes in {own.compressed_size}{place}>"
        )


def _is_integer(key: Any) -> bool:
    return not isinstance(key, slice) and np.ndim(key) == 0 and np.asarray(key).dtype.kind in "iu"


def _is_on_gpu(array: object) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] == _DLPACK_CUDA


def _threads(threads: int | None) -> int:
    return 0 if threads is None else whole_number("threads", threads, least=1, bits=16)


def codec_options(codec: str, **cascaded: int | bool | None) -> _core.CodecOptions:
    """A codec's name and those of Cascaded's options that were given, as the core takes them."""
    options = _core.CodecOptions(choice("codec", codec))
    for name, value in cascaded.items():
        if value is None:
            continue
        if options.codec != "cascaded":
            raise ValueError(f'{name} is an option of codec="cascaded", not of "{options.codec}"')
        checked = flag(name, value) if name == "use_bp" else whole_number(name, value, bits=32)
        setattr(options.cascaded, name, checked)
    return options


def compress(
    array: "npt.ArrayLike",
    codec: str = "auto",
    *,
    chunk_size: int | None = None,
    num_rles: int | None = None,
    num_deltas: int | None = None,
    use_bp: bool | None = None,
    threads: int | None = None,
) -> CompressedBuffer:
    """Compresses an array of bools, integers or floats, losing no bit.

    Args:
        array: Of any shape. One on a GPU is compressed there, and the buffer stays there.
        codec: "auto" chooses for each chunk. "cascaded" does as the next four options say.
            "zstd" is level 3 on every chunk, and "none" adds only checksums.
        chunk_size: In bytes, a multiple of 8 from 512 to 16384. 4096 by default.
        num_rles: Layers of run-length encoding, at most 7. 2 by default.
        num_deltas: Layers of differences, at most 7. 1 by default.
        use_bp: Whether to bit-pack what the layers leave. True by default.
        threads: The usable cores by default. The bytes do not depend on it.
    """
    options = codec_options(
        codec, chunk_size=chunk_size, num_rles=num_rles, num_deltas=num_deltas, use_bp=use_bp
    )
    if _is_on_gpu(array):
        if options.codec != "cascaded":
            raise ValueError(
                'a GPU compresses with codec="cascaded" only; for another, copy the array to the '
                'host, compress it there, and call .to("cuda")'
            )
        return CompressedBuffer(_core.compress_on_device(array, options))
    values = plain_array(array)
    return CompressedBuffer(
        _core.CompressedBuffer.compress(
            values.reshape(-1), values.shape, options, _threads(threads)
        )
    )
