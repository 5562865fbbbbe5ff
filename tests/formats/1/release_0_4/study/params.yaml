# Written by `nlibias profile`, and yours to edit. docs/settings.md explains every key.
format: 1
profile: quick

seeds: [1]        # for runs.train, runs.tune and runs.calibrate

# Each family runs every backbone with every method and seed. Any list may be empty.
runs:
  train:  # from the pretrained weights
    backbones:
      - bert
    methods:
      - baseline
  tune:  # from that seed's baseline
    backbones:
      - bert
    methods:
      - forgettables
  calibrate:  # the baseline with a shift by overlap, fitted on mismatched dev
    backbones: []
    budget: 0.03
  probe:  # from the pretrained weights
    backbones: []
    methods: [zero_shot]
    seeds: [1]
  augment:  # from the pretrained weights or word vectors
    backbones: []
    methods: [synthetic_cwb_500, synthetic_wob_500]
    seeds: [1]
  lstm:  # from the word vectors
    backbones: []
    methods: [baseline]
    seeds: [1]
  debias:  # from that seed's baseline
    backbones: []
    methods: [emb_basic]
    seeds: [1]
  hex:  # from that seed's baseline
    backbones: []
    methods: [hex_released, hex]
    seeds: [1]
  combine:  # from that seed's baseline
    backbones: []
    methods: []
    seeds: [1]

# Methods that are run once, each from the baseline of one backbone and seed.
single_runs: {}

# The models of runs.hex are also scored as Zhou and Bansal's code does, with each test batch's own statistics.
batch_scoring:
  shuffled: {size: 32}

# A method is its rows, its objective, and what it changes in its backbone's `training`. One that is not
# here is found by its name in pipeline/nlibias/core/catalogue.yaml.
methods:
  baseline: {objective: cross_entropy}
  long_tuning: {epochs: 4}
  forgettables: {rows: {kind: forgettables}, epochs: 2, learning_rate: 5.0e-5, batch_size: 100, warmup_steps: 0}
  poe: {objective: poe}
  minus_full_nent: {like: forgettables, rows: {kind: forgettables, without: {label: non-entailment, overlap: [1, 1]}}}
  minus_high_nent: {like: forgettables, rows: {kind: forgettables, without: {label: non-entailment, overlap: [0.8, 1]}}}
  minus_low_ent: {like: forgettables, rows: {kind: forgettables, without: {label: entailment, overlap: [0, 0.2]}}}
  minus_none_ent: {like: forgettables, rows: {kind: forgettables, without: {label: entailment, overlap: [0, 0]}}}
  minus_random:
    like: forgettables
    rows: {kind: forgettables, without_as_many_as: [minus_full_nent, minus_high_nent, minus_low_ent, minus_none_ent]}
  zero_shot: {prompt: [yes, maybe, no], rows: {kind: shots, per_label: 0}}
  few_shot_16: {like: zero_shot, rows: {kind: shots, per_label: 16}, steps: 100, learning_rate: 1.0e-4, batch_size: 8,
      warmup_steps: 0}
  few_shot_64: {like: few_shot_16, rows: {kind: shots, per_label: 64}}
  balanced_64: {like: few_shot_16, rows: {kind: shots, per_label: 64, balanced: true}}
  synthetic_cwb_500: {rows: {kind: synthetic, bias: cwb, count: 500}}
  synthetic_wob_500: {rows: {kind: synthetic, bias: wob, count: 500}}
  emb_basic: {objective: adversary, options: {sees: word, weight: 1.0}, steps: 150, learning_rate: 1.0e-3}
  hex: {objective: hex, options: {bow_weight: 10.0, heads: 3}, steps: 300, batch_size: 32}
  hex_released: {objective: hex_released, options: {bow_weight: 0.3, hidden: 128}, steps: 300, batch_size: 32} # as the authors' code has it
  swap_shared: {objective: swap_shared, options: {share: 0.3, neighbours: 3, lift: 0.4}}
  focal:
    helper: overlap_only
  self_debias:
    helper: overlap_only
  jtt:
    helper: overlap_only

transformers:  # `model` is any encoder's Hub name, or a folder
  bert:
    model: nli/bert
    training:
      epochs: 2
      learning_rate: 0.003
      batch_size: 16

encoders:  # `vectors` is a GloVe file, or the folder of a transformer
  bow:
    kind: bow
    vectors: data/pretrained/bert
    hidden: 8
    mlp: 8
    training:
      epochs: 2
      learning_rate: 0.003
      batch_size: 16

forgettables: {backbone: bow, seed: 1, clip: 1.0}  # the model whose mistakes mark the forgettable rows
weak: {backbone: bow, seed: 1, epochs: 2} # the weak model of the product of experts

helpers:  # each is trained only if a method in `runs` reads it
  overlap_only: {backbone: bow, sees: overlap, epochs: 1}

# Point a path at a file of your own, or add a test set. `sample: N` takes N rows.
datasets:
  mnli_train: {path: data/generated/mnli_train.parquet, sample: null}
  mnli_matched: {path: data/generated/mnli_matched.parquet, sample: null}
  mnli_mismatched: {path: data/generated/mnli_mismatched.parquet, sample: null}
  snli: {path: data/generated/snli.parquet, sample: null}
  hans: {path: data/generated/hans.parquet, sample: null}
splits: {train: mnli_train, dev: mnli_mismatched, test: mnli_matched}

bal: {per_side: 10, not_jaccard: 0.35, seed: 0}
stress: {rows: 10, seed: 0}    # rows of each dev set to build Stress from; null takes all
challenge: {rows: 10, seed: 0, twins: true}    # rows of the reverse challenge set; the twins are whole
evaluation:
  resamples: 100
  samples: {}  # for a backbone, how many rows of a test set it is scored on
tables: {}  # your own, for the report
explain: {samples: 5000, features: 6}

generated:  # written to data/generated/<name>.parquet
  seed: 0
  rows:
    mnli_train: 600
    mnli_matched: 200
    mnli_mismatched: 200
    snli: 200
    hans: 200

downloads: {} # written to data/raw/<name>
pins:  # a model that is not listed is fetched at its latest revision
  - model: cross-encoder/nli-MiniLM2-L6-H768
    revision: b95119ce93d3e065de6214e38cd4a97b0f2f2c6d
    sha256: ec9c5b6a08b60d7a01b465c7ed44b496244dfd1bed3274c95875a74cea89ab35
  - model: google-bert/bert-base-uncased
    revision: 86b5e0934494bd15c9632b12f734a8a67f723594
    sha256: 68d45e234eb4a928074dfd868cead0219ab85354cc53d20e772753c6bb9169d3
  - model: FacebookAI/roberta-base
    revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
    sha256: 5bde1d28afb363d0103324efeb5afc8b2b397fe5e04beabb9b1ef355255ade81
  - model: google/bert_uncased_L-2_H-128_A-2
    revision: 30b0a37ccaaa32f332884b96992754e246e48c5f
    sha256: 7fb69ad9f6866d8983183c930e33828f326470bf6ad8bbb2ad4ed957a92e9414
