# Figure 4 of "Impact of Community Structure on Consensus Machine Learning":
# rounds to consensus against the prevalence of communities, in a dense network. The floor is
# lower than in Figure 3, and communities matter over a wider range.
#   gossip-emu sweep experiments/community/figure4.yaml
scenario:
  seed: 1
  network: {kind: sbm, sizes: [700, 300], p_in: 0.9}
  protocol: {kind: consensus, epsilon: 1e-10}
  runtime: {backend: sim}
axes:
  network.p_out:
    [0.001, 0.003, 0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.88, 0.9]
repeats: 3
figures:
  figure4:
    - {kind: prevalence, title: Rounds against prevalence}
    - {kind: eigenvalues, title: Eigenvalues}
    - {kind: gap, title: Rounds against λ₂}
