# Figure 2 of "On the Limit Performance of Floating Gossip": how many seconds' worth of observations
# a node holds, against their rate. One model is the best number throughout. The capacity falls when
# the processor overflows, or as 1 / rate once instances are full.
#   gossip-emu sweep experiments/floating/figure2.yaml
scenario:
  seed: 1
  network: {kind: mobility}
  protocol: {kind: floating-gossip, model_size: 100kb, duration: 1800s}
  runtime: {backend: sim}
axes:
  protocol.observation_rate: [0.1/s, 1/s, 10/s, 20/s, 40/s, 100/s]
  setting:
    cases:
      100 kb, 1 bit an observation: {}
      100 kb, 100 bits: {protocol.bits_per_observation: 100}
      1 Mb, 100 bits: {protocol.bits_per_observation: 100, protocol.model_size: 1Mb}
      100 kb, 1 bit, tenfold computing: {protocol.train_time: 0.5s, protocol.merge_time: 0.25s}
figures:
  figure2:
    - title: As published
      y: [published_mean_field.capacity_s, measured.capacity_s]
      x_label: observations a second
      y_label: learning capacity (s)
      y_scale: linear
      y_range: [0, 320]
    - title: Trace predictor
      y: [predicted.capacity_s, measured.capacity_s]
      x_label: observations a second
      y_label: learning capacity (s)
      y_scale: linear
      y_range: [0, 70]
