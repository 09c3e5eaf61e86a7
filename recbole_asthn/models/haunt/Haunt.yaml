hidden_size: 64
dropout_prob: 0.3
shortlist_size: 48
sample_size: 24
novelty: 0.8
recency_power: 0.5
window_size: 16
context_size: 4
max_history: 2048

use_memory: true
use_exploration: true
use_context: true
use_categories: true

epochs: 6
stopping_step: 2
train_batch_size: 512
learner: adamw
learning_rate: 0.003
weight_decay: 0.2
min_steps_per_epoch: 64
weight_average: 0.995
clip_grad_norm: {max_norm: 5.0, norm_type: 2.0}

allowed:
  hidden_size: "[2,1024]"
  shortlist_size: "[1,1024]"
  sample_size: "[1,1024]"
