# What `small` changes in `paper`. Mappings are merged, and `delete` removes a key.
profile: small
seeds: [1]
runs:
  train:
    backbones: [bert]
    methods: [baseline, long_tuning, poe, swap_shared, focal, self_debias, jtt, few_shot_64, balanced_64]
  tune:
    backbones: [bert]
    methods: [forgettables, minus_full_nent, minus_high_nent, minus_low_ent, minus_none_ent, minus_random, confidence]
  calibrate: {backbones: [bert]}
  probe: {backbones: [bert]}
  augment: {methods: [synthetic_cwb_500, synthetic_wob_500]}
  lstm: {backbones: [bilstm], seeds: [1]}
  debias: {methods: [emb_basic], seeds: [1]}
  hex: {backbones: [bilstm], methods: [hex_released, hex], seeds: [1]}
  combine: {methods: []}
methods:
  long_tuning: {epochs: 6}
  forgettables: {epochs: 2, learning_rate: 5.0e-5, warmup_steps: 0}
  few_shot_16: {steps: 300, learning_rate: 1.0e-4, warmup_steps: 0}
  emb_basic: {steps: 600, learning_rate: 1.0e-3}
  sgl_sent: {options: {divide_by: delete}}
  hex:  # its weight was tuned on mismatched dev, with a linear classifier and attention alone
    steps: 1800
    batch_size: 32
    options: {bow_weight: 10.0, hidden: delete, block: delete, word_dropout: delete}
  hex_released: {steps: 1800, batch_size: 32, options: {hidden: 128}}
  last_layer: {learning_rate: 2.5e-4, warmup_steps: 0}  # chosen on mismatched dev
  swap_shared: {options: {lift: 0.4}}  # chosen on mismatched dev
transformers:
  bert:
    model: google/bert_uncased_L-2_H-128_A-2
    training: {learning_rate: 2.0e-4, warmup_steps: 200}
  roberta: delete
encoders:
  bilstm: &bilstm
    vectors: data/pretrained/tiny
    hidden: 32
    mlp: 128
    dropout: 0.1
    pair_dropout: delete
    training: {steps: 1800, learning_rate: 3.0e-3, batch_size: 64, decay: linear, select_every: 600}
  bilstm2: *bilstm
  bow: {vectors: data/pretrained/tiny}
# One epoch: in five it learns the training rows by heart, and leaves the main model no loss.
weak: {backbone: bow, epochs: 1}
helpers:
  shallow: {warmup_steps: 30}
  early: {epochs: 1}
datasets:
  mnli_train: {sample: 60000}
  snli: {sample: 80000}
stress: {rows: 2000}
batch_scoring: {sorted: delete}
downloads: {glove: delete}
