# Figure 1 of "On the Limit Performance of Floating Gossip": availability and stored information
# against the size of a model. Both collapse once a transfer outlasts most contacts. The paper
# leaves the observation rate open; it is 0.1/s here.
#   gossip-emu sweep experiments/floating/figure1.yaml
scenario:
  seed: 1
  network: {kind: mobility}
  protocol: {kind: floating-gossip}
  runtime: {backend: sim}
axes:
  protocol.model_size: [10kb, 1Mb, 3Mb, 10Mb, 30Mb, 100Mb]
  setting:
    cases:
      defaults: {}
      16 times as fast:
        network.speed: 8m/s
        protocol.train_time: 0.3125s
        protocol.merge_time: 0.1563s
        protocol.warmup: 300s
        protocol.duration: 900s
      three models: {protocol.models: 3}
figures:
  figure1:
    - {title: Availability, y: availability, x_label: model size (bits), y_scale: linear, y_range: [0, 1]}
    - {title: Stored information, y: stored, x_label: model size (bits), y_label: observations a node, y_scale: log, y_range: [0.003, 100]}
