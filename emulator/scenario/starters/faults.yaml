# Do the nodes still agree when some crash and the network splits, and on what?
#   gossip-emu run FILE
seed: 1

network: {kind: sbm, sizes: [15, 25], p_in: 0.6, p_out: 0.1}
links: {latency: 20ms, loss: 10%}

protocol:
  kind: push-sum
  running_sums: true        # later messages make up for lost ones
  epsilon: 1e-8

faults:                     # times are emulated seconds, or counts like `20 rounds`
  - {kind: crash, fraction: 5%, at: 100ms}
  - {kind: split, at: 0.5s, until: 2s}       # between the communities
  - {kind: churn, away: 10%, session: 300ms}
# - {kind: leave, nodes: [3], at: 1s, until: 2s}
# - {kind: link, edges: [[0, 1]], at: 1s}
# - {kind: speed, edges: between, latency: 200ms, at: 1s}

runtime:
  backend: ray              # real processes in real time; sim is one process in virtual time
