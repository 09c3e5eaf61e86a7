"""From targets to the tensors that a model reads: windows for our models, prefixes for RecBole's."""
