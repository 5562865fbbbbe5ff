# What `strong` changes in `small`, besides checkpoint.yaml.
profile: strong
runs:
  train: {backbones: [nli], methods: [baseline]}
  tune:
    backbones: [nli]
    methods: [forgettables, minus_full_nent, minus_high_nent, minus_low_ent, minus_none_ent, minus_random, last_layer, edits]
  calibrate: {backbones: [nli]}
  probe: {backbones: []}
  augment: {backbones: []}
  lstm: {backbones: []}
  debias: {backbones: []}
  hex: {backbones: []}
  combine: {backbones: []}
methods:
  baseline: {epochs: 0}
  forgettables: {epochs: 1, learning_rate: 1.0e-5, batch_size: 32}
  last_layer: {epochs: 1, learning_rate: 1.0e-3}
transformers:
  bert: delete
  nli:
    training: {epochs: 1, learning_rate: 1.0e-5, batch_size: 32}
helpers:
  hypothesis_only: {backbone: bow, epochs: 1}
  shallow: {backbone: bow, warmup_steps: delete}
  early: {backbone: bow}
datasets:
  hans: {per_cell: 1500}
stress: {rows: 150}
