embedding_size: 64
time_embedding_size: 10
user_embedding_size: 32
hidden_size: 64
dropout_prob: 0.55
trajectory_gap_hours: 72.0
max_trajectory: 10
window_size: 32
context_size: 64

epochs: 20
stopping_step: 2
train_batch_size: 512
learning_rate: 0.015
weight_average: 0.99
