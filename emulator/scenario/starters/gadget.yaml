# Nodes with private rows learn one linear SVM. How good is it, and how long does it take?
#   gossip-emu inspect FILE     the data as it was read
#   gossip-emu run FILE         measured beside predicted and beside the baselines
seed: 1

network: {kind: sbm, sizes: [20, 30], p_in: 0.5, p_out: 0.05}
links: {latency: 2ms}

data:
  name: breast_cancer       # comes with scikit-learn
  test: 0.2                 # the share of rows held out
  partition: shuffled       # or dirichlet, or community: each node sees other classes
# Or a table of your own. Without `positive`, every label is a class.
# data: {path: rows.csv, label: quality, positive: ">= 6"}

protocol:
  kind: gadget
  regularization: 0.01
  steps: 2000               # then the nodes stop learning, and settle on one model

runtime:
  backend: ray              # real processes in real time; sim is one process in virtual time
