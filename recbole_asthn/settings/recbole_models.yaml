# Further defaults for RecBole's own models.
MAX_ITEM_LIST_LENGTH: 50
train_neg_sample_args: {distribution: uniform, sample_num: 1, alpha: 1.0, dynamic: false, candidate_num: 0}
transform: ~
require_pow: false
