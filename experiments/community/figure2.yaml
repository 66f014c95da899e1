# Figure 2 of "Impact of Community Structure on Consensus Machine Learning": all 7,000 eigenvalues
# of a graph with four communities, beside the bulk and the isolated ones that theory predicts.
#   gossip-emu sweep experiments/community/figure2.yaml
scenario:
  seed: 1
  network: {kind: sbm, sizes: [500, 1000, 2000, 3500], p_in: 0.1, p_out: 0.02}
  runtime: {backend: sim}
figures:
  figure2: {kind: spectrum}
