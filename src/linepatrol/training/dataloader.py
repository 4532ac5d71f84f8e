"""The data loader, which prefetches training batches in threads or worker processes."""

from collections.abc import Generator, Iterable
from typing import NamedTuple

import torch
from torch.utils.data import DataLoader, Dataset

from linepatrol.data.merged_dataset import DatasetSplits
from linepatrol.training.batch_builder import BatchBuilder, TrainingSample
from linepatrol.training.distributed import DistributedContext
from linepatrol.training.recipe import Recipe
from linepatrol.utils.concurrency import get_core_count, map_in_order
from linepatrol.utils.errors import PhotoError

_MAX_WORKER_COUNT = 8


class BatchRequest(NamedTuple):
    step: int
    batch_size: int
    is_final_phase: bool


def compute_worker_count(device: torch.device, distributed_context: DistributedContext) -> int:
    """Return the number of loader processes, or 0 to use threads.

    Threads keep up with CPU training, but would starve the thread that drives a GPU of the GIL.
    """
    spare_cores = get_core_count() // distributed_context.local_world_size - 1
    return min(max(spare_cores, 1), _MAX_WORKER_COUNT) if device.type == "cuda" else 0


def load_batches(
    splits: DatasetSplits, recipe: Recipe, requests: Iterable[BatchRequest], worker_count: int
) -> Generator[list[TrainingSample]]:
    """Yield one batch per request, in order. The batches do not depend on `worker_count`."""
    batch_builder = BatchBuilder(splits, recipe, worker_count=max(worker_count, 1))
    if not worker_count:
        yield from map_in_order(lambda request: batch_builder.build_batch(*request), requests)
        return
    for batch in DataLoader(
        _BatchDataset(batch_builder),
        batch_size=None,
        sampler=requests,
        num_workers=worker_count,
        pin_memory=torch.cuda.is_available(),  # Lets copies to the GPU overlap its computation.
    ):
        if isinstance(batch, PhotoError):
            raise batch
        yield batch


class _BatchDataset(Dataset[list[TrainingSample] | PhotoError]):
    def __init__(self, batch_builder: BatchBuilder) -> None:
        self._batch_builder = batch_builder

    def __getitem__(self, request: BatchRequest) -> list[TrainingSample] | PhotoError:
        try:
            return self._batch_builder.build_batch(*request)
        except PhotoError as error:  # DataLoader would turn a raised error into a traceback string.
            return error
