embedding_size: 50
hidden_size: 50
dropout_prob: 0.2
window_size: 50
context_size: 99
T0: 100000.0
S0: 2.0
time_bins: 100
distance_bins: 50
loss: balanced
negatives: nearby
r: 64
recency_power: 0.5

use_tdf: true
use_sdf: true
use_tie: true
use_sie: true
use_am: true
use_stm: true

epochs: 30
stopping_step: 3
train_batch_size: 1024
learning_rate: 0.003
weight_average: 0.99
clip_grad_norm: {max_norm: 5.0, norm_type: 2.0}

allowed:
  loss: [balanced, softmax]
  negatives: [nearby, uniform]
  T0: "(0,inf)"
  S0: "(0,inf)"
  time_bins: "[1,4096]"
  distance_bins: "[1,4096]"
  r: "[1,8192]"
