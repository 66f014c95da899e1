# Chebyshev acceleration against plain consensus across a bottleneck, in seconds on Ray actors.
#   gossip-emu sweep experiments/community/chebyshev.yaml
scenario:
  seed: 1
  network: {kind: sbm, sizes: [30, 70], p_in: 0.9, p_out: 0.01}
  links: {latency: 10ms}
  runtime: {backend: ray, actors: 2}
axes:
  protocol:
    cases:
      plain: {}
      Chebyshev: {protocol.acceleration: chebyshev}
repeats: 3
figures:
  chebyshev:
    - {y: rounds, y_range: [0, null]}
    - {y: time_s, y_range: [0, null]}
