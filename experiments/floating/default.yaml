# Floating Gossip at the defaults of Rizzo et al. (2023): 200 phones stroll through a zone, train
# on what they observe, and swap model instances when they pass within 5 m. One hour is emulated.
seed: 1
network:
  kind: mobility
  model: random-direction
  nodes: 200
  side: 200m
  speed: 0.5m/s
  range: 5m
links:
  bandwidth: 10Mbps
protocol:
  kind: floating-gossip
  zone_radius: 100m
  models: 1
  model_size: 10kb
  observation_rate: 0.1/s
  lifetime: 300s
  train_time: 5s
  merge_time: 2.5s
  warmup: 600s
  duration: 3000s
