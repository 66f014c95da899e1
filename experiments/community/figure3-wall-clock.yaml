# Figure 3 in seconds, on Ray actors that talk gRPC: the same 1,000 nodes, with links between the
# communities that are as fast as those inside, or five times slower.
#   gossip-emu sweep experiments/community/figure3-wall-clock.yaml
scenario:
  seed: 1
  network: {kind: sbm, sizes: [700, 300], p_in: 0.1}
  links: {latency: 10ms, bandwidth: 10Mbps}
  protocol: {kind: consensus, epsilon: 1e-10}
  runtime: {backend: ray, actors: 2}
axes:
  network.p_out: [0.001, 0.003, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1]
  links between:
    cases:
      10 ms between communities: {}
      50 ms between communities: {links.between.latency: 50ms}
repeats: 3
figures:
  figure3-wall-clock:
    x: ensemble.delta
    y: time_s
    marks: ensemble.critical_delta
    x_label: prevalence Δ = pᵢₙ − pₒᵤₜ
    y_label: time to consensus (s)
    y_scale: log
