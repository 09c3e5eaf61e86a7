# From the paper
embedding_size: 64
dropout_prob: 0.3
gru_dropout_prob: 0.2
temperature: 0.5
learning_rate: 0.002

# Its ablations: out1 and out2
use_time_geo: true
use_hour_geo: true

# Left open by the paper; see docs/asthn.md
k: 5
n_layers: 2
hidden_size: 64
initializer_range: 1.0
hour_weight_scale: 24.0
log_intervals: true
skip_connections: false
window_size: 24
context_size: 8
windows_per_graph: 6
max_history: 1024
epochs: 30
stopping_step: 6
train_batch_size: 1024
min_steps_per_epoch: 64
weight_average: 0.99
clip_grad_norm: {max_norm: 5.0, norm_type: 2.0}

allowed:
  temperature: "(0,inf)"
  initializer_range: "(0,inf)"
  k: "[1,1024]"
  n_layers: "[1,16]"
