# Each stage runs pipeline/nlibias/stages/<its command>.py, and names only the settings and
# source that it uses. docs/pipeline.md describes them.
stages:
  check:
    cmd: python pipeline check
    deps:
      - pipeline/nlibias/stages/check.py
      - pipeline/nlibias/common
    params:
      - params.yaml:
    outs:
      - data/checked.json

  # Sources. Only `download` and `pretrained` use the network.
  download:
    foreach: ${downloads}
    do:
      cmd: python pipeline download ${key}
      deps:
        - pipeline/nlibias/stages/download.py
        - pipeline/nlibias/common
        - pipeline/nlibias/data/download.py
      params:
        - downloads.${key}
        - datasets
        - encoders
      outs:
        - data/raw/${key}
  generate:
    cmd: python pipeline generate
    deps:
      - pipeline/nlibias/stages/generate.py
      - pipeline/nlibias/common
      - pipeline/nlibias/data/corpus
    params:
      - generated
    outs:
      - data/generated
  pretrained:
    foreach: ${transformers}
    do:
      cmd: python pipeline pretrained ${key}
      deps:
        - pipeline/nlibias/stages/pretrained.py
        - pipeline/nlibias/common
        - pipeline/nlibias/data/download.py
      params:
        - transformers.${key}.model
        - pins
      outs:
        - data/pretrained/${key}

  # Tables of pairs.
  pairs:
    foreach: ${datasets}
    do:
      cmd: python pipeline pairs ${key}
      deps:
        - ${item.path}
        - pipeline/nlibias/stages/pairs.py
        - pipeline/nlibias/common
        - pipeline/nlibias/data/reading
        - pipeline/nlibias/data/sampling.py
      params:
        - datasets.${key}
      outs:
        - data/pairs/${key}.parquet
        - data/pairs/${key}.json
  bal:
    cmd: python pipeline bal
    deps:
      - data/pairs/mnli_train.parquet
      - data/pairs/mnli_matched.parquet
      - pipeline/nlibias/stages/bal.py
      - pipeline/nlibias/common
      - pipeline/nlibias/data/bal.py
      - pipeline/nlibias/data/sampling.py
    params:
      - bal
      - datasets.mnli_train
    outs:
      - data/bal
  stress:
    cmd: python pipeline stress
    deps:
      - data/pairs/mnli_matched.parquet
      - data/pairs/mnli_mismatched.parquet
      - pipeline/nlibias/stages/stress.py
      - pipeline/nlibias/common
      - pipeline/nlibias/data/stress.py
      - pipeline/nlibias/data/sampling.py
    params:
      - stress
    outs:
      - data/stress
  challenge:
    cmd: python pipeline challenge
    deps:
      - pipeline/nlibias/stages/challenge.py
      - pipeline/nlibias/common
      - pipeline/nlibias/data/challenge
      - pipeline/nlibias/data/sampling.py
    params:
      - challenge
    outs:
      - data/challenge
  vectors:
    foreach: ${encoders}
    do:
      cmd: python pipeline vectors ${key}
      deps:
        - ${item.vectors}
        - data/bal/train.parquet
        - pipeline/nlibias/stages/vectors.py
        - pipeline/nlibias/common
        - pipeline/nlibias/data/vectors.py
      params:
        - encoders.${key}.vectors
      outs:
        - data/pretrained/${key}

  # What to train. `plan` and `subsets` write one file per method and are quick to rerun; a
  # model depends on its own two files, so it is trained again only if they come out different.
  pools:
    cmd: python pipeline pools
    deps:
      - data/checked.json
      - data/pairs/mnli_matched.parquet
      - data/pairs/mnli_mismatched.parquet
      - data/bal/train.parquet
      - pipeline/nlibias/stages/pools.py
      - pipeline/nlibias/common
      - pipeline/nlibias/data
    params:
      - runs
      - methods
      - bal
    outs:
      - data/pools.json
  plan:
    cmd: python pipeline plan
    deps:
      - data/pools.json
      - data/pairs/mnli_mismatched.parquet
      - pipeline/nlibias/stages/plan.py
      - pipeline/nlibias/common
      - pipeline/nlibias/models
      - pipeline/nlibias/objectives
      - pipeline/nlibias/training
    params:
      - runs
      - methods
      - transformers
      - encoders
      - forgettables
      - weak
    outs:
      - data/plans
  forgettables:
    cmd: python pipeline forgettables ${forgettables.backbone} ${forgettables.seed}
    deps:
      - data/plans/forgettables.json
      - data/pretrained/${forgettables.backbone}
      - data/bal/train.parquet
      - pipeline/nlibias/stages/forgettables.py
      - pipeline/nlibias/common
      - pipeline/nlibias/models
      - pipeline/nlibias/training
    outs:
      - data/forgettables.parquet
  weak:
    cmd: python pipeline weak ${weak.backbone} ${weak.seed}
    deps:
      - data/plans/weak.json
      - data/pretrained/${weak.backbone}
      - data/bal/train.parquet
      - pipeline/nlibias/stages/weak.py
      - pipeline/nlibias/common
      - pipeline/nlibias/models
      - pipeline/nlibias/training
    outs:
      - data/weak.parquet
  subsets:
    cmd: python pipeline subsets
    deps:
      - data/plans
      - data/bal/train.parquet
      - data/pairs/mnli_matched.parquet
      - data/pairs/mnli_mismatched.parquet
      - data/forgettables.parquet
      - data/weak.parquet
      - pipeline/nlibias/stages/subsets.py
      - pipeline/nlibias/common
      - pipeline/nlibias/data
    params:
      - methods
      - bal
    outs:
      - data/subsets

  # Models from pretrained weights. Each family of `runs` has one training and one predicting
  # stage per backbone, method and seed.
  train:
    matrix: &train
      backbone: ${runs.train.backbones}
      method: ${runs.train.methods}
      seed: ${seeds}
    <<: &from_pretrained
      cmd: python pipeline train ${item.backbone} ${item.method} ${item.seed} data/pretrained/${item.backbone}
      deps:
        - data/pretrained/${item.backbone}
        - data/plans/${item.backbone}/${item.method}.json
        - data/subsets/${item.method}.parquet
        - pipeline/nlibias/stages/train.py
        - pipeline/nlibias/common
        - pipeline/nlibias/models
        - pipeline/nlibias/training
      outs:
        - models/${item.backbone}/${item.method}/${item.seed}
  probe:
    matrix: &probe
      backbone: ${runs.probe.backbones}
      method: ${runs.probe.methods}
      seed: ${runs.probe.seeds}
    <<: *from_pretrained
  augment:
    matrix: &augment
      backbone: ${runs.augment.backbones}
      method: ${runs.augment.methods}
      seed: ${runs.augment.seeds}
    <<: *from_pretrained
  lstm:
    matrix: &lstm
      backbone: ${runs.lstm.backbones}
      method: ${runs.lstm.methods}
      seed: ${runs.lstm.seeds}
    <<: *from_pretrained

  # Models tuned from the baseline of the same backbone and seed.
  tune:
    matrix: &tune
      backbone: ${runs.tune.backbones}
      method: ${runs.tune.methods}
      seed: ${seeds}
    <<: &from_baseline
      cmd: python pipeline train ${item.backbone} ${item.method} ${item.seed} models/${item.backbone}/baseline/${item.seed}
      deps:
        - models/${item.backbone}/baseline/${item.seed}
        - data/plans/${item.backbone}/${item.method}.json
        - data/subsets/${item.method}.parquet
        - pipeline/nlibias/stages/train.py
        - pipeline/nlibias/common
        - pipeline/nlibias/models
        - pipeline/nlibias/training
      outs:
        - models/${item.backbone}/${item.method}/${item.seed}
  debias:
    matrix: &debias
      backbone: ${runs.debias.backbones}
      method: ${runs.debias.methods}
      seed: ${runs.debias.seeds}
    <<: *from_baseline
  hex:
    matrix: &hex
      backbone: ${runs.hex.backbones}
      method: ${runs.hex.methods}
      seed: ${runs.hex.seeds}
    <<: *from_baseline
  combine:
    matrix: &combine
      backbone: ${runs.combine.backbones}
      method: ${runs.combine.methods}
      seed: ${runs.combine.seeds}
    <<: *from_baseline

  predict:
    matrix: *train
    <<: &predict
      cmd: python pipeline predict ${item.backbone} ${item.method} ${item.seed}
      deps:
        - models/${item.backbone}/${item.method}/${item.seed}
        - data/pairs
        - data/bal
        - data/stress
        - data/challenge
        - pipeline/nlibias/stages/predict.py
        - pipeline/nlibias/common
        - pipeline/nlibias/models
      params:
        - datasets
      outs:
        - data/predictions/${item.backbone}/${item.method}/${item.seed}
  predict_probe: {matrix: *probe, <<: *predict}
  predict_augment: {matrix: *augment, <<: *predict}
  predict_lstm: {matrix: *lstm, <<: *predict}
  predict_tune: {matrix: *tune, <<: *predict}
  predict_debias: {matrix: *debias, <<: *predict}
  predict_hex: {matrix: *hex, <<: *predict}
  predict_combine: {matrix: *combine, <<: *predict}
  calibrate:
    matrix:
      backbone: ${runs.calibrate.backbones}
      seed: ${seeds}
    cmd: python pipeline calibrate ${item.backbone} ${item.seed}
    deps:
      - data/predictions/${item.backbone}/baseline/${item.seed}
      - data/pairs
      - pipeline/nlibias/stages/calibrate.py
      - pipeline/nlibias/common
      - pipeline/nlibias/evaluation
    params:
      - runs.calibrate.budget
    outs:
      - data/predictions/${item.backbone}/calibrated/${item.seed}

  # Results. These depend on `runs` and `seeds` because a run that is taken out of params.yaml
  # keeps its folder.
  evaluate:
    cmd: python pipeline evaluate
    deps:
      - data/predictions
      - data/pairs
      - data/bal
      - data/stress
      - data/challenge
      - pipeline/nlibias/stages/evaluate.py
      - pipeline/nlibias/common
      - pipeline/nlibias/evaluation
    params:
      - runs
      - seeds
      - datasets
      - evaluation
    outs:
      - data/evaluation
      - reports/scores.csv
  explain:
    cmd: python pipeline explain
    deps:
      - models
      - data/predictions
      - pipeline/nlibias/stages/explain.py
      - pipeline/nlibias/common
      - pipeline/nlibias/evaluation
      - pipeline/nlibias/models
    params:
      - runs.hex
      - explain
    outs:
      - data/explanations.json
  statistics:
    cmd: python pipeline statistics
    deps:
      - data/pairs
      - data/bal/train.parquet
      - data/forgettables.parquet
      - pipeline/nlibias/stages/statistics.py
      - pipeline/nlibias/common
      - pipeline/nlibias/data
    params:
      - datasets
    outs:
      - data/statistics.json
  report:
    cmd: python pipeline report
    deps:
      - reports/scores.csv
      - data/evaluation
      - data/explanations.json
      - data/statistics.json
      - data/subsets/counts.json
      - pipeline/nlibias/stages/report.py
      - pipeline/nlibias/common
      - pipeline/nlibias/evaluation
      - pipeline/nlibias/profiles
      - pipeline/nlibias/reporting
    params:
      - params.yaml:
    outs:
      - reports/index.html
      - reports/tables
      - reports/figures
      - reports/plots
    metrics:
      - reports/metrics.json:
          cache: false

plots:
  - reports/plots/overlap.csv:
      x: overlap
      y: [entailment, non-entailment]
      title: The first model's accuracy in each overlap bin
      x_label: Hypothesis words found in the premise (%)
      y_label: Accuracy
  - reports/figures/overlap.png
  - reports/figures/tradeoff.png
