embedding_size: 50
max_interval_days: 30.0
max_distance_km: 5.0
negatives: 128
dropout_prob: 0.3
window_size: 32
context_size: 99

epochs: 20
stopping_step: 2
train_batch_size: 512
eval_batch_size: 256
learning_rate: 0.005
weight_average: 0.99

allowed:
  max_interval_days: "(0,inf)"
  max_distance_km: "(0,inf)"
  negatives: "[1,8192]"
