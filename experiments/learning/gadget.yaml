# 100 nodes in two communities learn to tell 8 from the other digits, and then settle on one SVM.
# For a table of your own: --set data="{path: $PWD/mine.csv, label: COLUMN}"
seed: 1
network: {kind: sbm, sizes: [30, 70], p_in: 0.9, p_out: 0.02}
links: {latency: 5ms}
protocol: {kind: gadget, regularization: 0.01, steps: 2000}
data: {name: digits, positive: 8}
