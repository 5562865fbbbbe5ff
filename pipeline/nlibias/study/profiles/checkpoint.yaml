# What `strong` and `reduced` share: a fine-tuned checkpoint, which was trained on SNLI's training set.
transformers:
  nli:
    model: cross-encoder/nli-MiniLM2-L6-H768
    max_length: null
datasets:
  snli: {sample: null, leave_out: {split: [train]}, per_cell: 400}
methods:
  confidence: {start: delete}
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
