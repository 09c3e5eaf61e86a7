# Best of 6 trials on validation: ndcg@10 0.3598.
model: FPMC
dataset: foursquare_pho
seed: 1
max_seconds: 20.0
embedding_size: 128
learning_rate: 0.001
weight_decay: 0.0
