embedding_size: 64
alpha: 0.7
geography_exponent: 0.25
threshold_hours: 6.0
negatives: 256
window_size: 1
context_size: 0

epochs: 20
stopping_step: 2
train_batch_size: 1024
learning_rate: 0.01
weight_average: 0.99
weight_decay: 0.0000002

allowed:
  alpha: "[0,1]"
  geography_exponent: "[0,4]"
