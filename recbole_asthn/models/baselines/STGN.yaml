embedding_size: 64
hidden_size: 96
coupled_gates: false
dropout_prob: 0.3
window_size: 32
context_size: 16

epochs: 20
stopping_step: 2
train_batch_size: 512
learning_rate: 0.01
weight_average: 0.99
