"""Trains a DLRM click model on made-up data, with its forward and backward passes compiled.

python examples/train_dlrm.py [--steps 200] [--streams LoadBalance:2]
"""

import argparse
from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import nn

DENSE_FEATURES = 13


def perceptron(*sizes: int) -> nn.Sequential:
    layers = [nn.Linear(*pair) for pair in pairwise(sizes)]
    for layer in layers:
        nn.init.xavier_normal_(layer.weight)
    return nn.Sequential(*(x for layer in layers for x in (layer, nn.ReLU())))


class Dlrm(nn.Module):
    """Embeds each category, and scores the dot products of all pairs of features."""

    def __init__(self, tables: int = 26, rows: int = 1000, width: int = 16, hidden: int = 256):
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(rows, width) for _ in range(tables))
        for table in self.tables:
            nn.init.normal_(table.weight, std=0.1)
        self.bottom = perceptron(DENSE_FEATURES, 2 * hidden, hidden, width)
        self.register_buffer("pairs", torch.tril_indices(tables + 1, tables + 1, -1))
        self.top = perceptron(width + self.pairs.shape[1], 2 * hidden, hidden, 1)[:-1]

    def forward(self, dense, sparse, clicks):
        """The loss."""
        bottom = self.bottom(dense)
        looked_up = [table(sparse[:, i]) for i, table in enumerate(self.tables)]
        features = torch.stack([bottom, *looked_up], dim=1)
        dots = torch.bmm(features, features.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
        logits = self.top(torch.cat([bottom, dots], dim=1)).squeeze(1)
        return nn.functional.binary_cross_entropy_with_logits(logits, clicks)


def batches(model: Dlrm, size: int) -> Iterator[tuple[torch.Tensor, ...]]:
    """A click depends on one dense feature and on one category."""
    generator = torch.Generator().manual_seed(0)
    while True:
        dense = torch.randn(size, DENSE_FEATURES, generator=generator)
        shape = size, len(model.tables)
        sparse = torch.randint(model.tables[0].num_embeddings, shape, generator=generator)
        yield dense, sparse, (dense[:, 0] + sparse[:, 0] % 2 > 0.5).float()


def step(model, optimizer: torch.optim.Optimizer, batch: tuple[torch.Tensor, ...]) -> float:
    optimizer.zero_grad()
    loss = model(*batch)
    loss.backward()
    optimizer.step()
    return loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--streams", help="a multi_stream_parallel_mode, such as LoadBalance:2")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    model = Dlrm()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    options = {"multi_stream_parallel_mode": arguments.streams}
    compiled = torch.compile(model, backend="graphsink", options=options)
    for number, batch in zip(range(1, arguments.steps + 1), batches(model, arguments.batch)):  # noqa: B905
        loss = step(compiled, optimizer, batch)
        if number % 20 == 0 or number == 1:
            print(f"step {number:4}  loss {loss:.4f}")


if __name__ == "__main__":
    main()
