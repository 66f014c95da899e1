# Fifty moving nodes agree on the mean of their values, by averaging with whoever they meet.
seed: 1
network: {kind: mobility, nodes: 50}
links: {preset: bluetooth-le}
protocol: {kind: pairwise, epsilon: 1e-6}
