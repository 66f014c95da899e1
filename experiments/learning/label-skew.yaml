# A companion to Figure 5, with all positives in the smaller community. With one round of gossip a
# step, strong communities ruin the model. The default mixing keeps it, and pays in rounds.
#   gossip-emu sweep experiments/learning/label-skew.yaml
scenario:
  seed: 1
  network: {kind: sbm, sizes: [30, 70], p_in: 0.9}
  protocol: {kind: gadget}
  data: {name: digits, positive: 8, partition: community}
  runtime: {backend: sim}
axes:
  network.p_out: [0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.9]
  gossip:
    cases:
      default mixing: {}
      one round a step: {protocol.mixing: 1}
repeats: 5
figures:
  label-skew:
    - title: Accuracy under label skew
      x: network.delta
      x_label: prevalence Δ = pᵢₙ − pₒᵤₜ
      x_scale: linear
      y: [measured.balanced_accuracy, baselines.centralized.balanced_accuracy]
      series: gossip
      y_label: balanced accuracy
    - title: What it costs
      x: network.delta
      x_label: prevalence Δ = pᵢₙ − pₒᵤₜ
      x_scale: linear
      y: rounds
      series: gossip
      y_scale: log
