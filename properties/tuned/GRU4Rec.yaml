# The best of 6 trials of tuning/GRU4Rec.yaml on Phoenix's validation targets, with 20 s of training each.
model: GRU4Rec
stopping_step: 2
train_batch_size: 512
learning_rate: 0.006
MAX_ITEM_LIST_LENGTH: 20
embedding_size: 128
dropout_prob: 0.5
