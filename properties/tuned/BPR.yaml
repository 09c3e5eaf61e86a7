# The best of 6 trials of tuning/BPR.yaml on Phoenix's validation targets, with 20 s of training each.
model: BPR
embedding_size: 128
learning_rate: 0.001
weight_decay: 0.0
