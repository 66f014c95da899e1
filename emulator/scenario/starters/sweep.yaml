# How do the rounds to consensus depend on the links between two communities?
#   gossip-emu sweep FILE       one table, and a figure of measured against predicted
scenario:                   # or the path of a scenario file
  network: {kind: sbm, sizes: [30, 70], p_in: 0.9}
  runtime: {backend: sim}

axes:                       # any keys of the scenario; each combination is a point
  network.p_out: {from: 0.01, to: 0.9, points: 7, scale: log}
  protocol.acceleration: [null, chebyshev]

repeats: 5                  # seeds for each point, which give its confidence interval
