"""A user's module: a protocol, and a model that needs only NumPy."""

import numpy as np

from emulator.protocols.consensus import Consensus


class Halfway(Consensus):
    def __init__(self, nodes):
        super().__init__(nodes, "metropolis", lazy=True)


class Softmax:
    def __init__(self, width, classes, seed):
        self.weights = np.zeros((width, classes))

    def get_weights(self):
        return self.weights.ravel()

    def set_weights(self, weights):
        self.weights = weights.reshape(self.weights.shape)

    def train(self, features, labels):
        scores = features @ self.weights
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        chances[np.arange(len(labels)), labels] -= 1
        self.weights = self.weights - 0.1 * features.T @ chances / len(labels)

    def predict(self, features):
        return (features @ self.weights).argmax(axis=1)
