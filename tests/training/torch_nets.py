"""A user's PyTorch modules and data."""

import torch
from sklearn.datasets import load_digits
from torch import nn


def mlp(hidden=7):
    return nn.Sequential(nn.Flatten(), nn.Linear(64, hidden), nn.Tanh(), nn.Linear(hidden, 10))


class Regularized(nn.Module):
    def __init__(self, dropout=0.2):
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4)
        self.dropout, self.head = nn.Dropout(dropout), nn.Linear(144, 10)

    def forward(self, images):
        features = self.norm(self.convolution(images)).relu()
        return self.head(self.dropout(features.view(len(images), -1)))


def unaligned():
    """Its later tensors begin at odd places among the weights."""
    layers = nn.Conv2d(1, 7, 3), nn.Conv2d(7, 64, 1), nn.BatchNorm2d(64), nn.Conv2d(64, 64, 3)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(1024, 10))


class Counting(nn.Linear):
    """Replaces a buffer in each training step, and has a frozen parameter."""

    def __init__(self):
        super().__init__(64, 10)
        self.bias.requires_grad_(False)
        self.register_buffer("seen", torch.zeros(1))

    def forward(self, images):
        self.seen = self.seen + self.training
        return super().forward(images.flatten(1))


def logistic():
    return nn.Linear(30, 1)


def narrow():
    return nn.Sequential(nn.Flatten(), nn.Linear(64, 3))


def vast():
    return nn.Linear(40_000, 100_000)


def nothing():
    return None


def digits():
    bundle = load_digits()
    images = torch.tensor(bundle.images / 8 - 1, dtype=torch.float32).unsqueeze(1)
    whole = torch.utils.data.TensorDataset(images, torch.tensor(bundle.target))
    return [torch.utils.data.Subset(whole, rows) for rows in (range(1500), range(1500, 1797))]


def loaders():
    return [torch.utils.data.DataLoader(each, batch_size=32) for each in digits()]


def recurring():
    layer = nn.Linear(64, 64)
    return nn.Sequential(nn.Flatten(), layer, nn.ReLU(), layer, nn.ReLU(), nn.Linear(64, 10))


def chances():
    return nn.Sequential(mlp(), nn.Softmax(1))


def normalized():
    """Without buffers, but a row's scores depend on the rest of its batch."""
    return nn.Sequential(
        nn.Flatten(), nn.Linear(64, 10), nn.BatchNorm1d(10, track_running_stats=False)
    )


class Scaled(nn.Linear):
    """Divides by the mean of its batch, which leaves a row of zeros as it is."""

    def __init__(self):
        super().__init__(64, 10)

    def forward(self, images):
        return super().forward(images.flatten(1) / (images.abs().mean() + 1))


class Checking(Scaled):
    """Looks at its values when it classifies, which a batched call cannot."""

    def forward(self, images):
        scores = nn.Linear.forward(self, images.flatten(1))
        assert self.training or scores.isfinite().all()
        return scores
