"""Distributed training under torchrun. Without torchrun, the world size is 1."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed

from linepatrol.utils.concurrency import get_torchrun_rank
from linepatrol.utils.errors import RefusedError

_PROCESS_GROUP_TIMEOUT = timedelta(hours=2)  # Other ranks wait while rank 0 evaluates or exports.


@dataclass(frozen=True)
class DistributedContext:
    rank: int = 0
    world_size: int = 1
    local_world_size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Whether this is rank 0, the only process that writes to the run directory."""
        return self.rank == 0

    def broadcast_value[ValueT](self, value: ValueT) -> ValueT:
        """Return rank 0's `value`. Every rank must call this method."""
        values = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(values, src=0)
        return values[0]


@contextmanager
def join_process_group(device: torch.device) -> Iterator[DistributedContext]:
    if get_torchrun_rank() is None:
        yield DistributedContext()
        return
    local_world_size = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    if device.type == "cuda":
        if local_world_size > (gpu_count := torch.cuda.device_count()):
            raise RefusedError(
                f"torchrun started {local_world_size} processes for {gpu_count} GPUs. "
                f"Pass --nproc-per-node {gpu_count}."
            )
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    has_nccl = device.type == "cuda" and distributed.is_nccl_available()
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=_PROCESS_GROUP_TIMEOUT
    )
    try:
        yield DistributedContext(
            distributed.get_rank(), distributed.get_world_size(), local_world_size
        )
    finally:
        distributed.destroy_process_group()
