# Floating Gossip with a real model: phones that pass through the zone learn to read digits, though
# each sees only a few images and stays for five minutes. timeline.csv has the accuracy over time.
seed: 1
network: {kind: mobility}
protocol: {kind: floating-gossip, observation_rate: 0.5/s}
data: {name: digits}
model: {name: MLPClassifier, parameters: {hidden_layer_sizes: [32]}, local_steps: 3}
