# How long do the nodes of a network take to agree on an average?
#   gossip-emu predict FILE     what theory expects
#   gossip-emu run FILE         measured beside predicted
#   gossip-emu advise FILE      what would make it faster
seed: 1

network:
  kind: sbm                 # random communities of these sizes
  sizes: [30, 70]
  p_in: 0.9                 # the chance of an edge inside a community
  p_out: 0.05               # and between two
# Or a network of your own: an edge list, GML, GraphML or Matrix Market.
# network: {kind: file, path: edges.csv}

links:                      # leave this out, and the nodes run flat out
  latency: 10ms             # one way
  bandwidth: 10Mbps
  between: {latency: 40ms}  # links that join two communities
# Or a kind of real link: ethernet, wifi, bluetooth, 802.15.4, lora or 5g.
# links: {preset: bluetooth}

protocol:
  kind: consensus           # or push-sum
  weights: neighbour        # leads to the degree-weighted mean; metropolis leads to the true one
  dimension: 124            # values that each node holds
  epsilon: 1e-10            # the share of the first error that may remain

runtime:
  backend: ray              # real processes in real time; sim is one process in virtual time
  speed: 1                  # emulated seconds in a real second, at most
