format: 1
seed: 1
network:
  kind: sbm
  sizes: [5, 7]
  p_in: 0.9
  p_out: 0.1
links:
  latency: 10ms
  bandwidth: 10Mbps
  between: {latency: 40ms}
  attributes: {}
protocol: {initial: uniform, dimension: 2, epsilon: 0.001, theory: corrected, kind: consensus, weights: neighbour}
faults: []
runtime: {backend: ray, device_data: false, actors: 2, speed: 1}
