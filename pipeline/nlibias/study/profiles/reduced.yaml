# What `reduced` changes in `paper`, besides checkpoint.yaml.
profile: reduced
runs:
  train: {backbones: [nli], methods: [baseline]}
  tune:
    backbones: [nli]
    methods: [forgettables, poe, minus_full_nent, minus_high_nent, minus_low_ent, minus_none_ent, minus_random]
  calibrate: {backbones: [nli]}
  probe:
    backbones: [bert]
    methods: [zero_shot, few_shot_16, few_shot_64, few_shot_256, balanced_16, balanced_64, balanced_256]
    seeds: [1, 2, 3]
  augment: {backbones: []}
  lstm: {backbones: [bilstm2], seeds: [1, 2, 3]}
  debias: {backbones: [bilstm2], methods: [emb_basic, emb_cond, sgl_sent, continued], seeds: [1]}
  hex: {backbones: [bilstm2], methods: [hex_released, hex_no_projection], seeds: [1, 2, 3]}
  combine:
    backbones: [bilstm2]
    methods: [origin_cwb_500, origin_cwb_20000, origin_cwb_50000, origin_wob_500, origin_wob_20000, origin_wob_50000,
      synthetic_cwb_500, synthetic_cwb_20000, synthetic_cwb_50000, synthetic_wob_500, synthetic_wob_20000,
      synthetic_wob_50000, hex_origin_cwb_20000]
methods:
  forgettables: {epochs: delete, steps: 300, learning_rate: 2.0e-5, batch_size: 32}
  poe: {steps: 300}
  few_shot_16: {steps: 60, learning_rate: 2.0e-5}
  few_shot_64: {steps: 120}
  few_shot_256: {steps: 288}
  balanced_64: {steps: 120}
  balanced_256: {steps: 288}
  continued: {steps: 600, learning_rate: 4.0e-4}
  # A third of the training set gets a third of the rows that the names give.
  origin_cwb_500: {like: continued, rows: {count: 164}}
  origin_cwb_20000: {like: continued, rows: {count: 6570}}
  origin_cwb_50000: {like: continued, rows: {count: 16430}}
  origin_wob_500: {like: continued, rows: {count: 164}}
  origin_wob_20000: {like: continued, rows: {count: 6570}}
  origin_wob_50000: {like: continued, rows: {count: 16430}}
  synthetic_cwb_500: {like: continued, rows: {count: 164}}
  synthetic_cwb_20000: {like: continued, rows: {count: 6570}}
  synthetic_cwb_50000: {like: continued, rows: {count: 16430}}
  synthetic_wob_500: {like: continued, rows: {count: 164}}
  synthetic_wob_20000: {like: continued, rows: {count: 6570}}
  synthetic_wob_50000: {like: continued, rows: {count: 16430}}
  emb_basic: {steps: 600, learning_rate: 4.0e-4, freeze_embeddings: false}
  hex: {steps: 1200, learning_rate: 4.0e-4}
  hex_released: {steps: 1200, learning_rate: 4.0e-4}
  hex_origin_cwb_20000: {like: hex_released, rows: {count: 6570}}
transformers:
  roberta: delete
  tiny:
    training: {epochs: 1, learning_rate: 2.0e-4, warmup_steps: 200}
  nli:
    training: {epochs: 0, learning_rate: 2.0e-5, batch_size: 32, freeze_embeddings: true}
encoders:
  bilstm: delete
  bilstm2:
    dropout: 0.2
    training: {steps: delete, epochs: 2, learning_rate: 1.0e-3, decay: linear, select_every: delete,
      freeze_embeddings: true}
datasets:
  mnli_train: {sample: 130000}
stress: {rows: 1000}
evaluation:
  samples:
    bert: {mnli_matched: 1500, mnli_mismatched: 500, snli: 1500, hans: 600, wanli: 500, cwb_bal: 0, wob_bal: 0,
      cwb_stress: 0, wob_stress: 0, cwb_stress_mismatched: 0, wob_stress_mismatched: 0, reverse: 0, twins: 0}
    nli: {mnli_matched: 2000, mnli_mismatched: 1500, hans: 3000, wanli: 3000, cwb_bal: 0, wob_bal: 0,
      cwb_stress: 0, wob_stress: 0, cwb_stress_mismatched: 0, wob_stress_mismatched: 0, reverse: 0, twins: 0}
    bilstm2: {mnli_mismatched: 1000, snli: 1000, cwb_stress: 2000, hans: 0, wanli: 0, cwb_stress_mismatched: 0,
      wob_stress_mismatched: 0, reverse: 0, twins: 0}
