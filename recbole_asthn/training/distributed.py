"""Several processes under torchrun: gloo on CPUs, NCCL on GPUs. With one process, all of this is a no-op."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

from recbole_asthn.processes import world_size


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if world_size() == 1 or dist.is_initialized():
        yield
        return
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def gather[T](value: T) -> list[T]:
    """The value of each process, by rank."""
    if not dist.is_initialized():
        return [value]
    values: list[T] = [value] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values


def share[T](items: list[T]) -> list[T]:
    """This process's part. The first items repeat until all parts are equal, as gradient steps need."""
    if not dist.is_initialized():
        return items
    size = dist.get_world_size()
    count = len(items) + -len(items) % size
    return [items[index % len(items)] for index in range(dist.get_rank(), count, size)]


class Loss(nn.Module):
    """DistributedDataParallel hooks into `forward`, and RecBole's models compute their loss elsewhere."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Any) -> torch.Tensor:
        loss = self.model.calculate_loss(batch)
        return torch.stack([part.sum() for part in loss]).sum() if isinstance(loss, tuple) else loss


def synchronised_loss(model: nn.Module) -> nn.Module:
    """A batch's loss, whose gradients are averaged over all processes."""
    if not dist.is_initialized():
        return Loss(model)
    return nn.parallel.DistributedDataParallel(Loss(model), find_unused_parameters=True)
