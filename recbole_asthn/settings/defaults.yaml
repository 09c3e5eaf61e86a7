# Defaults for every model; a model's own file comes on top. docs/settings.md explains each key.
model: ""
dataset: ""
data_path: dataset/
output_dir: ""
checkpoint_dir: saved
protocol: last
use_query_time: false
seed: 2020
reproducibility: true
use_gpu: true
gpu_id: "0"
show_progress: true
state: INFO

USER_ID_FIELD: user_id
ITEM_ID_FIELD: venue_id
TIME_FIELD: timestamp
user_inter_num_interval: "[0,inf)"
item_inter_num_interval: "[0,inf)"
load_col: ~

epochs: 300
max_seconds: 0.0
stopping_step: 10
eval_step: 1
train_batch_size: 2048
min_steps_per_epoch: 0
learner: adam
learning_rate: 0.001
weight_decay: 0.0
weight_average: 0.0
clip_grad_norm: ~

metrics: [Recall, NDCG, FullMRR, MeanDist, MeanDensity]
topk: [1, 5, 10, 20]
valid_metric: NDCG@10
eval_batch_size: 4096
metric_decimal_place: 12

# A list of choices, or an interval. A key that is not here follows the rules in checks.py.
allowed:
  protocol: [last, time, trajectory]
  state: [DEBUG, INFO, WARNING, ERROR, CRITICAL]
  learner: [adam, adamw, sgd, adagrad, rmsprop]
  loss_type: [CE, BPR, BCE, MSE]
  metrics: [Recall, NDCG, MRR, FullMRR, Hit, Precision, MAP, MeanDist, MeanDensity, ItemCoverage, GiniIndex, ShannonEntropy]
  seed: "[0,4294967295]"
  min_steps_per_epoch: "[0,inf)"
  stopping_step: "[0,inf)"
  learning_rate: "(0,10]"
  weight_average: "[0,1)"
  topk: "[1,1000]"
  embedding_size: "[1,4096]"
  hidden_size: "[1,4096]"
  recency_power: "[0,4]"
  window_size: "[1,1024]"
  context_size: "[0,1024]"
  max_history: "[1,8192]"
  MAX_ITEM_LIST_LENGTH: "[1,4096]"
