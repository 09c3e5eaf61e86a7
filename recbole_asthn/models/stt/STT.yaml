embedding_size: 50
hidden_size: 50
dropout_prob: 0.3
window_size: 50
context_size: 99
T0: 100000.0
S0: 0.02
time_bins: 100
distance_bins: 50
loss: balanced
r: 64
nearby_negatives: 0
own_weight: 1.0
recency_power: 0.5

use_tdf: true
use_sdf: true
use_tie: true
use_sie: true
use_am: true
use_stm: true

epochs: 30
stopping_step: 2
train_batch_size: 1024
learning_rate: 0.003
min_steps_per_epoch: 64
weight_average: 0.99
clip_grad_norm: {max_norm: 5.0, norm_type: 2.0}

allowed:
  loss: [balanced, softmax]
  T0: "(0,inf)"
  S0: "(0,inf)"
  time_bins: "[1,4096]"
  distance_bins: "[1,4096]"
  nearby_negatives: "[0,8192]"
  r: "[1,8192]"
