# What `strong` changes in `small`. Its fine-tuned checkpoint was trained on SNLI's training set.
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
  confidence: {start: delete}
  last_layer: {epochs: 1, learning_rate: 1.0e-3}
transformers:
  bert: delete
  nli:
    model: cross-encoder/nli-MiniLM2-L6-H768
    max_length: null
    training: {epochs: 1, learning_rate: 1.0e-5, batch_size: 32}
helpers:
  hypothesis_only: {backbone: bow, epochs: 1}
  shallow: {backbone: bow, warmup_steps: delete}
  early: {backbone: bow}
datasets:
  snli: {sample: null, leave_out: {split: [train]}, per_cell: 400}
  hans: {per_cell: 1500}
stress: {rows: 150}
challenge: {rows: 600}
downloads:
  snli:
    - repository: datasets/stanfordnlp/snli
      revision: cdb5c3d5eed6ead6e5a341c8e56e669bb666725b
      file: plain_text/validation-00000-of-00001.parquet
      sha256: 00f5ed8deaed007fef3022f0215b287efbab815b1bb31ac3f3ff4f4129d41ffe
    - repository: datasets/stanfordnlp/snli
      revision: cdb5c3d5eed6ead6e5a341c8e56e669bb666725b
      file: plain_text/test-00000-of-00001.parquet
      sha256: 4696deda851c4d2385f26b58f2e13f9ed9f08ea7b42a3f4c2b97a9d08448878c
