# Phones in a zone train on what they observe and swap models in passing. What stays afloat?
#   gossip-emu run FILE         measured beside predicted
#   gossip-emu advise FILE      the most models, and the highest observation rate, that it sustains
seed: 1

network:
  kind: mobility
  model: random-direction   # or random-waypoint
  nodes: 200
  side: 200m
  speed: 0.5m/s
  range: 5m
# Or recorded movement, or a trace of who met whom and when.
# network: {kind: movement, path: crowd.movements, range: 5m}
# network: {kind: trace, path: contacts.csv}

links: {bandwidth: 10Mbps}  # both directions of a contact share it

protocol:
  kind: floating-gossip
  models: 1
  model_size: 10kbit
  observation_rate: 0.1/s   # for each model, in the whole zone
  lifetime: 300s            # of an observation
  train_time: 5s
  merge_time: 2.5s
  warmup: 10min
  duration: 50min           # measured, after the warm-up

runtime:
  backend: ray              # real processes; sim is one process in virtual time
