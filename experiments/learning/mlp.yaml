# 30 nodes with 48 images each train one neural network on all ten digits by averaging its weights.
seed: 1
network: {kind: sbm, sizes: [10, 20], p_in: 0.6, p_out: 0.1}
protocol: {kind: model-averaging}
data: {name: digits}
model: {name: MLPClassifier, parameters: {hidden_layer_sizes: [64]}}
