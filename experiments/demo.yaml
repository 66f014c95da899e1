# A dozen sensors in two communities, each its own Ray actor, agree on 124 values.
seed: 1
network: {kind: sbm, sizes: [5, 7], p_in: 0.9, p_out: 0.1}
links:
  latency: 10ms
  bandwidth: 10Mbps
  between: {latency: 40ms}
protocol: {kind: consensus, dimension: 124, epsilon: 1e-10}
runtime: {backend: ray, actors: per-node}
