# The study in seven steps. `python pipeline NAME` runs pipeline/stages/NAME.py, which names the
# paper's section and the code that does the work. docs/pipeline.md is the manual.
vars:
  - helpers: {}  # params.yaml may have none of these
  - batch_scoring: {}
  - single_runs: {}

stages:
  # Only this stage depends on params.yaml and the source. Every other one depends on its own file in
  # data/plans, which shows the settings that it uses and has a hash of its code.
  plan:
    desc: Check params.yaml, and write each stage's plan
    cmd: python pipeline plan
    deps:
      - pipeline
    params:
      - params.yaml:
    outs:
      - data/plans:
          persist: true  # so that DVC always runs it, and never restores it from the run cache
      - data/links:  # to each transformer's folder, if it is not from the Hub
          cache: false

  # ---- 1. Download the data and the pretrained models. No other step uses the network. ----
  download:
    foreach: ${downloads}
    do:
      desc: Download one data set or one file of word vectors
      cmd: python pipeline download ${key}
      deps:
        - data/plans/download/${key}.json
      outs:
        - data/raw/${key}
  generate:
    desc: Generate a toy corpus, for a profile that downloads no data
    cmd: python pipeline generate
    deps:
      - data/plans/generate.json
    outs:
      - data/generated
  pretrained:
    foreach: ${transformers}
    do:
      desc: Fetch one transformer's weights and tokenizer
      cmd: python pipeline pretrained ${key}
      deps:
        - data/plans/pretrained/${key}.json
        - data/links/${key}
      outs:
        - data/pretrained/${key}

  # ---- 2. Bin the pairs by word overlap. ----
  pairs:
    foreach: ${datasets}
    do:
      desc: Read one data set, and give each pair its overlap and bin
      cmd: python pipeline pairs ${key}
      deps:
        - data/plans/pairs/${key}.json
        - ${item.path}
      outs:
        - data/pairs/${key}.parquet
        - data/pairs/${key}.json
  splits:
    desc: Pick the training, dev and test sets, and the cue words
    cmd: python pipeline splits
    deps:
      - data/plans/splits.json
      - data/pairs
    outs:
      - data/splits
      - data/helpers/placeholder.json  # so that the folder exists in a study without helpers

  # ---- 3. Extract the balanced Bal sets, and build the other test sets. ----
  bal:
    desc: Extract the two Bal sets, and take their rows out of training
    cmd: python pipeline bal
    deps:
      - data/plans/bal.json
      - data/splits/train.parquet
      - data/splits/test.parquet
      - data/splits/labels.json
      - data/splits/cues.json
    outs:
      - data/bal
  stress:
    desc: Add distracting phrases to the test and dev sets
    cmd: python pipeline stress
    deps:
      - data/plans/stress.json
      - data/splits/test.parquet
      - data/splits/dev.parquet
      - data/splits/cues.json
    outs:
      - data/stress
  challenge:
    desc: Generate the reverse challenge set and the matched twins
    cmd: python pipeline challenge
    deps:
      - data/plans/challenge.json
    outs:
      - data/challenge

  # ---- 4. Identify the forgettables with a Siamese bag of words, and train other helpers. ----
  # A model's file in data/splits/facts says if the training set has two labels. It also has the
  # dev set's hash, if the model keeps its best step on that set.
  vectors:
    foreach: ${encoders}
    do:
      desc: Look up the training words' vectors for a bag of words or a BiLSTM
      cmd: python pipeline vectors ${key}
      deps:
        - data/plans/vectors/${key}.json
        - ${item.vectors}
        - data/bal/train.parquet
        - data/splits/cues.json
      outs:
        - data/pretrained/${key}
  forgettables:
    desc: Mark the training rows that a bag of words forgets or never learns
    cmd: python pipeline forgettables ${forgettables.backbone}
    deps:
      - data/plans/forgettables.json
      - data/splits/facts/forgettables.json
      - data/pretrained/${forgettables.backbone}
      - data/bal/train.parquet
    outs:
      - data/forgettables.parquet
      - reports/runs/_helpers/forgettables
  weak:
    desc: Train the weak model of the product of experts
    cmd: python pipeline weak ${weak.backbone}
    deps:
      - data/plans/weak.json
      - data/splits/facts/weak.json
      - data/pretrained/${weak.backbone}
      - data/bal/train.parquet
    outs:
      - data/weak.parquet
      - reports/runs/_helpers/weak
  helper:
    foreach: ${helpers}
    do:
      desc: Train a further helper model, if a method reads it
      cmd: python pipeline helper ${key} ${item.backbone}
      deps:
        - data/plans/helper/${key}.json
        - data/splits/facts/helper/${key}.json
        - data/pretrained/${item.backbone}
        - data/bal/train.parquet
      outs:
        - data/helpers/${key}.parquet
        - reports/runs/_helpers/${key}

  # ---- 5. Build the minority-ablation subsets, and every other method's rows. ----
  # A model depends on its own method's file, so it is trained again only if those rows change.
  subsets:
    desc: Write the rows that each method trains on
    cmd: python pipeline subsets
    deps:
      - data/plans/subsets.json
      - data/splits
      - data/bal/train.parquet
      - data/forgettables.parquet
      - data/weak.parquet
      - data/helpers
    outs:
      - data/subsets

  # ---- 6. Train a model for each backbone, method and seed, in the families of `runs`. ----
  train:
    desc: Train a transformer from its pretrained weights
    matrix: &train
      backbone: ${runs.train.backbones}
      method: ${runs.train.methods}
      seed: ${seeds}
    <<: &from_pretrained
      cmd: python pipeline train ${item.backbone} ${item.method} ${item.seed}
      deps:
        - data/plans/train/${item.backbone}/${item.method}.json
        - data/splits/facts/train/${item.backbone}/${item.method}.json
        - data/subsets/${item.method}.parquet
        - data/pretrained/${item.backbone}
      outs:
        - models/${item.backbone}/${item.method}/${item.seed}
        - reports/runs/${item.backbone}/${item.method}/${item.seed}
  probe:
    desc: Prompt a pretrained transformer, with no training rows
    matrix: &probe
      backbone: ${runs.probe.backbones}
      method: ${runs.probe.methods}
      seed: ${runs.probe.seeds}
    <<: *from_pretrained
  augment:
    desc: Train from pretrained weights or word vectors, on added or sampled rows
    matrix: &augment
      backbone: ${runs.augment.backbones}
      method: ${runs.augment.methods}
      seed: ${runs.augment.seeds}
    <<: *from_pretrained
  lstm:
    desc: Train a BiLSTM from its word vectors
    matrix: &lstm
      backbone: ${runs.lstm.backbones}
      method: ${runs.lstm.methods}
      seed: ${runs.lstm.seeds}
    <<: *from_pretrained
  tune:
    desc: Tune a transformer's baseline, as on the forgettables and their ablations
    matrix: &tune
      backbone: ${runs.tune.backbones}
      method: ${runs.tune.methods}
      seed: ${seeds}
    <<: &from_baseline
      cmd: python pipeline train ${item.backbone} ${item.method} ${item.seed}
      deps:
        - data/plans/train/${item.backbone}/${item.method}.json
        - data/splits/facts/train/${item.backbone}/${item.method}.json
        - data/subsets/${item.method}.parquet
        - models/${item.backbone}/baseline/${item.seed}
      outs:
        - models/${item.backbone}/${item.method}/${item.seed}
        - reports/runs/${item.backbone}/${item.method}/${item.seed}
  debias:
    desc: Tune a BiLSTM's baseline against an adversary
    matrix: &debias
      backbone: ${runs.debias.backbones}
      method: ${runs.debias.methods}
      seed: ${runs.debias.seeds}
    <<: *from_baseline
  hex:
    desc: Tune a BiLSTM's baseline with HEX
    matrix: &hex
      backbone: ${runs.hex.backbones}
      method: ${runs.hex.methods}
      seed: ${runs.hex.seeds}
    <<: *from_baseline
  combine:
    desc: Tune a BiLSTM's baseline on added rows
    matrix: &combine
      backbone: ${runs.combine.backbones}
      method: ${runs.combine.methods}
      seed: ${runs.combine.seeds}
    <<: *from_baseline
  single:
    foreach: ${single_runs}
    do:
      desc: Tune one baseline by a method that is run only once
      cmd: python pipeline train ${item.backbone} ${key} ${item.seed}
      deps:
        - data/plans/train/${item.backbone}/${key}.json
        - data/splits/facts/train/${item.backbone}/${key}.json
        - data/subsets/${key}.parquet
        - models/${item.backbone}/baseline/${item.seed}
      outs:
        - models/${item.backbone}/${key}/${item.seed}
        - reports/runs/${item.backbone}/${key}/${item.seed}

  # ---- 7. Evaluate: predict, score, and draw the papers' tables. ----
  predict:
    matrix: *train
    <<: &predict
      desc: Store one model's answers on each test set
      cmd: python pipeline predict ${item.backbone} ${item.method} ${item.seed}
      deps:
        - data/plans/predict/${item.backbone}.json
        - models/${item.backbone}/${item.method}/${item.seed}
        - data/pairs
        - data/bal
        - data/stress
        - data/challenge
      outs:  # kept between runs, so that a new test set is the only one predicted
        - data/predictions/${item.backbone}/${item.method}/${item.seed}:
            persist: true
  predict_probe: {matrix: *probe, <<: *predict}
  predict_augment: {matrix: *augment, <<: *predict}
  predict_lstm: {matrix: *lstm, <<: *predict}
  predict_tune: {matrix: *tune, <<: *predict}
  predict_debias: {matrix: *debias, <<: *predict}
  predict_hex: {matrix: *hex, <<: *predict}
  predict_combine: {matrix: *combine, <<: *predict}
  predict_single:
    foreach: ${single_runs}
    do:
      desc: Store one model's answers on each test set
      cmd: python pipeline predict ${item.backbone} ${key} ${item.seed}
      deps:
        - data/plans/predict/${item.backbone}.json
        - models/${item.backbone}/${key}/${item.seed}
        - data/pairs
        - data/bal
        - data/stress
        - data/challenge
      outs:
        - data/predictions/${item.backbone}/${key}/${item.seed}:
            persist: true
  predict_in_batches:
    desc: Store a HEX model's answers with each test batch's statistics
    matrix:
      <<: *hex
      batches: ${batch_scoring}
    cmd: python pipeline predict ${item.backbone} ${item.method} ${item.seed} ${item.batches}
    deps:
      - data/plans/predict/${item.backbone}/${item.batches}.json
      - models/${item.backbone}/${item.method}/${item.seed}
      - data/pairs
      - data/bal
      - data/stress
      - data/challenge
    outs:
      - data/predictions/${item.backbone}/${item.method}_${item.batches}/${item.seed}:
          persist: true
  calibrate:
    desc: Shift a baseline's answers by overlap, as a control that trains nothing
    matrix:
      backbone: ${runs.calibrate.backbones}
      seed: ${seeds}
    cmd: python pipeline calibrate ${item.backbone} ${item.seed}
    deps:
      - data/plans/calibrate/${item.backbone}.json
      - data/predictions/${item.backbone}/baseline/${item.seed}
      - data/pairs
    outs:
      - data/predictions/${item.backbone}/calibrated/${item.seed}
  evaluate:
    desc: Score every model on every test set, with intervals
    cmd: python pipeline evaluate
    deps:  # `plan` has moved what params.yaml no longer names out of these folders
      - data/plans/evaluate.json
      - data/predictions
      - reports/runs
      - data/pairs
      - data/splits/labels.json
      - data/bal
      - data/stress
      - data/challenge
    outs:
      - data/evaluation
      - reports/scores.csv
      # Git holds it, so DVC reruns this stage and never restores it. That would not do for
      # `report`, whose page names the commit that it was made at.
      - reports/metrics.json:
          cache: false
  explain:
    desc: Explain with LIME some pairs that HEX corrects
    cmd: python pipeline explain
    deps:
      - data/plans/explain.json
      - data/evaluation/explained.json  # which changes with the two models that it explains
    outs:
      - data/explanations.json
  statistics:
    desc: Count what the report says about the data
    cmd: python pipeline statistics
    deps:
      - data/plans/statistics.json
      - data/pairs
      - data/bal
      - data/stress
      - data/challenge
      - data/forgettables.parquet
      - data/subsets
    outs:
      - data/statistics.json
  report:
    desc: Draw the papers' tables and figures, and test their claims
    cmd: python pipeline report
    deps:
      - data/plans/report.json
      - reports/scores.csv
      - data/evaluation
      - data/explanations.json
      - data/statistics.json
    outs:
      - reports/index.html
      - reports/tables
      - reports/figures
      # One by one, since `dvc exp run STAGE` fails if a plot is in a folder that is not in the cache.
      - reports/plots/overlap.csv
      - reports/plots/curves.csv
      - reports/plots/overlap.png
      - reports/plots/tradeoff.png
    metrics:  # a file for each method, so that `dvc metrics show` gives each a row
      - reports/metrics:
          cache: false

plots:
  - reports/plots/overlap.csv:
      x: overlap
      y: [entailment, non-entailment]
      title: The first model's accuracy in each overlap bin
      x_label: Hypothesis words found in the premise (%)
      y_label: Accuracy
  - Training loss:
      template: pipeline/nlibias/study/report/curves.json
      x: step
      y: {reports/plots/curves.csv: loss}
  - Dev accuracy:
      template: pipeline/nlibias/study/report/curves.json
      x: step
      y: {reports/plots/curves.csv: dev_accuracy}
  - reports/plots/overlap.png
  - reports/plots/tradeoff.png
