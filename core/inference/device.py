"""Running a function of rows on the CPU or the GPU, with as little overhead as each allows."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from .gpu import fitting

RowFunction = Callable[..., Tensor]  # (T, width) columns -> (T, outputs); rows are independent
# torch's streams come from a small pool, so one thread's launch could land in another's capture.
_CAPTURE = threading.Lock()


@contextmanager
def cores_shared(ways: int) -> Iterator[None]:
    """This thread, and those that it starts meanwhile, each take a share of torch's threads."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(threads // ways, 1))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def replayable(work: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """GPU work that never waits for the host, as one CUDA graph. It is run thrice beforehand."""
    stream = torch.cuda.Stream()
    graph = torch.cuda.CUDAGraph()
    with _CAPTURE:
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):
                work()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            result = work()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


class BatchRunner:
    """Applies a row function to NumPy columns of any length, `batch` rows at a time.

    Two slots take turns, so on a GPU one batch is packed and copied while the other computes.
    """

    def __init__(
        self,
        function: RowFunction,
        device: torch.device,
        batch: int,
        dtype: torch.dtype = torch.float32,
    ) -> None:
        self._function = function
        self._device = device
        self._dtype = dtype
        self._batch = fitting(batch, device)
        self._slots: dict[tuple[int, int], _Slot] = {}

    @torch.inference_mode()
    def __call__(self, *columns: np.ndarray) -> np.ndarray:
        results: list[np.ndarray] = []
        running: list[_Slot] = []
        for turn, start in enumerate(range(0, len(columns[0]), self._batch)):
            if len(running) == 2:
                results.append(running.pop(0).collect())
            part = [column[start : start + self._batch] for column in columns]
            slot = self._slot(part, turn % 2)
            slot.launch(part)
            running.append(slot)
        return np.concatenate(results + [slot.collect() for slot in running])

    def _slot(self, part: list[np.ndarray], turn: int) -> "_Slot":
        """Sizes go up by factors of eight, which keeps the captured graphs few."""
        size = self._batch
        while size // 8 >= len(part[0]):
            size //= 8
        if (size, turn) not in self._slots:
            kind = _GraphSlot if self._device.type == "cuda" else _Slot
            widths = [column.shape[1] for column in part]
            pinned = self._device.type == "cuda"
            host = torch.ones(size, sum(widths), dtype=self._dtype, pin_memory=pinned)
            self._slots[size, turn] = kind(self._function, widths, host, self._device)
        return self._slots[size, turn]


class _Slot:
    """One buffer of packed columns, and the result of the function on it."""

    def __init__(
        self, function: RowFunction, widths: list[int], host: Tensor, device: torch.device
    ) -> None:
        self._function = function
        self._widths = widths
        self._rows = 0
        self._host = host
        self._packed = host.numpy()

    def launch(self, columns: list[np.ndarray]) -> None:
        self._rows = len(columns[0])
        if len(columns) == 1 and columns[0].flags.carray:  # video: torch copies on every core
            self._host[: self._rows].copy_(torch.from_numpy(columns[0]))
        else:
            np.concatenate(columns, axis=1, out=self._packed[: self._rows])
        self._run()

    def collect(self) -> np.ndarray:
        return self._result.numpy()[: self._rows].copy()

    def _run(self) -> None:
        self._result = self._apply(self._host[: self._rows])

    def _apply(self, packed: Tensor) -> Tensor:
        return self._function(*packed.split_with_sizes(self._widths, dim=1))


class _GraphSlot(_Slot):
    """Upload, compute and download as one CUDA graph, on a stream of its own."""

    def __init__(
        self, function: RowFunction, widths: list[int], host: Tensor, device: torch.device
    ) -> None:
        super().__init__(function, widths, host, device)
        self._stream = torch.cuda.Stream(device)
        self._graph = torch.cuda.CUDAGraph()
        self._done = torch.cuda.Event()
        with _CAPTURE:
            self._stream.wait_stream(torch.cuda.current_stream(device))
            with torch.cuda.stream(self._stream):  # libraries must set themselves up first
                self._result = self._apply(host.to(device)).cpu().pin_memory()
            # "thread_local" lets other threads go on using the default stream meanwhile.
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                result = self._apply(host.to(device, non_blocking=True))
                self._result.copy_(result, non_blocking=True)

    def collect(self) -> np.ndarray:
        self._done.synchronize()
        return super().collect()

    def _run(self) -> None:
        with _CAPTURE, torch.cuda.stream(self._stream):
            self._graph.replay()
            self._done.record()
