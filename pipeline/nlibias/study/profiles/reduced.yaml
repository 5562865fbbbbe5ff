# What `reduced` changes in `paper`.
profile: reduced
runs:
  train: {backbones: [bert, roberta], methods: [baseline]}
  tune: {backbones: [roberta], methods: [forgettables, poe, minus_high_nent, minus_low_ent]}
  calibrate: {backbones: []}
  probe: {backbones: [bert]}
  augment:
    backbones: [bert]
    methods: [few_shot_16, few_shot_64, few_shot_256, balanced_16, balanced_64, balanced_256]
    seeds: [1, 2, 3, 4, 5]
  lstm: {backbones: [bilstm2]}
  debias: {backbones: [bilstm2], methods: [emb_basic, emb_cond, sgl_sent, continued]}
  hex: {backbones: [bilstm2], methods: [hex_released, hex_no_projection, hex_origin_cwb_20000]}
  combine:
    backbones: [bilstm2]
    methods: [origin_cwb_500, origin_cwb_20000, origin_cwb_50000, origin_wob_500, origin_wob_20000, origin_wob_50000,
      synthetic_cwb_500, synthetic_cwb_20000, synthetic_cwb_50000, synthetic_wob_500, synthetic_wob_20000,
      synthetic_wob_50000]
    seeds: [1, 2, 3]
single_runs:  # spread over the seeds, so that no seed takes much longer than another
  minus_full_nent: {backbone: roberta, seed: 2}
  minus_none_ent: {backbone: roberta, seed: 2}
  minus_random: {backbone: roberta, seed: 3}
  continued_400: {backbone: roberta, seed: 3}
methods:
  forgettables: {epochs: delete, steps: 400, learning_rate: 2.0e-5, batch_size: 32, warmup_steps: 20}
  poe: {steps: 400, learning_rate: 2.0e-5, warmup_steps: 20}
  continued_400: {steps: 400, learning_rate: 2.0e-5, warmup_steps: 20}
  few_shot_16: {steps: 60, learning_rate: 2.0e-5, warmup_steps: 0, freeze_embeddings: false}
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
  bert:
    training: {epochs: delete, steps: 750, learning_rate: 4.0e-5, warmup_steps: 60, freeze_embeddings: true}
  roberta:
    training: {epochs: delete, steps: 3000, learning_rate: 3.0e-5, warmup_steps: 120, freeze_embeddings: true}
  tiny:
    training: {epochs: 1, learning_rate: 2.0e-4, warmup_steps: 200}
encoders:
  bilstm: delete
  bilstm2:
    dropout: 0.2
    training: {steps: delete, epochs: 2, learning_rate: 1.0e-3, decay: linear, select_every: delete,
      freeze_embeddings: true}
datasets:
  mnli_train: {sample: 130000}
  snli: {per_cell: 500}
stress: {rows: 1000}
evaluation:
  samples:
    bert: {mnli_matched: 2000, mnli_mismatched: 500, hans: 3000, wanli: 500, cwb_stress: 1000, wob_stress: 500,
      cwb_stress_mismatched: 0, wob_stress_mismatched: 0, reverse: 0, twins: 0}
    roberta: {mnli_matched: 2500, mnli_mismatched: 500, hans: 3000, wanli: 2500, cwb_stress: 1000, wob_stress: 500,
      cwb_stress_mismatched: 0, wob_stress_mismatched: 0, reverse: 0, twins: 0}
    bilstm2: {mnli_mismatched: 1000, snli: 1000, cwb_stress: 2000, hans: 0, wanli: 0, cwb_stress_mismatched: 0,
      wob_stress_mismatched: 0, reverse: 0, twins: 0}
