# Figure 1 of "Impact of Community Structure on Consensus Machine Learning": a network with
# communities, and its adjacency matrix. The block sizes are those of the paper's Figure 5.
#   gossip-emu sweep experiments/community/figure1.yaml
scenario:
  seed: 1
  network: {kind: sbm, sizes: [30, 70], p_in: 0.9, p_out: 0.01}
  runtime: {backend: sim}
figures:
  figure1:
    - {kind: network, title: Network}
    - {kind: adjacency, title: Adjacency matrix}
