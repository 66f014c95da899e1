# Figure 3 of "Impact of Community Structure on Consensus Machine Learning":
# rounds to consensus against the prevalence of communities, in a sparse network. They are flat
# below the critical prevalence, and diverge as p_out vanishes.
#   gossip-emu sweep experiments/community/figure3.yaml
scenario:
  seed: 1
  network: {kind: sbm, sizes: [700, 300], p_in: 0.1}
  protocol: {kind: consensus, epsilon: 1e-10}
  runtime: {backend: sim}
axes:
  network.p_out:
    [0.001, 0.0015, 0.0025, 0.004, 0.007, 0.012, 0.02, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08, 0.09, 0.1]
repeats: 5
figures:
  figure3:
    - {kind: prevalence, title: Rounds against prevalence}
    - {kind: eigenvalues, title: Eigenvalues}
    - {kind: gap, title: Rounds against λ₂}
